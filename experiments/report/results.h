// The finished tasks of one or more runs, arranged for tables and plots.
#pragma once

#include "al/selection/selection.h"
#include "experiments/config/report_config.h"
#include "experiments/report/sources.h"
#include "nn/math/statistics.h"

typedef enum {
    METRIC_ACCURACY,
    METRIC_AB,  // equation 9 of the SCBS paper; 1 for equal class counts
    METRIC_ACE, // its equation 10; 0 for equal class counts
    METRIC_COUNT,
} Metric;

// What a report shows of a round's notes.
typedef struct {
    int candidate_cap; // 0 if all unlabeled rows were candidates
    bool used_random_fallback;
    Regime regime;
} RoundDiagnostics;

// The tasks of one data set, strategy and budget: one for each seed.
typedef struct {
    ExperimentTask *tasks;
    TaskRecord **records; // nullptr for a task that is not finished
    bool *is_planned;     // false for a combination that none of the merged runs has
    const Json *strategy; // see ResultEntry
    int seed_count;
    int planned_count;
    int finished_count;
    int round_count;               // excluding round 0
    double *metric_values;         // [metric][round][seed]; NaN where there is no value
    RoundDiagnostics *diagnostics; // [round][seed]; {} for a task that is not finished
} Series;

// One data set in one variant: with one value for each option that is swept or differs between
// runs.
typedef struct {
    const char *dataset_label; // for titles; followed by `values`
    const Json *values;
    ReportConfig config;
    DatasetClasses classes;
    int strategy_count;
    int budget_count;
    int seed_count;
    Series *series; // [strategy][budget]
    const char *baseline_label;
    // For each strategy, the index of the strategy that it is compared with. nullptr if there is no
    // baseline, or no other strategy.
    int *baseline_indices;
} DatasetResults;

typedef struct {
    ResultSources sources;
    Json *axes; // has each key of any `values`
    int task_count;
    int finished_count;
    DatasetResults *datasets;
    int dataset_count;
    AllocationList allocations;
} Results;

// The result borrows from `runs`. `baseline_label` overrides that of the configs, unless nullptr.
[[nodiscard]] Results *results_load(ReportedRuns runs, const char *baseline_label, Error *error);
void results_destroy(Results *results);
DEFINE_CLEANUP(Results, results_destroy)

const Series *dataset_results_get_series(const DatasetResults *dataset, int strategy_index,
                                         int budget_index);
const char *dataset_results_get_strategy_label(const DatasetResults *dataset, int strategy_index);

bool series_is_removal(const Series *series);
// [seed], for the caller that fills the series.
double *series_get_metric_row(const Series *series, Metric metric, int round_index);
// One value for each seed.
SampleView series_get_values(const Series *series, Metric metric, int round_index);
// nullptr if the seed's task is not finished.
const RoundRecord *series_get_round(const Series *series, int seed_index, int round_index);
RoundDiagnostics series_get_diagnostics(const Series *series, int seed_index, int round_index);
// The mean number of labels after a round, or the planned number if no task is finished.
double series_get_labeled_count(const Series *series, int round_index);

typedef struct {
    double min_count;
    double max_count;
} ClassCountRange;

ClassCountRange round_get_class_count_range(const RoundRecord *round);
