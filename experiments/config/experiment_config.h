// An experiment's config, validated and with every default filled in before any work starts.
#pragma once

#include "al/selection/strategy.h"
#include "experiments/config/pipeline_config.h"
#include "experiments/config/report_config.h"

constexpr int CONFIG_MAX_TASK_COUNT = 1000000;

typedef struct {
    int initial_count;
    int query_count;         // 0 in a removal study
    int round_count;         // 1 in a removal study
    double removed_fraction; // above 0 only in a removal study
    bool is_evaluated;       // false in a selection study
    const Json *json;        // canonical, for hashing; a part of GridPoint.json
} Budget;

// The config with one value for each key of its grid.
typedef struct {
    Json *values; // see grid_create_values; nullptr without a grid
    PipelineConfig *pipeline;
    StrategyConfig **strategies;
    int strategy_count;
    Budget *budgets;
    int budget_count;
    int *seeds;
    int seed_count;
    ReportConfig report;
    // Canonical: "dataset", "embedding", "strategies", "budgets" and "seeds" are lists.
    Json *json;
} GridPoint;

typedef struct {
    GridPoint *points; // exactly one without a grid
    int point_count;
    int max_task_count; // of all points
    // Canonical, but for the keys that differ between points. Parsing it gives an equal config.
    Json *json;
} ExperimentConfig;

// Names the point in the message of `error`, if there is a grid.
void grid_point_add_error_context(const GridPoint *point, Error *error);

extern const Option CONFIG_OPTIONS[];
extern const Option QUERY_BUDGET_OPTIONS[];
extern const Option REMOVAL_BUDGET_OPTIONS[];

typedef struct [[gnu::designated_init]] {
    const char *path;               // see config_find_path
    const char *text;               // the content, if `path` is only a name for messages
    const char *const *assignments; // each "key.path=value"
    int assignment_count;
    OptionalInt seed; // replaces the list of seeds
} ConfigRequest;

[[nodiscard]] ExperimentConfig *experiment_config_read(const ConfigRequest *request, Error *error);
[[nodiscard]] ExperimentConfig *experiment_config_create(const Json *user_config, Error *error);
void experiment_config_destroy(ExperimentConfig *config);
DEFINE_CLEANUP(ExperimentConfig, experiment_config_destroy)
