#include "experiments/workflows/query.h"

#include "al/strategies/registry.h"
#include "core/base/sort.h"
#include "experiments/labeling/batch_export.h"
#include "experiments/selection/dataset_pool.h"
#include "experiments/workflows/command_context.h"

// The pool rows of one round.
typedef struct {
    int *rows; // the strategy's, then the validation images
    int selected_count;
    int validation_count;
    int *excluded_rows; // unlabeled rows that the strategy must not select
    int excluded_count;
} RoundRows;

bool query_is_pipeline_assignment(const char *assignment) {
    static const char *const PIPELINE_KEYS[] = {"learner", "embedding", "clustering", "precision",
                                                "backend"};
    size_t key_length = strcspn(assignment, ".=");
    for (int i = 0; i < COUNT_OF(PIPELINE_KEYS); i++) {
        if (strlen(PIPELINE_KEYS[i]) == key_length &&
            string_starts_with(assignment, PIPELINE_KEYS[i])) {
            return true;
        }
    }
    return false;
}

static StringArray filter_assignments(StringArray assignments, bool is_pipeline,
                                      AllocationList *allocations) {
    const char **items = ALLOCATION_LIST_NEW(allocations, const char *, assignments.item_count);
    int item_count = 0;
    for (int i = 0; i < assignments.item_count; i++) {
        if (query_is_pipeline_assignment(assignments.items[i]) == is_pipeline) {
            items[item_count++] = assignments.items[i];
        }
    }
    return (StringArray){.items = items, .item_count = item_count};
}

static void mark_rows(const int *rows, int row_count, bool value, bool *flags) {
    for (int i = 0; i < row_count; i++) {
        flags[rows[i]] = value;
    }
}

// Each image has a random priority, which depends only on the seed and its content. The draw is
// therefore repeatable, and an earlier validation image that still has no label is drawn again.
static void draw_validation_rows(const CommandContext *context, const bool *is_unavailable,
                                 int row_count, int *rows) {
    int pool_count = context->subset.pool_count;
    Rng seed_rng = rng_derive_by_name(rng_create(context->seed), "validation");
    AUTO_FREE double *priorities = NEW(double, pool_count);
    for (int row = 0; row < pool_count; row++) {
        Hash content = context->dataset->images.content_hashes[context->subset.pool_ids[row]];
        Rng rng = rng_derive_by_index(seed_rng, content.low);
        priorities[row] = is_unavailable[row] ? -1 : rng_next_uniform(&rng);
    }
    AUTO_FREE int *order = argsort_descending(priorities, pool_count);
    memcpy(rows, order, row_count * sizeof *rows);
}

static bool reject_budget(const QueryRequest *request, const CommandContext *context,
                          int unlabeled_count, bool has_validation_images, Error *error) {
    bool has_excluded_files = context->subset.pool_count < context->dataset->images.image_count;
    AUTO_FREE char *validation_note =
        string_format(" plus %d for validation", request->validation_count);
    return error_set_invalid_input(
        error, "the budget is %d%s, but only %d images are unlabelled%s%s", request->budget,
        request->validation_count > 0 ? validation_note : "", unlabeled_count,
        has_validation_images ? " outside the validation set" : "",
        has_excluded_files ? ", not counting copies and test images" : "");
}

static int count_candidates(const CommandContext *context, const Labels *labels,
                            const RoundRows *round) {
    return context->subset.pool_count - labels->pool.labeled_count - round->excluded_count;
}

// The validation images are drawn before the strategy selects, so that they are a uniform sample.
static bool plan_round(const QueryRequest *request, const CommandContext *context,
                       const Labels *labels, AllocationList *allocations, RoundRows *round,
                       Error *error) {
    int pool_count = context->subset.pool_count;
    int unlabeled_count = pool_count - labels->pool.labeled_count - labels->skipped_count -
                          labels->validation.labeled_count;
    if ((int64_t)request->budget + request->validation_count > unlabeled_count) {
        return reject_budget(request, context, unlabeled_count, false, error);
    }
    *round = (RoundRows){
        .rows = ALLOCATION_LIST_NEW(allocations, int, request->budget + request->validation_count),
        .selected_count = request->budget,
        .validation_count = request->validation_count,
        .excluded_rows = ALLOCATION_LIST_NEW(allocations, int, pool_count),
    };
    AUTO_FREE bool *is_excluded = NEW(bool, pool_count);
    mark_rows(labels->skipped_rows, labels->skipped_count, true, is_excluded);
    mark_rows(labels->validation.indices, labels->validation.labeled_count, true, is_excluded);
    if (round->validation_count > 0) {
        int *validation_rows = round->rows + round->selected_count;
        mark_rows(labels->pool.indices, labels->pool.labeled_count, true, is_excluded);
        draw_validation_rows(context, is_excluded, round->validation_count, validation_rows);
        mark_rows(labels->pool.indices, labels->pool.labeled_count, false, is_excluded);
        mark_rows(validation_rows, round->validation_count, true, is_excluded);
    }
    mark_rows(labels->pending_rows, labels->pending_count, true, is_excluded);
    for (int row = 0; row < pool_count; row++) {
        if (is_excluded[row]) {
            round->excluded_rows[round->excluded_count++] = row;
        }
    }
    int candidate_count = count_candidates(context, labels, round);
    return request->budget <= candidate_count ||
           reject_budget(request, context, candidate_count, true, error);
}

static bool check_classes_known(const CommandContext *context, const StrategyConfig *strategy,
                                const Labels *labels, Error *error) {
    unsigned inputs = round_get_required_inputs(strategy, &context->learner);
    if (labels->classes.class_count < 2 && (inputs & (INPUT_CLASS_COUNT | INPUT_MEMBERSHIPS))) {
        return error_set_invalid_input(
            error, "%s needs to know the classes; name them with " PARAMETER_NAME("classes"),
            strategy->strategy->name);
    }
    return true;
}

static bool select_rows(LearnerState *state, const StrategyConfig *strategy, RoundRows *round,
                        Error *error) {
    if (round->selected_count == 0) {
        return true;
    }
    RoundRequest request = {
        .strategy = strategy,
        // It grows with every round, so that each round has its own random stream.
        .round_number = state->examples.example_count + 1,
        .budget = round->selected_count,
        .excluded_indices = round->excluded_rows,
        .excluded_count = round->excluded_count,
        .is_label_order_unknown = true,
    };
    OWNED(Selection) *selection = select_round_batch(dataset_pool_get_view(state), &request, error);
    if (!selection) {
        return false;
    }
    round_log_diagnostics(selection);
    memcpy(round->rows, selection->indices, round->selected_count * sizeof *round->rows);
    return true;
}

// A network is not trained for the suggestions alone.
static bool suggest_labels(LearnerState *state, const RoundRows *round, AllocationList *allocations,
                           Suggestions *suggestions, Error *error) {
    *suggestions = (Suggestions){};
    if (round->selected_count == 0 || (state->learner->is_expensive && !state->model) ||
        !labels_have_two_classes(state->examples.labels, state->examples.example_count)) {
        return true;
    }
    int class_count = state->provider->class_count;
    float *probabilities =
        ALLOCATION_LIST_NEW(allocations, float, (size_t)round->selected_count *class_count);
    *suggestions = (Suggestions){.probabilities = probabilities, .class_count = class_count};
    return learner_state_predict(state, round->rows, round->selected_count, probabilities, error);
}

// Also sets the result's paths and next command.
static bool export_round(const QueryRequest *request, const CommandContext *context,
                         const Labels *labels, const RoundRows *round, Suggestions suggestions,
                         QueryResult *result, Error *error) {
    const ImageSet *images = &context->dataset->images;
    int image_count = round->selected_count + round->validation_count;
    AUTO_FREE int *image_ids = NEW(int, image_count);
    result->paths = ALLOCATION_LIST_NEW(&result->allocations, const char *, image_count);
    result->selected_count = round->selected_count;
    result->validation_count = round->validation_count;
    for (int i = 0; i < image_count; i++) {
        image_ids[i] = context->subset.pool_ids[round->rows[i]];
        result->paths[i] = allocation_list_add(&result->allocations,
                                               string_copy(images->file_paths[image_ids[i]]));
    }
    if (request->format_next_command) {
        NextStep next_step = {
            .candidate_count = count_candidates(context, labels, round) - round->selected_count,
            .can_save_model = command_context_can_save_model(context),
        };
        result->next_command =
            request->format_next_command(request, next_step, &result->allocations);
    }
    BatchExportRequest export_request = {
        .output_directory = request->output_directory,
        .images = images,
        .image_ids = image_ids,
        .image_count = image_count,
        .validation_count = round->validation_count,
        .prior_label_count = labels->pool.labeled_count,
        .classes = labels->all_classes,
        .suggestions = suggestions,
        .command = result->next_command,
    };
    return batch_export_write_files(&export_request, error);
}

static bool run_query_round(const QueryRequest *request, CommandContext *context,
                            const StrategyConfig *strategy, QueryResult *result, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    [[gnu::cleanup(labels_deinit)]] Labels labels = {};
    RoundRows round;
    if (!command_context_read_labels(context, request->label_paths, request->column_names,
                                     request->class_list, &labels, error) ||
        !plan_round(request, context, &labels, &allocations, &round, error) ||
        !check_classes_known(context, strategy, &labels, error) ||
        !batch_export_check_directory(request->output_directory,
                                      round.selected_count + round.validation_count, error)) {
        return false;
    }
    OWNED(FeatureProvider) *provider =
        command_context_create_provider(context, MAX(labels.classes.class_count, 1));
    OWNED(LearnerState) *state =
        learner_state_create(&context->trainer, provider, labels_get_pool_examples(&labels), error);
    Suggestions suggestions;
    Matrix pool_embedding;
    if (!state || !select_rows(state, strategy, &round, error) ||
        !learning_curve_compute(state, &labels, &result->curve, error) ||
        !suggest_labels(state, &round, &allocations, &suggestions, error) ||
        !feature_provider_get_embedding(provider, &pool_embedding, error) ||
        !export_round(request, context, &labels, &round, suggestions, result, error)) {
        return false;
    }
    labeling_statistics_init(&result->statistics, pool_embedding, &labels, round.rows,
                             round.selected_count);
    return true;
}

bool workflow_query_images(const QueryRequest *request, QueryResult *result, Error *error) {
    *result = (QueryResult){};
    if (request->budget == 0 && request->validation_count == 0) {
        return error_set_invalid_input(error, "%s must be at least 1, unless %s is",
                                       PARAMETER_NAME("budget"), PARAMETER_NAME("validation"));
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    OWNED(Json) *options = json_create_object();
    json_add_string(options, "name", request->strategy);
    if (!arguments_apply_assignments(filter_assignments(request->assignments, false, &allocations),
                                     options, error)) {
        return false;
    }
    OWNED(StrategyConfig) *strategy = strategy_config_create(options, error);
    if (!strategy) {
        return false;
    }
    OWNED(CommandContext) *context = command_context_create_for_directory(
        request->image_directory, filter_assignments(request->assignments, true, &allocations),
        request->seed, error);
    if (!context || !run_query_round(request, context, strategy, result, error)) {
        query_result_deinit(result);
        return false;
    }
    return true;
}

void query_result_deinit(QueryResult *result) {
    labeling_statistics_deinit(&result->statistics);
    allocation_list_deinit(&result->allocations);
    *result = (QueryResult){};
}

Json *query_result_to_json(const QueryResult *result) {
    Json *json = labeling_statistics_to_json(&result->statistics);
    json_set(json, "picks", json_from_strings(result->paths, result->selected_count));
    if (result->validation_count > 0) {
        json_set(
            json, "validation_picks",
            json_from_strings(result->paths + result->selected_count, result->validation_count));
    }
    learning_curve_add_to_json(&result->curve, json);
    return json;
}
