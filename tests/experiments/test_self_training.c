// The self-training learner, its parts, and `auto`'s teaching, which uses it.
#include "al/algorithms/discriminant.h"
#include "al/strategies/registry.h"
#include "core/base/sort.h"
#include "experiments/learners/registry.h"
#include "experiments/selection/dataset_pool.h"
#include "nn/objectives/probe.h"
#include "tests/support/matrix_fixtures.h"

constexpr int CLASS_COUNT = 5;
constexpr int POOL_COUNT = 1000;

// Row i has the class i % CLASS_COUNT. The rows after the pool are the test set.
typedef struct {
    Matrix points;
    LearnerConfig config;
    Trainer trainer;
    FeatureProvider *provider;
    LearnerState *state;
} Fixture;

static void fixture_deinit(Fixture *fixture) {
    learner_state_destroy(fixture->state);
    feature_provider_destroy(fixture->provider);
    learner_config_deinit(&fixture->config);
}

static void train_on_rows(Fixture *fixture, const int *row_indices, int row_count) {
    int *labels = ALLOCATE(int, row_count);
    for (int i = 0; i < row_count; i++) {
        labels[i] = row_indices[i] % CLASS_COUNT;
    }
    learner_state_destroy(fixture->state);
    LabeledExamples examples = {
        .row_indices = row_indices, .labels = labels, .example_count = row_count};
    fixture->state = learner_state_create(&fixture->trainer, fixture->provider, examples, &error);
    ASSERT_SUCCESS(fixture->state);
    ASSERT_SUCCESS(learner_state_train(fixture->state, &error));
}

// Trains on the first `labeled_count` rows.
static void fixture_init(Fixture *fixture, const char *model, Matrix points, int labeled_count) {
    *fixture = (Fixture){.points = points};
    ASSERT_SUCCESS(learner_config_init(&fixture->config, track_json(json_create_string(model)),
                                       LEARNER_DEFAULT_NETWORK, false, &error));
    fixture->trainer = (Trainer){.config = &fixture->config};
    fixture->provider = feature_provider_create_for_array((ArrayProviderRequest){
        .features = matrix_slice_rows(points, 0, POOL_COUNT),
        .row_count = POOL_COUNT,
        .class_count = CLASS_COUNT,
        .seed = 1,
    });
    train_on_rows(fixture, allocation_list_add(&scratch, create_index_range(labeled_count)),
                  labeled_count);
}

static Matrix create_points(int dimension, float stddev) {
    Rng rng = rng_create(1);
    return create_clustered_rows(&rng, 2 * POOL_COUNT, dimension, CLASS_COUNT, stddev);
}

static const float *compute_test_logits(const Fixture *fixture) {
    float *logits = ALLOCATE(float, (size_t)POOL_COUNT *CLASS_COUNT);
    learner_state_compute_logits(
        fixture->state, matrix_slice_rows(fixture->points, POOL_COUNT, POOL_COUNT), logits);
    return logits;
}

static int count_test_errors(const Fixture *fixture) {
    const float *logits = compute_test_logits(fixture);
    int error_count = 0;
    for (int i = 0; i < POOL_COUNT; i++) {
        error_count +=
            vector_argmax(logits + (size_t)i * CLASS_COUNT, CLASS_COUNT) != i % CLASS_COUNT;
    }
    return error_count;
}

static void expect_errors_to_halve(Matrix points) {
    [[gnu::cleanup(fixture_deinit)]] Fixture linear;
    fixture_init(&linear, "linear", points, 2 * CLASS_COUNT);
    [[gnu::cleanup(fixture_deinit)]] Fixture self_trained;
    fixture_init(&self_trained, "self-training", points, 2 * CLASS_COUNT);
    EXPECT(2 * count_test_errors(&self_trained) < count_test_errors(&linear),
           "%d errors, and %d with the linear learner", count_test_errors(&self_trained),
           count_test_errors(&linear));
}

TEST(self_training_with_few_labels_halves_the_errors_on_new_rows) {
    expect_errors_to_halve(create_points(64, 1.8F));
}

TEST(self_training_on_hashed_features_halves_the_errors) {
    expect_errors_to_halve(create_points(1300, 4));
}

TEST(self_training_without_unlabeled_rows_equals_the_linear_learner) {
    Matrix points = create_points(16, 1);
    [[gnu::cleanup(fixture_deinit)]] Fixture linear;
    fixture_init(&linear, "linear", points, POOL_COUNT);
    [[gnu::cleanup(fixture_deinit)]] Fixture self_trained;
    fixture_init(&self_trained, "self-training", points, POOL_COUNT);
    assert_memory_equal(compute_test_logits(&self_trained), compute_test_logits(&linear),
                        sizeof(float) * POOL_COUNT * CLASS_COUNT);
}

TEST(self_training_gives_a_class_without_labels_no_probability) {
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, "self-training", create_points(16, 1), CLASS_COUNT - 1);
    Matrix probabilities;
    ASSERT_SUCCESS(learner_state_get_pool_probabilities(fixture.state, &probabilities, &error));
    assert_int_equal(matrix_find_nonfinite_row(probabilities), -1);
    for (int i = 0; i < POOL_COUNT; i++) {
        assert_true(matrix_get_row(probabilities, i)[CLASS_COUNT - 1] == 0);
    }
}

TEST(self_training_on_separated_classes_keeps_some_uncertainty) {
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, "self-training", create_points(64, 0.1F), CLASS_COUNT);
    Matrix probabilities;
    ASSERT_SUCCESS(learner_state_get_pool_probabilities(fixture.state, &probabilities, &error));
    for (int i = 0; i < POOL_COUNT; i++) {
        float probability = matrix_get_row(probabilities, i)[i % CLASS_COUNT];
        EXPECT(probability > 0.9F && probability < 0.9999F, "row %d has %g", i, probability);
    }
}

static double compute_logit(const float *head, int dimension, const float *row, int label) {
    double logit = head[CLASS_COUNT * dimension + label];
    for (int j = 0; j < dimension; j++) {
        logit += (double)head[label * dimension + j] * row[j];
    }
    return logit;
}

// At the minimum, weights - prior = c * sum of (onehot - p) (x - mean x).
TEST(probe_with_prior_is_stationary) {
    constexpr int dimension = 6;
    constexpr int row_count = 40;
    constexpr double inverse_penalty = 3;
    Matrix points = matrix_slice_rows(create_points(dimension, 1), 0, row_count);
    int labels[row_count];
    for (int i = 0; i < row_count; i++) {
        labels[i] = i % CLASS_COUNT;
    }
    float prior[CLASS_COUNT * (dimension + 1)];
    float head[COUNT_OF(prior)];
    Rng rng = rng_create(2);
    rng_fill_normal(&rng, prior, COUNT_OF(prior), 1);
    probe_fit_with_prior(points, labels, CLASS_COUNT, inverse_penalty, prior, head);

    AUTO_FREE float *mean = matrix_compute_column_means(points);
    for (int label = 0; label < CLASS_COUNT; label++) {
        double expected[dimension + 1] = {};
        for (int i = 0; i < row_count; i++) {
            const float *row = matrix_get_row(points, i);
            double sum = 0;
            for (int other = 0; other < CLASS_COUNT; other++) {
                sum += exp(compute_logit(head, dimension, row, other));
            }
            double residual =
                (labels[i] == label) - exp(compute_logit(head, dimension, row, label)) / sum;
            for (int j = 0; j <= dimension; j++) {
                expected[j] += inverse_penalty * residual * (j < dimension ? row[j] - mean[j] : 1);
            }
        }
        for (int j = 0; j < dimension; j++) {
            assert_float_equal(head[label * dimension + j] - prior[label * dimension + j],
                               expected[j], 2e-3);
        }
        assert_float_equal(compute_logit(head, dimension, mean, label) -
                               compute_logit(prior, dimension, mean, label),
                           expected[dimension], 2e-3);
    }
}

// The difference of two classes' weights solves covariance * w = the difference of their means, and
// the midpoint of those means is on the boundary.
TEST(discriminant_solves_its_normal_equations) {
    constexpr int dimension = 6;
    constexpr int row_count = 50;
    constexpr double shrinkage = 0.4;
    Matrix points = matrix_slice_rows(create_points(dimension, 1), 0, row_count);
    Rng rng = rng_create(3);
    Matrix memberships = create_random_probabilities(&rng, row_count, CLASS_COUNT);
    float head[CLASS_COUNT * (dimension + 1)];
    discriminant_fit(row_set_from_matrix(points), memberships, shrinkage, head);

    AUTO_FREE float *class_fractions = matrix_compute_column_means(memberships);
    double means[CLASS_COUNT][dimension] = {};
    for (int i = 0; i < row_count * CLASS_COUNT; i++) {
        for (int j = 0; j < dimension; j++) {
            means[i % CLASS_COUNT][j] += memberships.data[i] *
                                         matrix_get_row(points, i / CLASS_COUNT)[j] /
                                         (class_fractions[i % CLASS_COUNT] * row_count);
        }
    }
    double products[dimension] = {}; // covariance * w
    double trace = 0;
    for (int i = 0; i < row_count * CLASS_COUNT; i++) {
        const float *row = matrix_get_row(points, i / CLASS_COUNT);
        const double *mean = means[i % CLASS_COUNT];
        double weight = memberships.data[i] / row_count;
        for (int j = 0; j < dimension; j++) {
            trace += weight * pow(row[j] - mean[j], 2);
            for (int k = 0; k < dimension; k++) {
                products[j] += weight * (row[j] - mean[j]) * (row[k] - mean[k]) *
                               (head[k] - head[dimension + k]);
            }
        }
    }
    float midpoint[dimension];
    for (int j = 0; j < dimension; j++) {
        double ridge_term = shrinkage * trace / dimension * (head[j] - head[dimension + j]);
        assert_float_equal(products[j] + ridge_term, means[0][j] - means[1][j], 1e-4);
        midpoint[j] = (float)((means[0][j] + means[1][j]) / 2);
    }
    assert_float_equal(compute_logit(head, dimension, midpoint, 0),
                       compute_logit(head, dimension, midpoint, 1), 1e-4);
}

static Selection *select_with_auto(const Fixture *fixture, int budget) {
    OWNED(StrategyConfig) *strategy =
        strategy_config_create(track_json(json_create_string("auto")), &error);
    RoundRequest request = {.strategy = strategy, .round_number = 1, .budget = budget};
    Selection *selection =
        select_round_batch(dataset_pool_get_view(fixture->state), &request, &error);
    ASSERT_SUCCESS(selection);
    return selection;
}

static int count_taught_rows(const char *model, int labeled_count, int budget) {
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, model, create_points(16, 1), labeled_count);
    OWNED(Selection) *selection = select_with_auto(&fixture, budget);
    return json_get_int(selection->diagnostics.values, "taught");
}

TEST(auto_teaches_only_a_linear_learner_with_three_labels_for_each_class) {
    assert_int_equal(count_taught_rows("linear", 3 * CLASS_COUNT - 1, 4), 0);
    assert_int_equal(count_taught_rows("linear", 3 * CLASS_COUNT, 4), 2);
    assert_int_equal(count_taught_rows("linear", 20, 100), 5);
    assert_int_equal(count_taught_rows("self-training", 20, 4), 0);
}

TEST(auto_teaches_the_class_that_has_too_few_labels) {
    constexpr int labeled_count = 1 + 8 * (CLASS_COUNT - 1);
    constexpr int budget = 4;
    int row_indices[labeled_count + budget] = {}; // only the first is of class 0
    for (int i = 1; i < labeled_count; i++) {
        row_indices[i] = i + (i - 1) / (CLASS_COUNT - 1);
    }
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, "linear", create_points(64, 1.8F), CLASS_COUNT);
    train_on_rows(&fixture, row_indices, labeled_count);
    int initial_error_count = count_test_errors(&fixture);
    OWNED(Selection) *selection = select_with_auto(&fixture, budget);
    assert_int_equal(selection->indices[0] % CLASS_COUNT, 0);
    for (int i = 0; i < budget / 2; i++) {
        row_indices[labeled_count + i] = selection->indices[i];
    }
    train_on_rows(&fixture, row_indices, labeled_count + budget / 2);
    EXPECT(2 * count_test_errors(&fixture) < initial_error_count, "%d errors, and %d before",
           count_test_errors(&fixture), initial_error_count);
}

RUN_CASES(CASE(self_training_with_few_labels_halves_the_errors_on_new_rows),
          CASE(self_training_on_hashed_features_halves_the_errors),
          CASE(self_training_without_unlabeled_rows_equals_the_linear_learner),
          CASE(self_training_gives_a_class_without_labels_no_probability),
          CASE(self_training_on_separated_classes_keeps_some_uncertainty),
          CASE(probe_with_prior_is_stationary), CASE(discriminant_solves_its_normal_equations),
          CASE(auto_teaches_only_a_linear_learner_with_three_labels_for_each_class),
          CASE(auto_teaches_the_class_that_has_too_few_labels))
