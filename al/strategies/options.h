// Rows that the option tables of several strategies share.
#pragma once

#include "core/options/options.h"

#define CANDIDATES_OPTION_NAME "candidates"
#define EXACT_OPTION_NAME "exact"

// It is bound to StrategyConfig.max_candidate_count, and strategy_select applies it.
#define CANDIDATES_OPTION(default_text)                                                            \
    {.name = CANDIDATES_OPTION_NAME,                                                               \
     .type = OPTION_INT,                                                                           \
     .default_value = default_text,                                                                \
     .help = "in a larger pool, select from a random sample of this many unlabelled points",       \
     .min = 1,                                                                                     \
     .max = 1e9}

// It is bound to StrategyConfig.is_exact. It has no default, so that it enters no key unless set.
#define EXACT_OPTION                                                                               \
    {.name = EXACT_OPTION_NAME,                                                                    \
     .type = OPTION_BOOL,                                                                          \
     .help = "compare all pairs of points, in quadratic time, even in a pool of more than 20000"}

// It is bound to the member `dropout_sample_count` of `Struct`.
#define DROPOUT_SAMPLES_OPTION(Struct)                                                             \
    {.name = "passes",                                                                             \
     .type = OPTION_INT,                                                                           \
     .default_value = "25",                                                                        \
     .help = "the number of dropout passes; ignored if the probabilities are an input",            \
     .min = 2,                                                                                     \
     .max = 1000,                                                                                  \
     .field = OPTION_FIELD(Struct, dropout_sample_count)}
