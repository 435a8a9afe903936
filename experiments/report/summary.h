// The statistics over the seeds of each series and round: summary.csv, and the results in JSON.
#pragma once

#include "experiments/report/results.h"

// A statistic without a value is NaN.
typedef struct {
    const ExperimentTask *task; // of the first seed
    int round_index;
    double labeled_count;
    int seed_count;        // of the finished tasks
    double accuracy;       // the mean
    double standard_error; // of the accuracy
    double ab;

    const char *baseline_label; // nullptr without a baseline
    MeanEstimate gain;          // over the baseline, paired by seed; NaN for the baseline itself
    double p_value;
    double corrected_p_value; // as in the table of gains; NaN for a round that it omits
    double required_seed_count;
} SummaryRow;

typedef struct {
    SummaryRow *rows;
    int row_count;
} SummaryRows;

// The rows borrow from `results`. The caller frees the array.
SummaryRows summary_create_rows(const Results *results);
// The caller frees the text.
char *summary_format_csv(const Results *results, SummaryRows rows);
Json *summary_row_to_json(const SummaryRow *row);
