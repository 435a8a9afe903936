// A linear head on the embedding that also learns from the unlabeled rows:
//
// 1. Softmax regression on the neighbor-smoothed embedding gives each row a soft pseudo-label.
// 2. Discriminant analysis on those gives a linear classifier of the plain embedding.
// 3. Softmax regression on the labels is penalized towards that classifier, not towards zero. So
//    it tends to the linear learner as the labels grow, and prediction needs no pool.
#include <float.h>

#include "al/algorithms/discriminant.h"
#include "al/algorithms/feature_hashing.h"
#include "core/base/sort.h"
#include "experiments/learners/embedding_head.h"
#include "experiments/learners/linear.h"
#include "nn/models/linear.h"
#include "nn/objectives/probe.h"

// A larger pool contributes a random sample of its unlabeled rows.
constexpr int MAX_UNLABELED_COUNT = 20'000;
constexpr double MIN_SHRINKAGE = 0.3;
// The Gaussian model is overconfident, so the prior is this multiple of its logits.
constexpr double PRIOR_SCALE = 0.3;
// The multiple is lower if the median gap between a row's two highest logits would exceed this.
// Well-separated classes would otherwise leave no uncertainty, even on the rows of an unseen class.
constexpr double MAX_MEDIAN_LOGIT_GAP = 7;
constexpr int LOGIT_GAP_SAMPLE_SIZE = 1000;

// The labeled rows, and then the sample of unlabeled ones.
static RowSet sample_rows(const LearnerTrainingRequest *request, Matrix embedding,
                          AllocationList *allocations) {
    LabeledExamples examples = request->examples;
    int *row_indices = ALLOCATION_LIST_NEW(allocations, int, embedding.row_count);
    memcpy(row_indices, examples.row_indices, examples.example_count * sizeof(int));
    int *unlabeled_indices = row_indices + examples.example_count;
    int unlabeled_count = 0;
    for (int row = 0; row < embedding.row_count; row++) {
        int position = row - unlabeled_count; // of the next labeled row
        if (position == examples.example_count || examples.row_indices[position] != row) {
            unlabeled_indices[unlabeled_count++] = row;
        }
    }
    if (unlabeled_count > MAX_UNLABELED_COUNT) {
        Rng rng = rng_derive_by_name(rng_create(request->provider->seed), "self-training");
        rng_sample(&rng, unlabeled_indices, unlabeled_count, MAX_UNLABELED_COUNT);
        unlabeled_count = MAX_UNLABELED_COUNT;
    }
    return (RowSet){.matrix = embedding,
                    .row_indices = row_indices,
                    .row_count = examples.example_count + unlabeled_count};
}

// A pseudo-label is (p / the class's mean p)^2, normalized. Without that balancing, a class with a
// central label would absorb its neighbors.
static void balance_and_sharpen(float *probabilities, int row_count, int class_count) {
    AUTO_FREE float *factors = matrix_compute_column_means(
        (Matrix){.data = probabilities, .row_count = row_count, .column_count = class_count});
    for (int label = 0; label < class_count; label++) {
        factors[label] = factors[label] > FLT_MIN ? 1 / factors[label] : 0;
    }
    for (size_t i = 0; i < (size_t)row_count; i++) {
        float *row = probabilities + i * class_count;
        float sum = 0;
        for (int label = 0; label < class_count; label++) {
            row[label] *= factors[label];
            row[label] *= row[label];
            sum += row[label];
        }
        for (int label = 0; label < class_count; label++) {
            row[label] /= sum;
        }
    }
}

// The caller frees the result, which has a row of probabilities for each of `rows`.
static float *compute_pseudo_labels(const LearnerTrainingRequest *request, RowSet rows) {
    FeatureProvider *provider = request->provider;
    const LinearOptions *options = request->trainer->config->options;
    LabeledExamples examples = request->examples;
    int class_count = provider->class_count;
    Matrix smoothed = pool_cache_get_smoothed_rows(&provider->cache, rows.matrix, false);
    AUTO_FREE float *values = matrix_gather_rows(smoothed, rows.row_indices, rows.row_count);
    Matrix labeled_features = {
        .data = values, .row_count = examples.example_count, .column_count = smoothed.column_count};
    AUTO_FREE HeadModel *teacher = head_model_create(smoothed.column_count, class_count);
    probe_fit(labeled_features, examples.labels, class_count, options->inverse_penalty,
              teacher->parameters);

    AUTO_FREE float *probabilities = NEW(float, (size_t)rows.row_count *class_count);
    Linear layer = {.input_count = smoothed.column_count, .output_count = class_count};
    linear_forward(layer, teacher->parameters, values, rows.row_count, probabilities);
    matrix_apply_softmax(probabilities, rows.row_count, class_count, 1);
    balance_and_sharpen(probabilities, rows.row_count, class_count);
    for (size_t i = 0; i < (size_t)examples.example_count; i++) {
        memset(probabilities + i * class_count, 0, class_count * sizeof(float));
        probabilities[i * class_count + examples.labels[i]] = 1;
    }
    return TAKE(probabilities);
}

// Over evenly spaced rows of the embedding.
static double compute_median_logit_gap(const HeadModel *model, Matrix embedding, int class_count) {
    int row_count = MIN(embedding.row_count, LOGIT_GAP_SAMPLE_SIZE);
    AUTO_FREE int *row_indices = NEW(int, row_count);
    for (int i = 0; i < row_count; i++) {
        row_indices[i] = (int)((int64_t)i * embedding.row_count / row_count);
    }
    AUTO_FREE float *features = matrix_gather_rows(embedding, row_indices, row_count);
    AUTO_FREE float *logits = NEW(float, (size_t)row_count *class_count);
    Linear layer = {.input_count = embedding.column_count, .output_count = class_count};
    linear_forward(layer, model->parameters, features, row_count, logits);
    AUTO_FREE double *gaps = NEW(double, row_count);
    for (size_t i = 0; i < (size_t)row_count; i++) {
        float *row = logits + i * class_count;
        int label = vector_argmax(row, class_count);
        gaps[i] = row[label];
        row[label] = -INFINITY;
        gaps[i] -= row[vector_argmax(row, class_count)];
    }
    sort_doubles(gaps, row_count);
    return gaps[row_count / 2];
}

// The caller frees the result.
static HeadModel *compute_prior(const LearnerTrainingRequest *request, Matrix embedding) {
    int class_count = request->provider->class_count;
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    RowSet rows = sample_rows(request, embedding, &allocations);
    AUTO_FREE float *pseudo_labels = compute_pseudo_labels(request, rows);
    Matrix memberships = {
        .data = pseudo_labels, .row_count = rows.row_count, .column_count = class_count};
    // Few rows for each dimension give a noisy covariance.
    double shrinkage =
        MIN_SHRINKAGE +
        (double)feature_hashing_get_dimension(embedding.column_count) / rows.row_count;
    AUTO_FREE HeadModel *prior = head_model_create(embedding.column_count, class_count);
    discriminant_fit(rows, memberships, shrinkage, prior->parameters);
    double gap = compute_median_logit_gap(prior, embedding, class_count);
    double scale = PRIOR_SCALE / MAX(1, PRIOR_SCALE * gap / MAX_MEDIAN_LOGIT_GAP);
    double unlabeled_fraction = 1 - (double)request->examples.example_count / rows.row_count;
    for (size_t i = 0; i < (size_t)class_count * (embedding.column_count + 1); i++) {
        prior->parameters[i] *= (float)(scale * unlabeled_fraction);
    }
    return TAKE(prior);
}

static LearnerModel *train_model(const LearnerTrainingRequest *request, TrainingReport *,
                                 Error *error) {
    Matrix embedding;
    if (!feature_provider_get_embedding(request->provider, &embedding, error)) {
        return nullptr;
    }
    LabeledExamples examples = request->examples;
    bool can_use_pool = examples.example_count < embedding.row_count &&
                        labels_have_two_classes(examples.labels, examples.example_count);
    AUTO_FREE HeadModel *prior = can_use_pool ? compute_prior(request, embedding) : nullptr;
    return linear_learner_fit(request, embedding, prior);
}

const Learner SELF_TRAINING_LEARNER = {
    .name = "self-training",
    .summary = "softmax regression on the embedding that also learns from the unlabelled images",
    .options = LINEAR_OPTIONS,
    .options_bytes = sizeof(LinearOptions),
    .required_inputs = INPUT_EMBEDDING,
    .is_self_trained = true,
    .train = train_model,
    .destroy_model = head_model_destroy,
    .get_head = head_model_get_head,
    .extract_features = embedding_head_extract_features,
    .get_dropout_rate = linear_learner_get_dropout_rate,
    .save = embedding_head_save,
    .load_features = embedding_head_load_features,
};
