#include "experiments/config/experiment_config.h"

#include "al/strategies/registry.h"
#include "core/options/assignment.h"
#include "core/os/file.h"
#include "experiments/config/config_list.h"
#include "experiments/config/grid.h"

static constexpr int MAX_SEED_COUNT = 100000;

const Option CONFIG_OPTIONS[] = {
    {.name = "title", .type = OPTION_STRING, .help = "the heading of the report"},
    {.name = "kind",
     .type = OPTION_CHOICE,
     .default_value = "\"query\"",
     .help =
         "a removal study removes labels instead of adding them; a selection study tests no model",
     .choices = "query|removal|selection"},
    {.name = "dataset",
     .type = OPTION_NESTED,
     .default_value = "\"cifar10\"",
     .help = "a name, an image directory or an object; or a list of them"},
    {.name = "learner",
     .type = OPTION_NESTED,
     .help = "a name or an object with a \"model\" (default: resnet18)"},
    {.name = "embedding",
     .type = OPTION_NESTED,
     .help = "a name or an object with a \"method\"; or a list of them (default: by data set)"},
    {.name = "clustering",
     .type = OPTION_NESTED,
     .help = "the clustering for the SCBS strategies and the clusters learner"},
    {.name = "strategies",
     .type = OPTION_NESTED,
     .default_value = "[\"random\"]",
     .help = "names, or objects with a \"name\" and options"},
    {.name = "budgets",
     .type = OPTION_NESTED,
     .default_value = "[{\"initial\": 100, \"query\": 100}]",
     .help = "objects with \"initial\", \"query\" and \"rounds\""},
    {.name = "seeds",
     .type = OPTION_NESTED,
     .default_value = "10",
     .help = "a count (1..n) or a list"},
    PIPELINE_PRECISION_OPTION,
    PIPELINE_BACKEND_OPTION,
    {.name = "gallery",
     .type = OPTION_BOOL,
     .help = "show selected images in the report (default: true, but false for image directories)"},
    {.name = "published",
     .type = OPTION_NESTED,
     .help = "a paper's figures, to show beside the measured ones"},
    {.name = "grid",
     .type = OPTION_NESTED,
     .help = "a list of values for each of some key paths; every combination is run"},
    {.name = "baseline",
     .type = OPTION_STRING,
     .help = "the label of the strategy that gains and tests are against (default: random)"},
    {},
};

const Option QUERY_BUDGET_OPTIONS[] = {
    {.name = "initial",
     .type = OPTION_INT,
     .default_value = "100",
     .help = "the number of random labels to start from",
     .min = 0,
     .max = DATASET_MAX_IMAGE_COUNT,
     .field = OPTION_FIELD(Budget, initial_count)},
    {.name = "query",
     .type = OPTION_INT,
     .default_value = "100",
     .help = "the number of labels that each round adds",
     .min = 0,
     .max = DATASET_MAX_IMAGE_COUNT,
     .field = OPTION_FIELD(Budget, query_count)},
    {.name = "rounds",
     .type = OPTION_INT,
     .default_value = "1",
     .help = "the number of rounds",
     .min = 0,
     .max = 100000,
     .field = OPTION_FIELD(Budget, round_count)},
    {},
};

const Option REMOVAL_BUDGET_OPTIONS[] = {
    {.name = "initial",
     .type = OPTION_INT,
     .default_value = "100",
     .help = "the number of random labels to start from",
     .min = 2,
     .max = DATASET_MAX_IMAGE_COUNT,
     .field = OPTION_FIELD(Budget, initial_count)},
    {.name = "remove",
     .type = OPTION_DOUBLE,
     .default_value = "0.05",
     .help = "the fraction of those labels to remove",
     .min = 1e-6,
     .max = 0.9,
     .field = OPTION_FIELD(Budget, removed_fraction)},
    {},
};

// Each parse_* function also replaces its key in `config->json` by the canonical value.

static bool parse_strategies(GridPoint *config, Error *error) {
    [[gnu::cleanup(config_list_deinit)]] ConfigList list = {};
    if (!config_list_init(&list, config->json, "strategies", true, error)) {
        return false;
    }
    config->strategies = NEW(StrategyConfig *, list.item_count);
    config->strategy_count = list.item_count;
    OWNED(Json) *canonical_list = json_create_array();
    for (int index = 0; index < list.item_count; index++) {
        StrategyConfig *strategy = strategy_config_create(list.items[index], error);
        if (!strategy) {
            return false;
        }
        config->strategies[index] = strategy;
        json_append(canonical_list, strategy_config_to_json(strategy));
        config_list_set_identity(&list, index, "\"%s\"", strategy->label);
    }
    if (!config_list_check_distinct(&list, DUPLICATE_LABEL_HINT, error)) {
        return false;
    }
    json_set(config->json, "strategies", TAKE(canonical_list));
    return true;
}

static bool parse_budgets(GridPoint *config, Error *error) {
    [[gnu::cleanup(config_list_deinit)]] ConfigList list = {};
    if (!config_list_init(&list, config->json, "budgets", true, error)) {
        return false;
    }
    const char *kind = json_get_string(config->json, "kind");
    bool is_removal = string_equals(kind, "removal");
    const Option *table = is_removal ? REMOVAL_BUDGET_OPTIONS : QUERY_BUDGET_OPTIONS;
    config->budgets = NEW(Budget, list.item_count);
    config->budget_count = list.item_count;
    OWNED(Json) *canonical_list = json_create_array();
    for (int index = 0; index < list.item_count; index++) {
        Json *options = options_resolve(OPTION_TABLES(table), list.items[index], "a budget", error);
        if (!options) {
            return false;
        }
        json_append(canonical_list, options);
        Budget *budget = &config->budgets[index];
        *budget = (Budget){
            .round_count = 1, .is_evaluated = !string_equals(kind, "selection"), .json = options};
        options_bind(table, options, budget);
        if (is_removal) {
            config_list_set_identity(&list, index, "initial=%d, remove=%g", budget->initial_count,
                                     budget->removed_fraction);
        } else {
            config_list_set_identity(&list, index, "initial=%d, query=%d", budget->initial_count,
                                     budget->query_count);
        }
    }
    const char *hint = is_removal ? "keep one"
                                  : "keep the entry with more \"rounds\", whose results include "
                                    "the other's";
    if (!config_list_check_distinct(&list, hint, error)) {
        return false;
    }
    json_set(config->json, "budgets", TAKE(canonical_list));
    return true;
}

static bool read_seed_list(GridPoint *config, Error *error) {
    [[gnu::cleanup(config_list_deinit)]] ConfigList list = {};
    if (!config_list_init(&list, config->json, "seeds", true, error)) {
        return false;
    }
    config->seeds = NEW(int, list.item_count);
    config->seed_count = list.item_count;
    for (int index = 0; index < list.item_count; index++) {
        const Json *seed = list.items[index];
        if (!json_is_integer_in_range(seed, 0, INT32_MAX)) {
            return error_set_at_json(error, seed, "a seed must be a whole number from 0 to %d",
                                     INT32_MAX);
        }
        config->seeds[index] = (int)json_as_double(seed);
        config_list_set_identity(&list, index, "%d", config->seeds[index]);
    }
    return config_list_check_distinct(&list, "keep one", error);
}

static bool read_seed_count(GridPoint *config, Error *error) {
    const Json *count = json_get(config->json, "seeds");
    if (!json_is_integer_in_range(count, 1, MAX_SEED_COUNT)) {
        return error_set_at_json(error, count, "\"seeds\" must be a count from 1 to %d, or a list",
                                 MAX_SEED_COUNT);
    }
    config->seed_count = (int)json_as_double(count);
    config->seeds = NEW(int, config->seed_count);
    for (int index = 0; index < config->seed_count; index++) {
        config->seeds[index] = index + 1;
    }
    return true;
}

static bool parse_seeds(GridPoint *config, OptionalInt only_seed, Error *error) {
    bool is_list = json_is_array(json_get(config->json, "seeds"));
    bool is_valid = is_list ? read_seed_list(config, error) : read_seed_count(config, error);
    if (!is_valid) {
        return false;
    }
    if (only_seed.is_set) {
        config->seeds[0] = only_seed.value;
        config->seed_count = 1;
    }
    json_set(config->json, "seeds", json_from_ints(config->seeds, config->seed_count));
    return true;
}

static bool add_task_count(ExperimentConfig *config, const GridPoint *point, Error *error) {
    double task_count = (double)point->pipeline->dataset_count * point->pipeline->embedding_count *
                        point->strategy_count * point->budget_count * point->seed_count;
    task_count += config->max_task_count;
    if (task_count > CONFIG_MAX_TASK_COUNT) {
        return error_set_invalid_input(error, "the config has %s%.0f cells, and the limit is %d",
                                       point->values ? "at least " : "", task_count,
                                       CONFIG_MAX_TASK_COUNT);
    }
    config->max_task_count = (int)task_count;
    return true;
}

static bool check_baseline(const GridPoint *config, Error *error) {
    const Json *baseline = json_get(config->json, "baseline");
    if (!baseline) {
        return true;
    }
    Suggestion suggestion = {.input = json_as_string(baseline)};
    for (int index = 0; index < config->strategy_count; index++) {
        if (string_equals(config->strategies[index]->label, suggestion.input)) {
            return true;
        }
        suggestion_add_candidate(&suggestion, config->strategies[index]->label);
    }
    return error_set_at_json(error, baseline,
                             "the baseline \"%s\" is not in \"strategies\"; the nearest is \"%s\"",
                             suggestion.input, suggestion.nearest_name);
}

// One embedding serves all data sets of a config, so they must have the same default.
static bool check_default_embedding(const GridPoint *config, Error *error) {
    const PipelineConfig *pipeline = config->pipeline;
    unsigned inputs = pipeline->learner.learner->required_inputs;
    for (int index = 0; index < config->strategy_count; index++) {
        inputs |= strategy_config_get_inputs(config->strategies[index]);
    }
    if (!(inputs & INPUTS_FROM_EMBEDDER)) {
        return true;
    }
    const char *first_default = pipeline->datasets[0].kind->default_embedding;
    for (int index = 1; index < pipeline->dataset_count; index++) {
        if (!string_equals(pipeline->datasets[index].kind->default_embedding, first_default)) {
            return error_set_invalid_input(error,
                                           "these data sets have different default embeddings; "
                                           "name one \"embedding\", or use two configs");
        }
    }
    return true;
}

static bool parse_point(GridPoint *point, const Json *user_config, OptionalInt only_seed,
                        Error *error) {
    point->json = options_resolve(OPTION_TABLES(CONFIG_OPTIONS), user_config, "a config", error);
    if (!point->json) {
        return false;
    }
    point->pipeline = pipeline_config_create(point->json, PIPELINE_USE_EXPERIMENT, error);
    if (!point->pipeline) {
        return false;
    }
    pipeline_config_set_json_keys(point->pipeline, point->json);
    if (!parse_strategies(point, error) || !parse_budgets(point, error) ||
        !parse_seeds(point, only_seed, error) || !check_baseline(point, error)) {
        return false;
    }
    if (!json_get(user_config, "embedding") && !check_default_embedding(point, error)) {
        return false;
    }
    const Json *published = json_get(point->json, "published");
    if (published && !published_check_options(published, error)) {
        return false;
    }
    point->report = report_config_init(point->json);
    return true;
}

static bool add_point(ExperimentConfig *config, const Json *user_config, const Json *grid,
                      OptionalInt only_seed, Error *error) {
    int point_index = config->point_count++;
    GridPoint *point = &config->points[point_index];
    if (json_get_first(grid)) {
        point->values = grid_create_values(grid, point_index);
    }
    OWNED(Json) *point_config = grid_create_point_config(user_config, grid, point_index, error);
    if (!point_config) {
        return false;
    }
    if (!parse_point(point, point_config, only_seed, error)) {
        grid_point_add_error_context(point, error);
        return false;
    }
    return add_task_count(config, point, error);
}

void grid_point_add_error_context(const GridPoint *point, Error *error) {
    if (point->values) {
        AUTO_FREE char *name = grid_format_values(point->values);
        error_prepend(error, "at the grid point %.300s", name);
    }
}

static bool is_common_to_all_points(const ExperimentConfig *config, const Json *member) {
    for (int index = 1; index < config->point_count; index++) {
        if (!json_equals(member, json_get(config->points[index].json, json_get_key(member)))) {
            return false;
        }
    }
    return true;
}

// One point's defaults may be wrong for another, so a key that varies stays as the user wrote it.
static Json *create_canonical_config(const ExperimentConfig *config, const Json *user_config,
                                     const Json *grid) {
    Json *json = json_create_object();
    JSON_EACH (member, config->points[0].json) {
        const char *key = json_get_key(member);
        bool is_fixed = !grid_sweeps_key(grid, key) && is_common_to_all_points(config, member);
        json_set_if_present(json, key, json_copy(is_fixed ? member : json_get(user_config, key)));
    }
    if (json_get_first(grid)) {
        json_set(json, "grid", json_copy(grid));
    }
    return json;
}

static ExperimentConfig *parse_config(const Json *user_config, OptionalInt only_seed,
                                      Error *error) {
    OWNED(Json) *grid = grid_resolve(user_config, error);
    if (!grid) {
        return nullptr;
    }
    int point_count = grid_get_point_count(grid);
    OWNED(ExperimentConfig) *config = NEW(ExperimentConfig, 1);
    config->points = NEW(GridPoint, point_count);
    for (int index = 0; index < point_count; index++) {
        if (!add_point(config, user_config, grid, only_seed, error)) {
            return nullptr;
        }
    }
    config->json = create_canonical_config(config, user_config, grid);
    return TAKE(config);
}

ExperimentConfig *experiment_config_create(const Json *user_config, Error *error) {
    return parse_config(user_config, (OptionalInt){}, error);
}

static Json *read_user_config(const char *path, const char *text, Error *error) {
    if (!text && !file_exists(path)) {
        error_set(error, ERROR_NOT_FOUND,
                  "cannot read %s: there is no such file, and no bundled config of that name",
                  path);
        return nullptr;
    }
    OWNED(Json) *user_config =
        text ? json_parse(text, strlen(text), error) : json_read(path, error);
    if (user_config && !json_is_object(user_config)) {
        error_set(error, ERROR_INVALID_INPUT, "%s: a config must be an object, in { }", path);
        return nullptr;
    }
    return TAKE(user_config);
}

// The grid would silently overwrite such an assignment.
static bool check_assignments_not_swept(const ConfigRequest *request, const Json *grid,
                                        Error *error) {
    for (int index = 0; index < request->assignment_count; index++) {
        const char *assignment = request->assignments[index];
        AUTO_FREE char *path = string_format("%.*s", (int)strcspn(assignment, "="), assignment);
        if (json_get(grid, path)) {
            return error_set_invalid_input(error,
                                           "the grid sweeps %s; change its list with %s "
                                           "grid.%s=[VALUE,...]",
                                           path, PARAMETER_NAME("set"), path);
        }
    }
    return true;
}

ExperimentConfig *experiment_config_read(const ConfigRequest *request, Error *error) {
    OWNED(Json) *user_config = read_user_config(request->path, request->text, error);
    if (!user_config) {
        return nullptr;
    }
    for (int index = 0; index < request->assignment_count; index++) {
        if (!options_apply_assignment(user_config, request->assignments[index], error)) {
            return nullptr;
        }
    }
    OWNED(ExperimentConfig) *config = parse_config(user_config, request->seed, error);
    if (!config || !check_assignments_not_swept(request, json_get(config->json, "grid"), error)) {
        error_prepend(error, "%s", request->path);
        return nullptr;
    }
    return TAKE(config);
}

static void grid_point_deinit(GridPoint *point) {
    for (int index = 0; index < point->strategy_count; index++) {
        strategy_config_destroy(point->strategies[index]);
    }
    free(point->strategies);
    free(point->budgets);
    free(point->seeds);
    report_config_deinit(&point->report);
    pipeline_config_destroy(point->pipeline);
    json_destroy(point->json);
    json_destroy(point->values);
}

void experiment_config_destroy(ExperimentConfig *config) {
    if (!config) {
        return;
    }
    for (int index = 0; index < config->point_count; index++) {
        grid_point_deinit(&config->points[index]);
    }
    free(config->points);
    json_destroy(config->json);
    free(config);
}
