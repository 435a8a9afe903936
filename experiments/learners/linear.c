// The linear probe: softmax regression on the embedding.
#include "experiments/learners/linear.h"

#include "experiments/learners/embedding_head.h"
#include "nn/objectives/probe.h"

const Option LINEAR_OPTIONS[] = {
    {.name = "c",
     .type = OPTION_DOUBLE,
     .default_value = "100",
     .help = "the inverse strength of the L2 penalty, as scikit-learn's C",
     .min = 1e-6,
     .max = 1e6,
     .field = OPTION_FIELD(LinearOptions, inverse_penalty)},
    {.name = "dropout",
     .type = OPTION_DOUBLE,
     .default_value = "0.5",
     .help = "of the embedding, only in the dropout samples of dbal, bald and batchbald",
     .min = 0,
     .max = 0.99,
     .field = OPTION_FIELD(LinearOptions, dropout_rate)},
    {},
};

HeadModel *linear_learner_fit(const LearnerTrainingRequest *request, Matrix embedding,
                              const HeadModel *prior) {
    const LinearOptions *options = request->trainer->config->options;
    LabeledExamples examples = request->examples;
    int class_count = request->provider->class_count;
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Matrix features =
        learner_select_rows(embedding, examples.row_indices, examples.example_count, &allocations);
    AUTO_FREE HeadModel *model = head_model_create(embedding.column_count, class_count);
    probe_fit_with_prior(features, examples.labels, class_count, options->inverse_penalty,
                         prior ? prior->parameters : nullptr, model->parameters);
    return TAKE(model);
}

static LearnerModel *train_model(const LearnerTrainingRequest *request, TrainingReport *,
                                 Error *error) {
    Matrix embedding;
    if (!feature_provider_get_embedding(request->provider, &embedding, error)) {
        return nullptr;
    }
    return linear_learner_fit(request, embedding, nullptr);
}

double linear_learner_get_dropout_rate(const LearnerConfig *config) {
    const LinearOptions *options = config->options;
    return options->dropout_rate;
}

const Learner LINEAR_LEARNER = {
    .name = "linear",
    .summary = "softmax regression on the embedding, solved to convergence",
    .options = LINEAR_OPTIONS,
    .options_bytes = sizeof(LinearOptions),
    .required_inputs = INPUT_EMBEDDING,
    .is_linear_probe = true,
    .train = train_model,
    .destroy_model = head_model_destroy,
    .get_head = head_model_get_head,
    .extract_features = embedding_head_extract_features,
    .get_dropout_rate = linear_learner_get_dropout_rate,
    .save = embedding_head_save,
    .load_features = embedding_head_load_features,
};
