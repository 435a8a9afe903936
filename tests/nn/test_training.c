// The training loop, its checkpoints, the optimizers and the objectives' registry.
#include "nn/objectives/classifier.h"
#include "nn/objectives/registry.h"
#include "nn/train/adam.h"
#include "nn/train/lars.h"
#include "nn/train/sgd.h"
#include "nn/train/training_loop.h"
#include "tests/support/support.h"

static constexpr int IMAGE_SIZE = 16;
static constexpr int CHANNEL_COUNT = 3;
static constexpr int CLASS_COUNT = 3;
static constexpr int BATCH_SIZE = 6;
static constexpr int EPOCH_COUNT = 3;
static constexpr int STEPS_PER_EPOCH = 2;
static constexpr int STEP_COUNT = EPOCH_COUNT * STEPS_PER_EPOCH;
static constexpr int EXAMPLE_COUNT = STEPS_PER_EPOCH * BATCH_SIZE;

// Random images, which fail after a number of batches.
typedef struct {
    int *remaining_batch_count;
} RandomImages;

static bool fill_random_images(const void *context, const int *ids, int image_count,
                               const Rng *streams, float *images, Error *fill_error) {
    constexpr int IMAGE_VALUE_COUNT = IMAGE_SIZE * IMAGE_SIZE * CHANNEL_COUNT;
    const RandomImages *source = context;
    if (*source->remaining_batch_count == 0) {
        return error_set_system(fill_error, "no batches remain");
    }
    *source->remaining_batch_count -= 1;
    for (size_t i = 0; i < (size_t)image_count; i++) {
        Rng rng = rng_derive_by_index(streams[i], ids[i]);
        rng_fill_normal(&rng, images + i * IMAGE_VALUE_COUNT, IMAGE_VALUE_COUNT, 1);
    }
    return true;
}

static ResNetShape get_shape(void) {
    return (ResNetShape){
        .spec = &RESNET_18,
        .stem = STEM_POOLED,
        .image_size = IMAGE_SIZE,
        .channel_count = CHANNEL_COUNT,
        .batch_size = BATCH_SIZE,
        .kernels = kernels_get_for_isa(cpu_get_isa(), PRECISION_F32),
    };
}

typedef struct {
    const Objective *objective;
    bool uses_adam;
    double learning_rate;
    const char *checkpoint_path;
    // Only for a pretraining, which uses its own optimizer.
    const PretrainingMethod *method;
    const char *settings;
    bool loads_two_views;
} TrainingSetup;

static Optimizer *create_optimizer(const TrainingSetup *setup, const Json *settings,
                                   Backbone *backbone) {
    if (setup->method) {
        return setup->method->create_optimizer(settings, backbone);
    }
    if (setup->uses_adam) {
        return adam_create_optimizer(&backbone->parameters,
                                     (AdamConfig){.beta1 = 0.9, .beta2 = 0.999});
    }
    SgdConfig config = {.momentum = 0.9, .weight_decay = 3e-4, .use_nesterov = true};
    return sgd_create_optimizer(backbone->shape.kernels, &backbone->parameters, config);
}

// Trains a new model, and fails if that takes more than `max_step_count` steps.
static bool train_model(const TrainingSetup *setup, int max_step_count, Hash *parameter_hash) {
    static constexpr int IDS[EXAMPLE_COUNT] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    static constexpr int LABELS[EXAMPLE_COUNT] = {0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2};
    const Objective *objective = setup->objective;
    Json *options = setup->settings ? track_json(json_parse_trusted(setup->settings)) : nullptr;
    Json *settings = track_json(
        options_resolve(OPTION_TABLES(objective->options), options, objective->name, &error));
    ASSERT_SUCCESS(settings);
    void *model = objective->create(&(ObjectiveRequest){
        .shape = get_shape(), .settings = settings, .class_count = CLASS_COUNT});
    objective->initialize_parameters(model, rng_create(1));
    Backbone *backbone = objective->get_backbone(model);
    Optimizer *optimizer = create_optimizer(setup, settings, backbone);
    if (setup->method && setup->method->set_neighbors) {
        setup->method->set_neighbors(model, (NeighborTable){.ids = IDS, .neighbor_count = 1});
    }

    int batch_count = setup->loads_two_views ? 2 * max_step_count : max_step_count;
    RandomImages images = {.remaining_batch_count = &batch_count};
    TrainingRequest request = {
        .objective = objective,
        .model = model,
        .optimizer = optimizer,
        .examples = {.images = {.fill = fill_random_images, .context = &images},
                     .ids = IDS,
                     .labels = LABELS,
                     .example_count = EXAMPLE_COUNT},
        .config = {.epoch_count = EPOCH_COUNT,
                   .batch_size = BATCH_SIZE,
                   .initial_learning_rate = setup->learning_rate},
        .rng = rng_create(2),
        .checkpoint_path = setup->checkpoint_path,
    };
    TrainingReport report;
    bool is_complete = training_run(&request, &report, &error);
    *parameter_hash = hash_bytes((Hash){}, backbone->parameters.values,
                                 backbone->parameters.value_count * sizeof(float));
    optimizer_destroy(optimizer);
    objective->destroy(model);
    return is_complete;
}

// Interrupts the last epoch, and then allows only that epoch's steps.
static void expect_identical_resumption(TrainingSetup setup) {
    Hash expected;
    Hash actual;
    ASSERT_SUCCESS(train_model(&setup, STEP_COUNT, &expected));
    setup.checkpoint_path = "checkpoint";
    assert_false(train_model(&setup, STEP_COUNT - 1, &actual));
    ASSERT_SUCCESS(train_model(&setup, STEPS_PER_EPOCH, &actual));
    assert_true(hash_equals(expected, actual));
}

TEST(training_with_sgd_resumes_identically) {
    expect_identical_resumption(
        (TrainingSetup){.objective = &CLASSIFIER_OBJECTIVE, .learning_rate = 0.01});
}

TEST(training_with_adam_resumes_identically) {
    expect_identical_resumption((TrainingSetup){
        .objective = &CLASSIFIER_OBJECTIVE, .uses_adam = true, .learning_rate = 1e-3});
}

// Gives the classifier state outside its parameters: its dropout rate rises with every step.
static bool run_stateful_step(void *model, const TrainingBatch *batch, double *loss,
                              Error *step_error) {
    Classifier *classifier = model;
    classifier->dropout += 0.01F;
    return CLASSIFIER_OBJECTIVE.run_step(model, batch, loss, step_error);
}

static StateBuffer get_dropout_state(void *model) {
    Classifier *classifier = model;
    return (StateBuffer){.data = &classifier->dropout, .size_bytes = sizeof classifier->dropout};
}

TEST(training_with_objective_state_resumes_identically) {
    Objective objective = CLASSIFIER_OBJECTIVE;
    objective.run_step = run_stateful_step;
    objective.get_state = get_dropout_state;
    expect_identical_resumption((TrainingSetup){.objective = &objective, .learning_rate = 0.01});
}

static TrainingSetup create_pretraining_setup(const char *method_name, const char *settings) {
    const PretrainingMethod *method = pretraining_find_method(method_name);
    return (TrainingSetup){.objective = &method->objective,
                           .learning_rate = 0.01,
                           .method = method,
                           .settings = settings,
                           .loads_two_views = true};
}

TEST(moco_resumes_identically_with_its_queue_and_key_encoder) {
    expect_identical_resumption(
        create_pretraining_setup("moco", "{\"temperature\": 0.2, \"hidden\": 32, \"queue\": 20, "
                                         "\"momentum\": 0.5, \"final_momentum\": 0.9}"));
}

TEST(swav_resumes_identically_with_its_queue_and_prototypes) {
    expect_identical_resumption(
        create_pretraining_setup("swav", "{\"temperature\": 0.1, \"hidden\": 32, \"queue\": 10, "
                                         "\"prototypes\": 5, \"epsilon\": 0.05}"));
}

// Without the entropy term, the optimum puts all images into one cluster.
TEST(training_with_collapsed_outputs_fails) {
    TrainingSetup setup =
        create_pretraining_setup("scan", "{\"clusters\": 3, \"entropy_weight\": 0}");
    Hash parameter_hash;
    assert_false(train_model(&setup, STEP_COUNT, &parameter_hash));
    EXPECT_CONTAINS(error.message, "collapsed");
}

TEST(training_with_damaged_checkpoint_restarts) {
    TrainingSetup setup = {.objective = &CLASSIFIER_OBJECTIVE, .learning_rate = 0.01};
    Hash expected;
    Hash actual;
    ASSERT_SUCCESS(train_model(&setup, STEP_COUNT, &expected));
    setup.checkpoint_path = "checkpoint";
    write_text(setup.checkpoint_path, "damaged");
    ASSERT_SUCCESS(train_model(&setup, STEP_COUNT, &actual));
    assert_true(hash_equals(expected, actual));
}

TEST(training_with_nonfinite_loss_fails) {
    TrainingSetup setup = {.objective = &CLASSIFIER_OBJECTIVE, .learning_rate = 1e30};
    Hash parameter_hash;
    assert_false(train_model(&setup, STEP_COUNT, &parameter_hash));
    EXPECT_CONTAINS(error.message, "diverged");
}

static bool is_always_canceled(void *) {
    return true;
}

TEST(training_after_cancellation_fails) {
    TrainingSetup setup = {.objective = &CLASSIFIER_OBJECTIVE, .learning_rate = 0.01};
    Hash parameter_hash;
    test_context.is_canceled = is_always_canceled;
    bool is_complete = train_model(&setup, STEP_COUNT, &parameter_hash);
    test_context.is_canceled = nullptr;
    assert_false(is_complete);
    assert_int_equal(error.code, ERROR_CANCELED);
}

TEST(learning_rate_during_warm_up_rises_linearly) {
    constexpr int WARM_UP_STEP_COUNT = 5;
    TrainingConfig config = {
        .epoch_count = 1, .initial_learning_rate = 0.4, .warm_up_fraction = 0.5};
    for (int step = 0; step < 2 * WARM_UP_STEP_COUNT; step++) {
        double expected = 0.4 * fmin((step + 0.5) / WARM_UP_STEP_COUNT, 1);
        EXPECT_NEAR(training_compute_learning_rate(&config, 0, step, 2 * WARM_UP_STEP_COUNT),
                    expected, 1e-12);
    }
}

TEST(lars_limits_the_step_of_a_weight_but_not_of_a_bias) {
    // The weight has norm 5, and its gradient 10 or 0.1.
    static constexpr float VALUES[] = {3, 4, 1};
    static constexpr float GRADIENTS[][3] = {{0, 10, 10}, {0, 0.1F, 10}};
    static constexpr double EXPECTED[][3] = {{3, 4 - 0.02 * 5, -4}, {3, 4 - 0.5 * 0.1, -4}};
    [[gnu::cleanup(parameters_deinit)]] Parameters parameters = {};
    linear_add(&parameters, "layer", 2, 1, 0);
    parameters_allocate(&parameters);
    for (int i = 0; i < COUNT_OF(GRADIENTS); i++) {
        memcpy(parameters.values, VALUES, sizeof VALUES);
        OWNED(Optimizer) *optimizer = lars_create_optimizer(
            get_shape().kernels, &parameters, (LarsConfig){.trust_coefficient = 0.02});
        GradientCallback callback = optimizer_begin_step(optimizer, 0.5);
        callback.on_gradient(callback.context, 0, GRADIENTS[i], COUNT_OF(VALUES));
        for (int j = 0; j < COUNT_OF(VALUES); j++) {
            EXPECT_NEAR(parameters.values[j], EXPECTED[i][j], 1e-6);
        }
    }
}

TEST(registered_methods_have_valid_recipes) {
    assert_null(pretraining_find_method("unknown"));
    for (int i = 0; i < pretraining_get_method_count(); i++) {
        const PretrainingMethod *method = pretraining_get_method(i);
        const Objective *objective = &method->objective;
        assert_ptr_equal(pretraining_find_method(objective->name), method);
        assert_int_equal(options_find_choice(PRETRAINING_METHOD_CHOICES, objective->name), i);
        for (int recipe = 0; recipe < RECIPE_COUNT; recipe++) {
            Json *settings = track_json(json_parse_trusted(method->recipes[recipe]));
            assert_non_null(settings);
            ASSERT_SUCCESS(track_json(options_resolve(OPTION_TABLES(objective->options), settings,
                                                      objective->name, &error)));
            assert_true(method->get_training_config(settings).initial_learning_rate > 0);
        }
    }
}

RUN_CASES(CASE(training_with_sgd_resumes_identically), CASE(training_with_adam_resumes_identically),
          CASE(training_with_objective_state_resumes_identically),
          CASE(training_with_damaged_checkpoint_restarts), CASE(training_with_nonfinite_loss_fails),
          CASE(moco_resumes_identically_with_its_queue_and_key_encoder),
          CASE(swav_resumes_identically_with_its_queue_and_prototypes),
          CASE(training_with_collapsed_outputs_fails), CASE(training_after_cancellation_fails),
          CASE(learning_rate_during_warm_up_rises_linearly),
          CASE(lars_limits_the_step_of_a_weight_but_not_of_a_bias),
          CASE(registered_methods_have_valid_recipes))
