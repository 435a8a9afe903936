#include "experiments/workflows/audit.h"

#include "core/base/progress.h"
#include "core/base/sort.h"
#include "experiments/labeling/audit_export.h"
#include "experiments/learners/label_noise.h"
#include "experiments/workflows/command_context.h"

// Correcting held-out labels towards a model's suggestions would inflate its measured accuracy.
static void log_held_out_labels(const Labels *labels) {
    int held_out_count = labels->validation.labeled_count + labels->test.labeled_count;
    if (held_out_count > 0) {
        log_info("left out %d validation or test label%s, which no model may influence",
                 held_out_count, held_out_count > 1 ? "s" : "");
    }
}

// Fills in the arrays of the export, in descending order of score.
static AuditExportRequest rank_labels(const CommandContext *context, const Labels *labels,
                                      const LabelScores *scores, AllocationList *allocations) {
    int labeled_count = labels->pool.labeled_count;
    AUTO_FREE int *order = argsort_descending(scores->scores, labeled_count);
    int *image_ids = ALLOCATION_LIST_NEW(allocations, int, labeled_count);
    int *given_labels = ALLOCATION_LIST_NEW(allocations, int, labeled_count);
    int *suggested_labels = ALLOCATION_LIST_NEW(allocations, int, labeled_count);
    double *ranked_scores = ALLOCATION_LIST_NEW(allocations, double, labeled_count);
    for (int rank = 0; rank < labeled_count; rank++) {
        int index = order[rank];
        image_ids[rank] = context->subset.pool_ids[labels->pool.indices[index]];
        given_labels[rank] = labels->pool.labels[index];
        suggested_labels[rank] = vector_argmax(matrix_get_row(scores->probabilities, index),
                                               scores->probabilities.column_count);
        ranked_scores[rank] = scores->scores[index];
    }
    Matrix probabilities =
        learner_select_rows(scores->probabilities, order, labeled_count, allocations);
    return (AuditExportRequest){
        .images = &context->dataset->images,
        .image_ids = image_ids,
        .labels = given_labels,
        .suggested_labels = suggested_labels,
        .scores = ranked_scores,
        .image_count = labeled_count,
        .classes = labels->all_classes,
        .suggestions = {.probabilities = probabilities.data,
                        .class_count = probabilities.column_count},
    };
}

static void fill_result(const AuditExportRequest *ranking, AuditResult *result) {
    AllocationList *allocations = &result->allocations;
    result->labeled_count = ranking->image_count;
    for (int rank = 0; rank < ranking->image_count; rank++) {
        result->disputed_count += ranking->labels[rank] != ranking->suggested_labels[rank];
    }
    result->suspect_count = ranking->page_image_count;
    result->suspects = ALLOCATION_LIST_NEW(allocations, SuspectLabel, result->suspect_count);
    for (int rank = 0; rank < result->suspect_count; rank++) {
        const char *path = ranking->images->file_paths[ranking->image_ids[rank]];
        const char *label = ranking->classes.names[ranking->labels[rank]];
        const char *suggested_label = ranking->classes.names[ranking->suggested_labels[rank]];
        result->suspects[rank] = (SuspectLabel){
            .path = allocation_list_add(allocations, string_copy(path)),
            .label = allocation_list_add(allocations, string_copy(label)),
            .suggested_label = allocation_list_add(allocations, string_copy(suggested_label)),
            .score = ranking->scores[rank],
        };
    }
}

static bool audit_labels(const AuditRequest *request, CommandContext *context, const Labels *labels,
                         AuditResult *result, Error *error) {
    int class_count = labels->classes.class_count;
    OWNED(FeatureProvider) *provider = command_context_create_provider(context, class_count);
    Matrix embedding;
    if (!feature_provider_get_embedding(provider, &embedding, error)) {
        return false;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    LabelScores scores =
        label_noise_score_labels(embedding, labels_get_pool_examples(labels), class_count,
                                 rng_create(context->seed), &allocations);
    if (scores.unverifiable_count > 0) {
        log_warning("the only label of a class cannot be checked; there %s %d",
                    scores.unverifiable_count > 1 ? "are" : "is", scores.unverifiable_count);
    }
    if (request->format_next_command) {
        result->next_command = request->format_next_command(
            request, command_context_can_save_model(context), &result->allocations);
    }
    AuditExportRequest ranking = rank_labels(context, labels, &scores, &allocations);
    ranking.output_directory = request->output_directory;
    ranking.page_image_count = MIN(request->max_page_image_count, ranking.image_count);
    ranking.command = result->next_command;
    fill_result(&ranking, result);
    if (2 * result->disputed_count > result->labeled_count) {
        log_warning("most labels are disputed, so the ranking is unreliable; it needs more labels "
                    "for each class, or an embedding that separates the classes");
    }
    return audit_export_write_files(&ranking, error);
}

bool workflow_audit_labels(const AuditRequest *request, AuditResult *result, Error *error) {
    *result = (AuditResult){};
    OWNED(CommandContext) *context = command_context_create_for_directory(
        request->image_directory, request->assignments, request->seed, error);
    [[gnu::cleanup(labels_deinit)]] Labels labels = {};
    if (!context ||
        !command_context_read_labels(context, request->label_paths, request->column_names,
                                     request->class_list, &labels, error) ||
        !labels_check_two_classes(&labels, error) ||
        !audit_export_check_directory(request->output_directory, error)) {
        return false;
    }
    log_held_out_labels(&labels);
    if (!audit_labels(request, context, &labels, result, error)) {
        audit_result_deinit(result);
        return false;
    }
    return true;
}

void audit_result_deinit(AuditResult *result) {
    allocation_list_deinit(&result->allocations);
    *result = (AuditResult){};
}

Json *audit_result_to_json(const AuditResult *result) {
    Json *json = json_create_object();
    json_add_number(json, "labeled", result->labeled_count);
    json_add_number(json, "disputed", result->disputed_count);
    Json *suspects = json_add_array(json, "suspects");
    for (int rank = 0; rank < result->suspect_count; rank++) {
        const SuspectLabel *suspect = &result->suspects[rank];
        Json *row = json_create_object();
        json_append(suspects, row);
        json_add_string(row, "file", suspect->path);
        json_add_string(row, "label", suspect->label);
        json_add_string(row, SUGGESTED_LABEL_COLUMN, suspect->suggested_label);
        json_add_number(row, "score", suspect->score);
    }
    return json;
}
