#include "experiments/workflows/train.h"

#include <math.h>

#include "core/base/progress.h"
#include "core/base/sort.h"
#include "core/os/output_file.h"
#include "experiments/learners/evaluation.h"
#include "experiments/learners/saved_model.h"
#include "experiments/runner/oracle.h"
#include "experiments/workflows/command_context.h"
#include "experiments/workflows/model_output.h"

// From this percentage of unmatched labels on, an existing model is not replaced.
constexpr int MAX_UNMATCHED_PERCENT = 10;

static bool has_own_labels(const TrainRequest *request) {
    return request->label_paths.item_count > 0;
}

static bool check_label_source(const TrainRequest *request, Error *error) {
    bool has_conflict =
        has_own_labels(request) ? request->labeled_count > 0 : request->class_list != nullptr;
    if (has_conflict) {
        return error_set_invalid_input(error, "give either %s N, or your own %s with their %s",
                                       PARAMETER_NAME("labeled"), PARAMETER_NAME("labels"),
                                       PARAMETER_NAME("classes"));
    }
    if (!has_own_labels(request) && (request->column_names.file || request->column_names.label)) {
        return error_set_invalid_input(error, "%s and %s need %s", PARAMETER_NAME("file-column"),
                                       PARAMETER_NAME("label-column"), PARAMETER_NAME("labels"));
    }
    return true;
}

static CommandContext *create_context(const TrainRequest *request, Error *error) {
    CommandContextRequest context_request = {
        .dataset = request->dataset,
        .assignments = request->assignments,
        .has_own_labels = has_own_labels(request),
        .data_directory = request->data_directory,
        .seed = request->seed,
    };
    return command_context_create(&context_request, error);
}

static bool prepare_model_output(CommandContext *context, const char *path, Error *error) {
    const Dataset *dataset = context->dataset;
    if (!saved_model_check_supported(&context->trainer, dataset->class_names, dataset->class_count,
                                     error) ||
        !model_output_check_replaceable(path, MODEL_ROLE_CLASSIFIER, error)) {
        return false;
    }
    if (context->learner.learner->is_expensive) {
        command_context_enable_checkpoints(context);
    }
    return true;
}

// The existing model gets a backup if it was trained on more labels, or on some that are unmatched
// now.
static bool save_model(LearnerState *state, const char *const *class_names,
                       bool has_unmatched_labels, const char *path, Error *error) {
    bool has_fewer_labels =
        has_unmatched_labels || state->examples.example_count < saved_model_read_label_count(path);
    if (!output_file_prepare(path, has_fewer_labels, error) ||
        !saved_model_write(state, class_names, path, error)) {
        return false;
    }
    output_file_record(path);
    return true;
}

// `output_path` may be nullptr.
static bool train_and_save(LearnerState *state, const char *const *class_names,
                           bool has_unmatched_labels, const char *output_path, Error *error) {
    if (!learner_state_train(state, error)) {
        return false;
    }
    if (!output_path) {
        return true;
    }
    return save_model(state, class_names, has_unmatched_labels, output_path, error);
}

static TrainResult create_result(const CommandContext *context, const LearnerState *state,
                                 double accuracy, double start_seconds) {
    TrainResult result = {
        .labeled_count = state->examples.example_count,
        .accuracy = accuracy,
        .training = state->training_report,
        .seconds_to_first_step = state->training_report.first_step_time - start_seconds,
        .peak_memory_bytes = memory_get_peak_bytes(),
        .machine = machine_get_current(context->dataset_context.precision.resolved),
    };
    if (state->learner->is_expensive) {
        result.inference = state->inference_report;
    }
    return result;
}

// Uses the same labels as the initial set of an experiment with this seed.
static bool train_on_dataset_labels(const TrainRequest *request, CommandContext *context,
                                    double start_seconds, TrainResult *result, Error *error) {
    const Dataset *dataset = context->dataset;
    if (!dataset_check_labeled(dataset, error)) {
        return false;
    }
    int pool_count = context->subset.pool_count;
    int labeled_count = request->labeled_count > 0 ? request->labeled_count : pool_count;
    if (labeled_count > pool_count) {
        return error_set_invalid_input(
            error, PARAMETER_NAME("labeled") " is %d, and the data set has %d training images",
            labeled_count, pool_count);
    }
    OWNED(FeatureProvider) *provider =
        command_context_create_provider(context, dataset->class_count);
    Oracle oracle = {.dataset = dataset, .trainer = &context->trainer, .provider = provider};
    OWNED(LearnerState) *state = oracle_label_initial_rows(&oracle, labeled_count, error);
    if (!state) {
        return false;
    }
    double accuracy;
    if (!train_and_save(state, dataset->class_names, false, request->output_path, error) ||
        !oracle_evaluate_accuracy(&oracle, state, &accuracy, error)) {
        return false;
    }
    *result = create_result(context, state, accuracy, start_seconds);
    learner_state_remove_checkpoint(state);
    return true;
}

// Held-out labels are not counted as matched, since many of them would mask the loss of the others.
static bool check_unmatched_fraction(const Labels *labels, const char *model_path, Error *error) {
    int label_count = labels->pool.labeled_count + labels->unmatched_count;
    if (!model_path || !file_is_replaced_by_write(model_path) || labels->unmatched_count == 0 ||
        100 * (int64_t)labels->unmatched_count < MAX_UNMATCHED_PERCENT * (int64_t)label_count) {
        return true;
    }
    return error_set_invalid_input(
        error,
        "%d of %d labels match no image, so %s is not replaced; restore the images, delete those "
        "labels, or name a new file with " PARAMETER_NAME("out"),
        labels->unmatched_count, label_count, model_path);
}

static bool evaluate_on_test_labels(const Dataset *dataset, LearnerState *state, LabeledSet test,
                                    double *accuracy, Error *error) {
    if (test.labeled_count == 0) {
        *accuracy = NAN;
        return true;
    }
    AUTO_FREE int *labels_by_id = copy_ints(dataset->labels, dataset->images.image_count);
    for (int i = 0; i < test.labeled_count; i++) {
        labels_by_id[test.indices[i]] = test.labels[i];
    }
    GroundTruth truth = {
        .labels = labels_by_id,
        .test_ids = test.indices,
        .test_count = test.labeled_count,
    };
    return evaluation_compute_accuracy(state, truth, accuracy, error);
}

static bool train_on_own_labels(const TrainRequest *request, CommandContext *context,
                                double start_seconds, TrainResult *result, Error *error) {
    [[gnu::cleanup(labels_deinit)]] Labels labels = {};
    if (!command_context_read_labels(context, request->label_paths, request->column_names,
                                     request->class_list, &labels, error) ||
        !check_unmatched_fraction(&labels, request->output_path, error) ||
        !labels_check_two_classes(&labels, error)) {
        return false;
    }
    OWNED(FeatureProvider) *provider =
        command_context_create_provider(context, labels.classes.class_count);
    OWNED(LearnerState) *state =
        learner_state_create(&context->trainer, provider, labels_get_pool_examples(&labels), error);
    if (!state) {
        return false;
    }
    double accuracy;
    if (!train_and_save(state, labels.classes.names, labels.unmatched_count > 0,
                        request->output_path, error) ||
        !evaluate_on_test_labels(context->dataset, state, labels.test, &accuracy, error)) {
        return false;
    }
    *result = create_result(context, state, accuracy, start_seconds);
    result->test_count = isnan(accuracy) ? 0 : labels.test.labeled_count;
    if (!learning_curve_compute(state, &labels, &result->curve, error)) {
        return false;
    }
    if (result->test_count == 0) {
        result->accuracy = learning_curve_get_estimate(&result->curve).accuracy;
    }
    if (!state->learner->has_learned_features) {
        Matrix embedding;
        if (!feature_provider_get_embedding(provider, &embedding, error)) {
            return false;
        }
        labeling_statistics_init(&result->statistics, embedding, &labels, nullptr, 0);
        result->has_statistics = true;
    }
    learner_state_remove_checkpoint(state);
    return true;
}

bool workflow_train_classifier(const TrainRequest *request, TrainResult *result, Error *error) {
    double start_seconds = clock_get_seconds();
    *result = (TrainResult){};
    if (!check_label_source(request, error)) {
        return false;
    }
    OWNED(CommandContext) *context = create_context(request, error);
    if (!context) {
        return false;
    }
    if (request->output_path && !prepare_model_output(context, request->output_path, error)) {
        return false;
    }
    if (has_own_labels(request)) {
        return train_on_own_labels(request, context, start_seconds, result, error);
    }
    return train_on_dataset_labels(request, context, start_seconds, result, error);
}

void train_result_deinit(TrainResult *result) {
    labeling_statistics_deinit(&result->statistics);
    *result = (TrainResult){};
}

double train_result_get_training_rate(const TrainResult *result) {
    return (double)result->training.image_count / result->training.seconds;
}

Json *train_result_to_json(const TrainResult *result) {
    Json *json = json_create_object();
    json_set(json, "accuracy", json_create_number_or_null(result->accuracy));
    json_add_number(json, "labeled", result->labeled_count);
    json_add_number(json, "training_seconds", result->training.seconds);
    if (result->training.image_count > 0) {
        json_add_number(json, "loss", result->training.loss);
        json_add_number(json, "images_per_second", train_result_get_training_rate(result));
        json_add_number(json, "seconds_to_first_step", result->seconds_to_first_step);
    }
    if (result->inference.image_count > 0) {
        json_add_number(json, "inference_images_per_second",
                        (double)result->inference.image_count / result->inference.seconds);
    }
    json_add_number(json, "peak_memory_bytes", (double)result->peak_memory_bytes);
    json_set(json, "machine", machine_to_json(&result->machine));
    if (result->test_count > 0) {
        json_add_number(json, "tested", result->test_count);
    }
    learning_curve_add_to_json(&result->curve, json);
    if (result->has_statistics) {
        json_set(json, "standing", labeling_statistics_to_json(&result->statistics));
    }
    return json;
}
