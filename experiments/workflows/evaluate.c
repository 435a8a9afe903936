#include "experiments/workflows/evaluate.h"

#include "core/base/hash_map.h"
#include "core/base/progress.h"
#include "core/formats/markup.h"
#include "core/os/output_file.h"
#include "experiments/labeling/label_key.h"
#include "experiments/learners/saved_model.h"
#include "experiments/workflows/command_context.h"
#include "experiments/workflows/learning_curve.h"

// The images to score.
typedef struct {
    LabeledSet examples; // by image id
    ClassList classes;
    int excluded_count;
    bool is_held_out;
} EvaluationSet;

static EvaluationSet create_empty_set(int capacity, ClassList classes,
                                      AllocationList *allocations) {
    return (EvaluationSet){.examples = labeled_set_allocate(capacity, allocations),
                           .classes = classes};
}

static EvaluationSet collect_dataset_labels(const Dataset *dataset, AllocationList *allocations) {
    const ImageSet *images = &dataset->images;
    ClassList classes = {.names = dataset->class_names, .class_count = dataset->class_count};
    EvaluationSet set = create_empty_set(images->image_count, classes, allocations);
    set.is_held_out = images->image_count > images->train_count;
    for (int id = 0; id < images->image_count; id++) {
        if (dataset->labels[id] == NO_LABEL || dataset_get_original_id(dataset, id) != id) {
            continue;
        }
        if (set.is_held_out && id < images->train_count) {
            set.excluded_count++;
        } else {
            labeled_set_append(&set.examples, id, dataset->labels[id]);
        }
    }
    return set;
}

static EvaluationSet collect_own_labels(const CommandContext *context, const Labels *labels,
                                        AllocationList *allocations) {
    EvaluationSet set =
        create_empty_set(context->dataset->images.image_count, labels->all_classes, allocations);
    set.is_held_out = labels->validation.labeled_count + labels->test.labeled_count > 0;
    set.excluded_count = set.is_held_out ? labels->pool.labeled_count : 0;
    LabeledSet rows = set.is_held_out ? labels->validation : labels->pool;
    for (int index = 0; index < rows.labeled_count; index++) {
        labeled_set_append(&set.examples, context->subset.pool_ids[rows.indices[index]],
                           rows.labels[index]);
    }
    for (int index = 0; index < labels->test.labeled_count; index++) {
        labeled_set_append(&set.examples, labels->test.indices[index], labels->test.labels[index]);
    }
    return set;
}

// Equal for the spellings of one class, and distinct from the hash of any exact name.
static Hash compute_spelling_key(const char *name, AllocationList *allocations) {
    const char *key = label_key_compute(name, allocations);
    return hash_string(hash_number((Hash){}, 1), key ? key : name);
}

// Sets the result's classes, and returns the index among them of each class of `set` that has an
// image. A class matches the model's of the same name, or else of another spelling.
static int *match_classes(const EvaluationSet *set, const ClassPredictions *predictions,
                          EvaluateResult *result) {
    AllocationList *allocations = &result->allocations;
    int model_class_count = predictions->class_count;
    result->class_names = ALLOCATION_LIST_NEW(allocations, const char *,
                                              model_class_count + set->classes.class_count);
    HashMap model_labels = hash_map_create(2 * model_class_count, allocations);
    for (int label = 0; label < model_class_count; label++) {
        const char *name = predictions->class_names[label];
        result->class_names[result->class_count++] =
            allocation_list_add(allocations, string_copy(name));
        hash_map_add(&model_labels, hash_string((Hash){}, name), label);
        hash_map_add(&model_labels, compute_spelling_key(name, allocations), label);
    }
    AUTO_FREE bool *has_image = NEW(bool, set->classes.class_count);
    for (int index = 0; index < set->examples.labeled_count; index++) {
        has_image[set->examples.labels[index]] = true;
    }
    int *matches = ALLOCATION_LIST_NEW(allocations, int, set->classes.class_count);
    for (int label = 0; label < set->classes.class_count; label++) {
        const char *name = set->classes.names[label];
        matches[label] = hash_map_find(&model_labels, hash_string((Hash){}, name));
        if (matches[label] < 0) {
            matches[label] = hash_map_find(&model_labels, compute_spelling_key(name, allocations));
        }
        if (matches[label] < 0 && has_image[label]) {
            matches[label] = result->class_count;
            result->class_names[result->class_count++] =
                allocation_list_add(allocations, string_copy(name));
        }
    }
    return matches;
}

static bool count_confusions(const EvaluationSet *set, const ClassPredictions *predictions,
                             EvaluateResult *result, Error *error) {
    const int *matches = match_classes(set, predictions, result);
    size_t class_count = result->class_count;
    int model_class_count = predictions->class_count;
    int image_count = set->examples.labeled_count;
    result->confusion_counts =
        ALLOCATION_LIST_NEW(&result->allocations, int, class_count *class_count);
    int correct_count = 0;
    int unknown_count = 0;
    for (int index = 0; index < image_count; index++) {
        int true_label = matches[set->examples.labels[index]];
        int predicted_label = vector_argmax(
            predictions->probabilities + (size_t)index * model_class_count, model_class_count);
        result->confusion_counts[true_label * class_count + predicted_label]++;
        correct_count += true_label == predicted_label;
        unknown_count += true_label >= model_class_count;
    }
    if (unknown_count == image_count) {
        return error_set_invalid_input(
            error, "the model has classes such as \"%s\", but none of the labels', such as \"%s\"",
            result->class_names[0], result->class_names[model_class_count]);
    }
    if (unknown_count > 0) {
        log_warning("%d of the images count as errors, since the model lacks their classes, such "
                    "as \"%s\"",
                    unknown_count, result->class_names[model_class_count]);
    }
    result->estimate = accuracy_estimate_from_counts(correct_count, image_count);
    result->excluded_count = set->excluded_count;
    result->is_held_out = set->is_held_out;
    return true;
}

static bool score_set(const EvaluateRequest *request, ImageSet *images, const EvaluationSet *set,
                      EvaluateResult *result, Error *error) {
    if (set->examples.labeled_count == 0) {
        return error_set_invalid_input(
            error,
            "%s has no labelled images to score; give " PARAMETER_NAME(
                "labels") ", or sort the images into one subdirectory for each class",
            request->images);
    }
    ImageIds image_ids = {.ids = set->examples.indices, .count = set->examples.labeled_count};
    [[gnu::cleanup(class_predictions_deinit)]] ClassPredictions predictions = {};
    return saved_model_predict(request->model_path, request->embedding_model, images, image_ids,
                               &predictions, error) &&
           count_confusions(set, &predictions, result, error);
}

static bool score_own_labels(const EvaluateRequest *request, EvaluateResult *result, Error *error) {
    OWNED(CommandContext) *context =
        command_context_create_for_directory(request->images, (StringArray){}, 0, error);
    [[gnu::cleanup(labels_deinit)]] Labels labels = {};
    if (!context ||
        !command_context_read_labels(context, request->label_paths, request->column_names,
                                     request->class_list, &labels, error)) {
        return false;
    }
    EvaluationSet set = collect_own_labels(context, &labels, &result->allocations);
    return score_set(request, &context->dataset->images, &set, result, error);
}

static bool score_dataset_labels(const EvaluateRequest *request, EvaluateResult *result,
                                 Error *error) {
    if (request->class_list || request->column_names.file || request->column_names.label) {
        return error_set_invalid_input(error, "%s, %s and %s need %s", PARAMETER_NAME("classes"),
                                       PARAMETER_NAME("file-column"),
                                       PARAMETER_NAME("label-column"), PARAMETER_NAME("labels"));
    }
    OWNED(Dataset) *dataset =
        arguments_open_images(request->images, LAYOUT_CLASSES, request->data_directory, error);
    if (!dataset) {
        return false;
    }
    EvaluationSet set = collect_dataset_labels(dataset, &result->allocations);
    return score_set(request, &dataset->images, &set, result, error);
}

static bool write_confusion_matrix(const EvaluateResult *result, const char *path, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer csv = {};
    string_buffer_append_string(&csv, "true_class");
    for (int label = 0; label < result->class_count; label++) {
        string_buffer_append_string(&csv, ",");
        markup_append_csv(&csv, result->class_names[label]);
    }
    for (int row = 0; row < result->class_count; row++) {
        string_buffer_append_string(&csv, "\n");
        markup_append_csv(&csv, result->class_names[row]);
        for (int column = 0; column < result->class_count; column++) {
            string_buffer_append_format(&csv, ",%d",
                                        evaluate_result_get_count(result, row, column));
        }
    }
    string_buffer_append_string(&csv, "\n");
    return output_file_write(path, byte_view_from_string(csv.data), nullptr, error);
}

bool workflow_evaluate_model(const EvaluateRequest *request, EvaluateResult *result, Error *error) {
    *result = (EvaluateResult){};
    const char *output_path = request->output_path;
    if (output_path && !output_file_check_replaceable(output_path, error)) {
        return false;
    }
    bool is_scored = request->label_paths.item_count > 0
                         ? score_own_labels(request, result, error)
                         : score_dataset_labels(request, result, error);
    if (!is_scored || (output_path && !write_confusion_matrix(result, output_path, error))) {
        evaluate_result_deinit(result);
        return false;
    }
    return true;
}

void evaluate_result_deinit(EvaluateResult *result) {
    allocation_list_deinit(&result->allocations);
    *result = (EvaluateResult){};
}

AccuracyEstimate evaluate_result_get_recall(const EvaluateResult *result, int label) {
    int image_count = 0;
    for (int column = 0; column < result->class_count; column++) {
        image_count += evaluate_result_get_count(result, label, column);
    }
    return accuracy_estimate_from_counts(evaluate_result_get_count(result, label, label),
                                         image_count);
}

double evaluate_result_get_balanced_accuracy(const EvaluateResult *result) {
    double recall_sum = 0;
    int present_count = 0;
    for (int label = 0; label < result->class_count; label++) {
        AccuracyEstimate recall = evaluate_result_get_recall(result, label);
        if (recall.sample_count > 0) {
            recall_sum += recall.accuracy;
            present_count++;
        }
    }
    return recall_sum / present_count;
}

Json *evaluate_result_to_json(const EvaluateResult *result) {
    Json *json = json_create_object();
    accuracy_estimate_add_to_json(result->estimate, json);
    json_add_number(json, "balanced_accuracy", evaluate_result_get_balanced_accuracy(result));
    json_add_bool(json, "held_out", result->is_held_out);
    json_set(json, "classes", json_from_strings(result->class_names, result->class_count));
    Json *recalls = json_add_object(json, "recall");
    Json *matrix = json_add_array(json, "confusion");
    for (int label = 0; label < result->class_count; label++) {
        json_set(recalls, result->class_names[label],
                 json_create_number_or_null(evaluate_result_get_recall(result, label).accuracy));
        const int *row = result->confusion_counts + (size_t)label * result->class_count;
        json_append(matrix, json_from_ints(row, result->class_count));
    }
    return json;
}
