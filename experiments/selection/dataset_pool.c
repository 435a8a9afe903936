#include "experiments/selection/dataset_pool.h"

#include <assert.h>

#include "experiments/learners/registry.h"

static bool get_matrix(void *context, StrategyInput input, Matrix *matrix, Error *error) {
    LearnerState *state = context;
    switch (input) {
    case INPUT_EMBEDDING:
        return feature_provider_get_embedding(state->provider, matrix, error);
    case INPUT_MEMBERSHIPS:
        return feature_provider_get_memberships(state->provider, matrix, error);
    case INPUT_PROBABILITIES:
        return learner_state_get_pool_probabilities(state, matrix, error);
    default:
        assert(input == INPUT_FEATURES);
        return learner_state_get_pool_features(state, matrix, error);
    }
}

static bool get_head(void *context, PoolHead *head, Error *error) {
    LearnerState *state = context;
    if (!learner_state_get_pool_features(state, &head->features, error)) {
        return false;
    }
    LinearHead layer = state->learner->get_head(state->model);
    int class_count = state->provider->class_count;
    head->weights = (Matrix){
        .data = layer.parameters, .row_count = class_count, .column_count = layer.feature_count};
    head->biases = layer.parameters + (size_t)class_count * layer.feature_count;
    return true;
}

static bool sample_dropout(void *context, int sample_count, const int *row_indices, int row_count,
                           float *probabilities, Error *error) {
    return learner_state_sample_dropout(context, sample_count, row_indices, row_count,
                                        probabilities, error);
}

static bool read_or_predict(LearnerState *state, const FitPredictRequest *request,
                            float *probabilities, Error *error) {
    Store store = state->learner->is_expensive ? state->provider->store : (Store){};
    Hash key =
        hash_bytes(state->key, request->predicted_indices, request->predicted_count * sizeof(int));
    size_t size_bytes = sizeof(float) * request->predicted_count * state->provider->class_count;
    StoreLookup lookup = store_get_into(&store, "trial", key, probabilities, size_bytes, error);
    if (lookup != STORE_MISSING) {
        return lookup == STORE_FOUND;
    }
    if (!learner_state_predict(state, request->predicted_indices, request->predicted_count,
                               probabilities, error)) {
        return false;
    }
    return store_put(&store, "trial", key, (ByteView){.data = probabilities, .size = size_bytes},
                     error);
}

static bool fit_predict_with_trainer(Trainer *trainer, FeatureProvider *provider,
                                     const FitPredictRequest *request, float *probabilities,
                                     Error *error) {
    LabeledExamples examples = {
        .row_indices = request->row_indices,
        .labels = request->labels,
        .example_count = request->labeled_count,
    };
    OWNED(LearnerState) *state = learner_state_create(trainer, provider, examples, error);
    if (!state || !read_or_predict(state, request, probabilities, error)) {
        return false;
    }
    learner_state_remove_checkpoint(state);
    return true;
}

static bool fit_predict(void *context, const FitPredictRequest *request, float *probabilities,
                        Error *error) {
    const LearnerState *state = context;
    if (request->learner == FIT_CONFIGURED_LEARNER ||
        (request->learner == FIT_LINEAR_LEARNER && state->learner->is_linear_probe)) {
        return fit_predict_with_trainer(state->trainer, state->provider, request, probabilities,
                                        error);
    }
    [[gnu::cleanup(learner_config_deinit)]] LearnerConfig config = {};
    LearnerDefault learner = request->learner == FIT_LINEAR_LEARNER ? LEARNER_DEFAULT_LINEAR_PROBE
                                                                    : LEARNER_DEFAULT_SELF_TRAINING;
    if (!learner_config_init(&config, nullptr, learner, false, error)) {
        return false;
    }
    [[gnu::cleanup(trainer_clear)]] Trainer trainer = {
        .config = &config,
        .dataset_context = state->trainer->dataset_context,
    };
    return fit_predict_with_trainer(&trainer, state->provider, request, probabilities, error);
}

RoundPool dataset_pool_get_view(LearnerState *state) {
    FeatureProvider *provider = state->provider;
    LabeledExamples examples = state->examples;
    bool has_model = labels_have_two_classes(examples.labels, examples.example_count);
    Pool pool = {
        .row_count = provider->row_count,
        .class_count = provider->class_count,
        .labeled_indices = examples.row_indices,
        .labels = examples.labels,
        .labeled_count = examples.example_count,
        .has_model = has_model,
        .has_head = has_model,
        .supports_fit_predict = true,
        .has_learned_features = state->learner->has_learned_features,
        .is_linear_probe = state->learner->is_linear_probe,
        .is_self_trained = state->learner->is_self_trained,
        .source =
            {
                .context = state,
                .get_matrix = get_matrix,
                .get_head = get_head,
                .sample_dropout = sample_dropout,
                .fit_predict = fit_predict,
            },
        .cache = &provider->cache,
    };
    return (RoundPool){.pool = pool, .seed = provider->seed, .learner = state->trainer->config};
}
