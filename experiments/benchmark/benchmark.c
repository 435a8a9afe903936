#include "experiments/benchmark/benchmark.h"

#include <math.h>

#include "core/base/context.h"
#include "core/base/progress.h"
#include "core/base/sort.h"
#include "nn/models/vit.h"
#include "nn/objectives/classifier.h"
#include "nn/objectives/clustergan.h"
#include "nn/train/sgd.h"

constexpr int MIN_STEP_COUNT = 2;
constexpr int MAX_STEP_COUNT = 200;
constexpr int CLASS_COUNT = 10;
constexpr float DROPOUT_RATE = 0.5F;
constexpr double LEARNING_RATE = 0.001;
// Of a network's measurement time; inference takes the remainder.
constexpr double TRAINING_TIME_FRACTION = 0.75;

double benchmark_measure_peak_flops(const Kernels *kernels) {
    constexpr int ATTEMPT_COUNT = 8;
    constexpr int ITERATION_COUNT = 4'000'000;
    double peak_flops = 0;
    for (int attempt = 0; attempt < ATTEMPT_COUNT; attempt++) {
        double operation_count = 0;
        double start_seconds = clock_get_seconds();
#pragma omp parallel reduction(+ : operation_count)
        operation_count += kernels->run_peak_loop(ITERATION_COUNT);
        peak_flops = fmax(peak_flops, operation_count / (clock_get_seconds() - start_seconds));
    }
    return peak_flops;
}

// A classifier with one fixed batch.
typedef struct {
    AllocationList allocations;
    Classifier *classifier;
    Optimizer *optimizer;
    const BatchLoader *loader;
    int batch_size;
    int *image_ids;
    int *labels;
    Rng *streams;
    double batch_loading_seconds; // summed over the training steps
} BenchmarkState;

static BenchmarkState benchmark_state_init(ResNetShape shape, const BatchLoader *loader) {
    BenchmarkState state = {
        .classifier = classifier_create(shape, CLASS_COUNT, DROPOUT_RATE),
        .loader = loader,
        .batch_size = shape.batch_size,
    };
    Parameters *parameters = &state.classifier->backbone.parameters;
    parameters_initialize_values(parameters, rng_create(1));
    SgdConfig config = {.momentum = 0.9, .weight_decay = 3e-4, .use_nesterov = true};
    state.optimizer = sgd_create_optimizer(shape.kernels, parameters, config);
    state.image_ids = ALLOCATION_LIST_NEW(&state.allocations, int, shape.batch_size);
    state.labels = ALLOCATION_LIST_NEW(&state.allocations, int, shape.batch_size);
    state.streams = ALLOCATION_LIST_NEW(&state.allocations, Rng, shape.batch_size);
    for (int i = 0; i < shape.batch_size; i++) {
        state.image_ids[i] = i % loader->images->image_count;
        state.labels[i] = i % CLASS_COUNT;
        state.streams[i] = rng_create(i);
    }
    return state;
}

static void benchmark_state_deinit(BenchmarkState *state) {
    optimizer_destroy(state->optimizer);
    classifier_destroy(state->classifier);
    allocation_list_deinit(&state->allocations);
}

static bool run_training_step(void *context, Error *error) {
    BenchmarkState *state = context;
    double start_seconds = clock_get_seconds();
    if (!batch_loader_fill(state->loader, state->image_ids, state->batch_size, state->streams,
                           state->classifier->backbone.images, error)) {
        return false;
    }
    state->batch_loading_seconds += clock_get_seconds() - start_seconds;
    classifier_forward(state->classifier, state->batch_size, state->streams);
    classifier_backward(state->classifier, state->batch_size, state->labels,
                        optimizer_begin_step(state->optimizer, LEARNING_RATE));
    return true;
}

static bool run_inference_step(void *context, Error *error) {
    const BenchmarkState *state = context;
    Backbone *backbone = &state->classifier->backbone;
    if (!batch_loader_fill(state->loader, state->image_ids, state->batch_size, nullptr,
                           backbone->images, error)) {
        return false;
    }
    resnet_infer(backbone->resnet, backbone->images, state->batch_size, backbone->features);
    return true;
}

typedef struct {
    int step_count;
    double median_seconds;
    double mean_seconds;
} StepTiming;

static bool time_steps(void *state, bool (*run_step)(void *, Error *), double seconds,
                       StepTiming *timing, Error *error) {
    double step_seconds[MAX_STEP_COUNT];
    double total_seconds = 0;
    int step_count = 0;
    while (step_count < MIN_STEP_COUNT ||
           (step_count < MAX_STEP_COUNT && total_seconds < seconds)) {
        if (!context_check_not_canceled(error)) {
            return false;
        }
        double start_seconds = clock_get_seconds();
        if (!run_step(state, error)) {
            return false;
        }
        step_seconds[step_count] = clock_get_seconds() - start_seconds;
        total_seconds += step_seconds[step_count];
        step_count++;
    }
    sort_doubles(step_seconds, step_count);
    *timing = (StepTiming){
        .step_count = step_count,
        .median_seconds = step_seconds[(step_count - 1) / 2],
        .mean_seconds = total_seconds / step_count,
    };
    return true;
}

static LayerProfile *compute_mean_layer_profiles(const ResNet *resnet, int training_step_count,
                                                 int inference_step_count) {
    int layer_count = resnet_get_layer_count(resnet);
    LayerProfile *layers = NEW(LayerProfile, layer_count);
    for (int i = 0; i < layer_count; i++) {
        layers[i] = resnet_get_layer_profile(resnet, i);
        layers[i].forward_seconds /= training_step_count;
        layers[i].backward_seconds /= training_step_count;
        layers[i].update_seconds /= training_step_count;
        layers[i].inference_seconds /= inference_step_count;
    }
    return layers;
}

static size_t estimate_training_bytes(const Backbone *backbone) {
    // The weights, their velocity, and a copy in each of two trained models.
    constexpr size_t PARAMETER_COPY_COUNT = 4;
    return resnet_get_training_bytes(backbone->resnet) +
           PARAMETER_COPY_COUNT * backbone->parameters.value_count * sizeof(float);
}

bool benchmark_profile_network(ResNetShape shape, const BatchLoader *loader, double seconds,
                               NetworkProfile *profile, Error *error) {
    [[gnu::cleanup(benchmark_state_deinit)]] BenchmarkState state =
        benchmark_state_init(shape, loader);
    Backbone *backbone = &state.classifier->backbone;
    // The first step is not timed, since it incurs the page faults of all buffers.
    if (!run_training_step(&state, error)) {
        return false;
    }
    resnet_reset_profile(backbone->resnet);
    state.batch_loading_seconds = 0;

    double training_seconds = TRAINING_TIME_FRACTION * seconds;
    StepTiming training;
    StepTiming inference;
    if (!time_steps(&state, run_training_step, training_seconds, &training, error)) {
        return false;
    }
    resnet_pack_filters(backbone->resnet);
    if (!time_steps(&state, run_inference_step, seconds - training_seconds, &inference, error)) {
        return false;
    }
    profile->speed = (NetworkSpeed){
        .training_rate = shape.batch_size / training.median_seconds,
        .inference_rate = shape.batch_size / inference.median_seconds,
        .training_bytes = estimate_training_bytes(backbone),
        .step_seconds = training.mean_seconds,
        .batch_loading_seconds = state.batch_loading_seconds / training.step_count,
    };
    profile->layers =
        compute_mean_layer_profiles(backbone->resnet, training.step_count, inference.step_count);
    profile->layer_count = resnet_get_layer_count(backbone->resnet);
    return true;
}

void network_profile_deinit(NetworkProfile *profile) {
    free(profile->layers);
    *profile = (NetworkProfile){};
}

bool benchmark_measure_network(ResNetShape shape, const BatchLoader *loader, double seconds,
                               NetworkSpeed *speed, Error *error) {
    [[gnu::cleanup(network_profile_deinit)]] NetworkProfile profile = {};
    if (!benchmark_profile_network(shape, loader, seconds, &profile, error)) {
        return false;
    }
    *speed = profile.speed;
    return true;
}

typedef struct {
    const Objective *objective;
    void *model;
    Optimizer *optimizer;
    TrainingBatch batch;
} PretrainingState;

static void pretraining_state_deinit(const PretrainingState *state) {
    optimizer_destroy(state->optimizer);
    state->objective->destroy(state->model);
}

static bool run_pretraining_step(void *context, Error *error) {
    PretrainingState *state = context;
    state->batch.gradient_callback = optimizer_begin_step(state->optimizer, LEARNING_RATE);
    double loss;
    return state->objective->run_step(state->model, &state->batch, &loss, error);
}

bool benchmark_measure_pretraining(const PretrainingPlan *plan, double seconds,
                                   Throughput *throughput, Error *error) {
    const PretrainingMethod *method = plan->request.method;
    const Objective *objective = &method->objective;
    int batch_size = plan->options.batch_size;
    AUTO_FREE Rng *streams = NEW(Rng, batch_size);
    for (int i = 0; i < batch_size; i++) {
        streams[i] = rng_create(i);
    }
    BatchLoader loader = {.images = plan->request.images,
                          .preprocessing = pretraining_plan_get_preprocessing(plan)};
    [[gnu::cleanup(pretraining_state_deinit)]] PretrainingState state = {
        .objective = objective,
        .batch = {.images = {.fill = batch_loader_fill, .context = &loader},
                  .ids = plan->request.training_images.ids,
                  .streams = streams,
                  .example_count = batch_size},
    };
    ObjectiveRequest request = pretraining_plan_get_objective_request(plan);
    state.model = objective->create(&request);
    objective->initialize_parameters(state.model, rng_create(1));
    state.optimizer =
        method->create_optimizer(plan->settings, objective->get_backbone(state.model));
    if (method->set_neighbors) {
        method->set_neighbors(state.model,
                              (NeighborTable){.ids = state.batch.ids, .neighbor_count = 1});
    }
    // The first step is not timed, since it incurs the page faults of all buffers.
    StepTiming timing;
    if (!run_pretraining_step(&state, error) ||
        !time_steps(&state, run_pretraining_step, seconds, &timing, error)) {
        return false;
    }
    *throughput = (Throughput){.images_per_second = batch_size / timing.median_seconds,
                               .mac_count = objective->count_macs(&request)};
    return true;
}

static float *create_random_values(size_t value_count) {
    float *values = NEW(float, value_count);
    rng_fill_normal(&(Rng){.state = 1}, values, value_count, 0.3F);
    return values;
}

bool benchmark_measure_transformer(int image_size, NetworkPrecision precision, double seconds,
                                   Throughput *throughput, Error *error) {
    constexpr VitShape VIT_SMALL = {
        .dimension = 384,
        .depth = 12,
        .patch_size = 16,
        .hidden_dimension = 1536,
        .trained_grid_size = 14,
    };
    // The minimum work of each thread in one batch.
    constexpr double MIN_MAC_COUNT_PER_THREAD = 1e10;
    int input_size = MAX(image_size - image_size % VIT_SMALL.patch_size, VIT_SMALL.patch_size);
    double mac_count = vit_count_macs(VIT_SMALL, input_size);
    int batch_size = cpu_get_thread_count() * (int)ceil(MIN_MAC_COUNT_PER_THREAD / mac_count);
    AUTO_FREE float *pixels =
        create_random_values((size_t)batch_size * input_size * input_size * 3);
    AUTO_FREE float *rows = NEW(float, (size_t)batch_size *VIT_SMALL.dimension);
    OWNED(Vit) *vit =
        vit_load(nullptr, VIT_SMALL, input_size, vit_select_arithmetic(precision), error);
    if (!vit) {
        return false;
    }
    double start_seconds = clock_get_seconds();
    int image_count = 0;
    do {
        if (!context_check_not_canceled(error)) {
            return false;
        }
        vit_embed(vit, pixels, batch_size, rows);
        image_count += batch_size;
    } while (clock_get_seconds() - start_seconds < seconds);
    *throughput = (Throughput){
        .images_per_second = image_count / (clock_get_seconds() - start_seconds),
        .mac_count = mac_count,
    };
    return true;
}

bool benchmark_measure_clustergan(double seconds, Throughput *throughput, Error *error) {
    constexpr int POINT_COUNT = 1000;
    constexpr int DIMENSION = 10;
    constexpr int CLUSTER_COUNT = 10;
    // An assumed rate, since the step count must be fixed in advance.
    constexpr int STEPS_PER_SECOND = 200;
    AUTO_FREE float *values = create_random_values((size_t)POINT_COUNT * DIMENSION);
    AUTO_FREE float *memberships = NEW(float, (size_t)POINT_COUNT *CLUSTER_COUNT);
    double fractions[CLUSTER_COUNT];
    for (int i = 0; i < CLUSTER_COUNT; i++) {
        fractions[i] = 1.0 / CLUSTER_COUNT;
    }
    Matrix points = {.data = values, .row_count = POINT_COUNT, .column_count = DIMENSION};
    int step_count = (int)(seconds * STEPS_PER_SECOND) + MIN_STEP_COUNT;
    ClusterGanConfig config = {.hidden_count = CLUSTERGAN_HIDDEN_COUNT,
                               .learning_rate = CLUSTERGAN_LEARNING_RATE,
                               .step_count = step_count};
    double start_seconds = clock_get_seconds();
    if (!clustergan_fit(points, CLUSTER_COUNT, (ClusterPrior){.fractions = fractions}, config,
                        rng_create(1), memberships, error)) {
        return false;
    }
    double steps_per_second = step_count / (clock_get_seconds() - start_seconds);
    *throughput = (Throughput){
        .images_per_second = steps_per_second * CLUSTERGAN_REAL_ROW_COUNT,
        .mac_count = clustergan_count_macs(DIMENSION, CLUSTER_COUNT, config.hidden_count) /
                     CLUSTERGAN_REAL_ROW_COUNT,
    };
    return true;
}
