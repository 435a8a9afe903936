// The learner interface and selection from arrays, called as a library.
#include "al/strategies/registry.h"
#include "core/base/sort.h"
#include "data/datasets/registry.h"
#include "experiments/embeddings/registry.h"
#include "experiments/learners/evaluation.h"
#include "experiments/learners/registry.h"
#include "experiments/selection/array_files.h"
#include "tests/support/dataset_fixtures.h"
#include "tests/support/matrix_fixtures.h"

constexpr int POOL_COUNT = 60;
constexpr int TEST_COUNT = 20;
static constexpr char RESNET_OPTIONS_JSON[] =
    "{\"model\": \"resnet18\", \"epochs\": 1, \"batch\": 10}";

typedef struct {
    Dataset *dataset;
    LearnerConfig learner;
    EmbeddingConfig embedding;
    DatasetContext context;
    Trainer trainer;
    FeatureProvider *provider;
} Fixture;

static Json *parse_json(const char *text) {
    return track_json(json_parse_trusted(text));
}

static void fixture_init(Fixture *fixture, const char *learner_json) {
    write_mnist_dataset(POOL_COUNT, TEST_COUNT);
    *fixture = (Fixture){.dataset = dataset_open(dataset_find_kind("mnist"), ".", &error)};
    ASSERT_SUCCESS(fixture->dataset);
    ASSERT_SUCCESS(learner_config_init(&fixture->learner, parse_json(learner_json),
                                       LEARNER_DEFAULT_NETWORK, false, &error));
    ASSERT_SUCCESS(
        embedding_config_init(&fixture->embedding, parse_json("\"pixels\""), nullptr, &error));
    int *image_ids = allocation_list_add(&scratch, create_index_range(POOL_COUNT + TEST_COUNT));
    Subset subset = {
        .pool_ids = image_ids,
        .test_ids = image_ids + POOL_COUNT,
        .pool_count = POOL_COUNT,
        .test_count = TEST_COUNT,
    };
    fixture->context = (DatasetContext){
        .images = &fixture->dataset->images,
        .embedding = &fixture->embedding,
        .precision = {.setting = PRECISION_SETTING_F32, .resolved = PRECISION_F32},
        .split = subset,
        .store = {.directory = FORMAT("store")},
    };
    fixture->trainer = (Trainer){.config = &fixture->learner, .dataset_context = &fixture->context};
    fixture->provider = feature_provider_create_for_images((ImageProviderRequest){
        .dataset_context = &fixture->context,
        .subset = subset,
        .class_count = fixture->dataset->class_count,
        .seed = 1,
    });
}

static void fixture_deinit(Fixture *fixture) {
    feature_provider_destroy(fixture->provider);
    trainer_clear(&fixture->trainer);
    dataset_context_clear(&fixture->context);
    embedding_config_deinit(&fixture->embedding);
    learner_config_deinit(&fixture->learner);
    dataset_close(fixture->dataset);
}

static LearnerState *label_first_rows(Fixture *fixture, int example_count) {
    LabeledExamples examples = {
        .row_indices = fixture->provider->subset.pool_ids,
        .labels = fixture->dataset->labels,
        .example_count = example_count,
    };
    LearnerState *state =
        learner_state_create(&fixture->trainer, fixture->provider, examples, &error);
    ASSERT_SUCCESS(state);
    return state;
}

static const float *predict_first_row(LearnerState *state) {
    float *probabilities = ALLOCATE(float, state->provider->class_count);
    ASSERT_SUCCESS(learner_state_predict(state, (int[]){0}, 1, probabilities, &error));
    return probabilities;
}

TEST(resnet_models_that_share_a_network_keep_their_own_parameters) {
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, RESNET_OPTIONS_JSON);
    size_t row_bytes = fixture.provider->class_count * sizeof(float);
    OWNED(LearnerState) *first = label_first_rows(&fixture, 10);
    OWNED(LearnerState) *second = label_first_rows(&fixture, 20);
    const float *first_expected = predict_first_row(first);
    const float *second_expected = predict_first_row(second);
    assert_memory_not_equal(first_expected, second_expected, row_bytes);
    assert_memory_equal(predict_first_row(first), first_expected, row_bytes);
    assert_memory_equal(predict_first_row(second), second_expected, row_bytes);
}

TEST(checkpoint_is_removed_only_by_the_explicit_call) {
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, RESNET_OPTIONS_JSON);
    OWNED(LearnerState) *state = label_first_rows(&fixture, 10);
    AUTO_FREE char *path = store_get_path(&fixture.context.store, "checkpoint", state->key);
    write_text(path, "");
    learner_state_destroy(label_first_rows(&fixture, 10));
    assert_true(file_exists(path));
    learner_state_remove_checkpoint(state);
    assert_false(file_exists(path));
}

TEST(evaluator_counts_only_the_labels_that_it_receives) {
    [[gnu::cleanup(fixture_deinit)]] Fixture fixture;
    fixture_init(&fixture, "\"linear\"");
    OWNED(LearnerState) *state = label_first_rows(&fixture, POOL_COUNT);
    int class_count = fixture.provider->class_count;
    int predicted_label = vector_argmax(predict_first_row(state), class_count);
    int labels[] = {predicted_label, NO_LABEL};
    GroundTruth truth = {.labels = labels, .test_ids = (int[]){0, 1}, .test_count = 2};
    double accuracy;
    ASSERT_SUCCESS(evaluation_compute_accuracy(state, truth, &accuracy, &error));
    EXPECT_NEAR(accuracy, 1, 0);

    labels[0] = (predicted_label + 1) % class_count;
    ASSERT_SUCCESS(evaluation_compute_accuracy(state, truth, &accuracy, &error));
    EXPECT_NEAR(accuracy, 0, 0);

    labels[0] = NO_LABEL;
    ASSERT_SUCCESS(evaluation_compute_accuracy(state, truth, &accuracy, &error));
    assert_true(isnan(accuracy));
}

TEST(selection_from_arrays_in_memory_equals_that_from_files) {
    constexpr int ROW_COUNT = 40;
    constexpr int LABELED_COUNT = 9;
    constexpr int CLASS_COUNT = 3;
    Rng rng = rng_create(1);
    Matrix embedding = create_clustered_rows(&rng, ROW_COUNT, 8, CLASS_COUNT, 0.5F);
    write_float_npy("E.npy", embedding, 0);
    write_label_npy("Y.npy", ROW_COUNT, LABELED_COUNT, CLASS_COUNT);
    int labels[ROW_COUNT];
    for (int row = 0; row < ROW_COUNT; row++) {
        labels[row] = row < LABELED_COUNT ? row % CLASS_COUNT : NO_LABEL;
    }
    Array embedding_array = {
        .data = embedding.data,
        .kind = NUMBER_FLOAT,
        .element_bytes = sizeof(float),
        .rank = 2,
        .shape = {ROW_COUNT, embedding.column_count},
    };
    Array label_array = {
        .data = labels,
        .kind = NUMBER_SIGNED,
        .element_bytes = sizeof(int),
        .rank = 1,
        .shape = {ROW_COUNT},
    };
    InputArrays arrays = {
        .embeddings = {.array = &embedding_array, .name = "embeddings"},
        .labels = {.array = &label_array, .name = "labels"},
    };
    OWNED(StrategyConfig) *strategy = strategy_config_create(parse_json("\"badge\""), &error);
    ArraySelectionConfig config = {.strategy = strategy, .budget = 5, .seed = 1};
    ArrayPaths paths = {.embeddings_path = "E.npy", .labels_path = "Y.npy"};
    OWNED(Selection) *expected = select_from_array_files(paths, &config, &error);
    ASSERT_SUCCESS(expected);
    OWNED(Selection) *actual = select_from_arrays(&arrays, &config, &error);
    ASSERT_SUCCESS(actual);
    assert_int_equal(actual->index_count, config.budget);
    assert_memory_equal(actual->indices, expected->indices, config.budget * sizeof(int));
}

RUN_CASES(CASE(resnet_models_that_share_a_network_keep_their_own_parameters),
          CASE(checkpoint_is_removed_only_by_the_explicit_call),
          CASE(evaluator_counts_only_the_labels_that_it_receives),
          CASE(selection_from_arrays_in_memory_equals_that_from_files))
