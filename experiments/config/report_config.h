// The part of a config that a report depends on.
#pragma once

#include "experiments/config/published.h"

typedef struct {
    bool is_balance_study; // the class balance matters as much as the accuracy
    // By default false for the user's own images, because reports are shared.
    bool is_gallery_enabled;
    bool is_gallery_requested; // "gallery" is true in the config, not by default
    PublishedResults published;
} ReportConfig;

// Reads a canonical config, from which the result borrows. It opens no data set and never
// fails, so it also reads the plan.json of an earlier release, whose options may differ.
ReportConfig report_config_init(const Json *canonical_config);
// Accepts {}.
void report_config_deinit(ReportConfig *config);

// The "baseline", else the label of the first random strategy, else nullptr.
const char *report_config_find_baseline_label(const Json *config);

// A strategy that selects a fraction of each query with another one, and the remainder at random.
typedef struct {
    const char *part_label; // nullptr for any other strategy
    double fraction;
} Mixture;

// The result borrows from the canonical options of `strategy`.
Mixture report_config_get_mixture(const Json *strategy);
