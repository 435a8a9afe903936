// A paper's figures in a config. Reports show them beside the measured ones, never in their place.
//
//   {"source": "MiSAL, Table 1", "metric": "accuracy", "remarks": ["..."],
//    "protocol": {"seeds": 10, "learner.epochs": 50},
//    "figures": {"cifar10": {"100+100": {"random": [31.8, 0.3], "badge": 31.3}}}}
#pragma once

#include "core/options/options.h"

typedef enum {
    PUBLISHED_METRIC_ACCURACY,
    PUBLISHED_METRIC_AB,
} PublishedMetric;

typedef struct {
    const char *dataset_label;
    const char *budget_name;
    const char *strategy_label;
    double mean;           // in the units of the tables, so a percentage for the accuracy
    double standard_error; // NaN if the paper gives none
} PublishedFigure;

typedef struct {
    const char *source;
    PublishedMetric metric;
    const char **remarks;
    int remark_count;
    PublishedFigure *figures;
    int figure_count;
    // One sentence for each setting that differs from the protocol or from a strategy's default.
    char **deviations;
    int deviation_count;
} PublishedResults;

extern const Option PUBLISHED_OPTIONS[];

// Validates the value of a config's "published" key.
[[nodiscard]] bool published_check_options(const Json *user_options, Error *error);

// The result borrows from `canonical_config`, and has no figures if that has no "published" key.
PublishedResults published_results_init(const Json *canonical_config);
void published_results_deinit(PublishedResults *published);

// nullptr if the paper has no such figure.
const PublishedFigure *published_results_find_figure(const PublishedResults *published,
                                                     const char *dataset_label,
                                                     const char *budget_name,
                                                     const char *strategy_label);
