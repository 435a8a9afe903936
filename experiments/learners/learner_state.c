#include "experiments/learners/learner_state.h"

#include <unistd.h>

#include "core/base/progress.h"
#include "core/base/sort.h"
#include "nn/models/linear.h"
#include "nn/objectives/classifier.h"

static LabeledExamples copy_examples(LabeledExamples examples, AllocationList *allocations) {
    int example_count = examples.example_count;
    return (LabeledExamples){
        .row_indices =
            allocation_list_add(allocations, copy_ints(examples.row_indices, example_count)),
        .labels = allocation_list_add(allocations, copy_ints(examples.labels, example_count)),
        .example_count = example_count,
    };
}

static LabeledExamples sort_examples(LabeledExamples examples, AllocationList *allocations) {
    int example_count = examples.example_count;
    AUTO_FREE double *negated_indices = NEW(double, example_count);
    for (int i = 0; i < example_count; i++) {
        negated_indices[i] = -examples.row_indices[i];
    }
    AUTO_FREE int *order = argsort_descending(negated_indices, example_count);
    int *row_indices = ALLOCATION_LIST_NEW(allocations, int, example_count);
    int *labels = ALLOCATION_LIST_NEW(allocations, int, example_count);
    for (int i = 0; i < example_count; i++) {
        row_indices[i] = examples.row_indices[order[i]];
        labels[i] = examples.labels[order[i]];
    }
    return (LabeledExamples){
        .row_indices = row_indices, .labels = labels, .example_count = example_count};
}

static bool compute_key(LearnerState *state, Error *error) {
    LabeledExamples examples = state->sorted_examples;
    size_t array_bytes = examples.example_count * sizeof(int);
    state->key = hash_number(store_create_key("fit"), state->provider->class_count);
    state->key = hash_bytes(state->key, examples.row_indices, array_bytes);
    state->key = hash_bytes(state->key, examples.labels, array_bytes);
    if (!trainer_extend_key(state->trainer, &state->key, error)) {
        return false;
    }
    return feature_provider_extend_key(state->provider, state->learner->required_inputs,
                                       &state->key, error);
}

LearnerState *learner_state_create(Trainer *trainer, FeatureProvider *provider,
                                   LabeledExamples examples, Error *error) {
    OWNED(LearnerState) *state = NEW(LearnerState, 1);
    *state = (LearnerState){
        .learner = trainer->config->learner, .trainer = trainer, .provider = provider};
    state->examples = copy_examples(examples, &state->allocations);
    state->sorted_examples = sort_examples(examples, &state->allocations);
    if (!compute_key(state, error)) {
        return nullptr;
    }
    return TAKE(state);
}

void learner_state_destroy(LearnerState *state) {
    if (!state) {
        return;
    }
    if (state->model) {
        state->learner->destroy_model(state->model);
    }
    allocation_list_deinit(&state->allocations);
    free(state);
}

// nullptr if the training has no checkpoint. The caller frees the result.
static char *get_checkpoint_path(const LearnerState *state) {
    if (!state->learner->is_expensive) {
        return nullptr;
    }
    return store_get_path(&state->provider->store, "checkpoint", state->key);
}

void learner_state_remove_checkpoint(const LearnerState *state) {
    AUTO_FREE char *path = get_checkpoint_path(state);
    if (path) {
        (void)unlink(path); // a short training writes none
    }
}

bool learner_state_train(LearnerState *state, Error *error) {
    if (state->model) {
        return true;
    }
    AUTO_FREE char *checkpoint_path = get_checkpoint_path(state);
    LearnerTrainingRequest request = {
        .trainer = state->trainer,
        .provider = state->provider,
        .examples = state->sorted_examples,
        .key = state->key,
        .checkpoint_path = checkpoint_path,
        .should_store_model = state->should_store_model,
    };
    double start_time = clock_get_seconds();
    state->model = state->learner->train(&request, &state->training_report, error);
    if (!state->learner->is_expensive) {
        state->training_report.seconds = clock_get_seconds() - start_time;
    }
    return state->model != nullptr;
}

bool learner_state_extract_features(LearnerState *state, ExampleSet examples, Matrix *features,
                                    Error *error) {
    if (examples.split == SPLIT_POOL && state->pool_features.data) {
        *features = learner_select_rows(state->pool_features, examples.indices,
                                        examples.example_count, &state->allocations);
        return true;
    }
    if (!learner_state_train(state, error)) {
        return false;
    }
    double start_time = clock_get_seconds();
    if (!state->learner->extract_features(state->model, state->provider, examples,
                                          &state->allocations, features, error)) {
        return false;
    }
    state->inference_report.seconds += clock_get_seconds() - start_time;
    state->inference_report.image_count += features->row_count;
    return true;
}

bool learner_state_get_pool_features(LearnerState *state, Matrix *features, Error *error) {
    ExampleSet all_rows = {.split = SPLIT_POOL, .example_count = state->provider->row_count};
    if (!learner_state_extract_features(state, all_rows, features, error)) {
        return false;
    }
    state->pool_features = *features;
    return true;
}

static Linear get_head_shape(const LearnerState *state) {
    return (Linear){
        .input_count = state->learner->get_head(state->model).feature_count,
        .output_count = state->provider->class_count,
    };
}

static const float *get_head_parameters(const LearnerState *state) {
    return state->learner->get_head(state->model).parameters;
}

void learner_state_compute_logits(const LearnerState *state, Matrix features, float *logits) {
    linear_forward(get_head_shape(state), get_head_parameters(state), features.data,
                   features.row_count, logits);
}

static void compute_probabilities(const LearnerState *state, const float *head_parameters,
                                  Matrix features, float *probabilities) {
    Linear shape = get_head_shape(state);
    linear_forward(shape, head_parameters, features.data, features.row_count, probabilities);
    matrix_apply_softmax(probabilities, features.row_count, shape.output_count, 1);
}

bool learner_state_get_pool_probabilities(LearnerState *state, Matrix *probabilities,
                                          Error *error) {
    if (!state->pool_probabilities.data) {
        Matrix features;
        if (!learner_state_get_pool_features(state, &features, error)) {
            return false;
        }
        int class_count = state->provider->class_count;
        size_t value_count = (size_t)features.row_count * class_count;
        float *values = ALLOCATION_LIST_NEW_ALIGNED(&state->allocations, float, value_count);
        compute_probabilities(state, get_head_parameters(state), features, values);
        state->pool_probabilities = (Matrix){
            .data = values,
            .row_count = features.row_count,
            .column_count = class_count,
        };
    }
    *probabilities = state->pool_probabilities;
    return true;
}

bool learner_state_predict(LearnerState *state, const int *row_indices, int row_count,
                           float *probabilities, Error *error) {
    ExampleSet examples = {.split = SPLIT_POOL, .indices = row_indices, .example_count = row_count};
    Matrix features;
    if (!learner_state_extract_features(state, examples, &features, error)) {
        return false;
    }
    compute_probabilities(state, get_head_parameters(state), features, probabilities);
    return true;
}

// Dropout follows the features, so a sample is the head with its columns scaled by the mask.
bool learner_state_sample_dropout(LearnerState *state, int sample_count, const int *row_indices,
                                  int row_count, float *probabilities, Error *error) {
    Matrix pool_features;
    if (!learner_state_get_pool_features(state, &pool_features, error)) {
        return false;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Matrix features = learner_select_rows(pool_features, row_indices, row_count, &allocations);
    Linear shape = get_head_shape(state);
    size_t feature_count = shape.input_count;
    size_t class_count = shape.output_count;
    size_t parameter_count = linear_get_parameter_count(shape);
    const float *head = get_head_parameters(state);
    float *mask = ALLOCATION_LIST_NEW(&allocations, float, feature_count);
    float *masked_head = ALLOCATION_LIST_NEW(&allocations, float, parameter_count);
    memcpy(masked_head, head, parameter_count * sizeof(float));

    float dropout_rate = (float)learner_config_get_dropout_rate(state->trainer->config);
    Rng rng = rng_derive_by_name(rng_create(state->provider->seed), "passes");
    for (int sample = 0; sample < sample_count; sample++) {
        dropout_fill_mask(rng_derive_by_index(rng, sample), dropout_rate, mask, shape.input_count);
        for (size_t i = 0; i < class_count; i++) {
            for (size_t j = 0; j < feature_count; j++) {
                masked_head[i * feature_count + j] = head[i * feature_count + j] * mask[j];
            }
        }
        compute_probabilities(state, masked_head, features,
                              probabilities + class_count * row_count * sample);
    }
    return true;
}
