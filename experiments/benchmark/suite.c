#include "experiments/benchmark/suite.h"

#include <stdio.h>

#include "core/base/progress.h"
#include "data/datasets/registry.h"
#include "nn/objectives/registry.h"

constexpr int CHANNEL_COUNT = 3;
constexpr double FLOPS_PER_MAC = 2;
constexpr double MILLISECONDS_PER_SECOND = 1e3;

typedef struct Workload Workload;

struct [[gnu::designated_init]] Workload {
    // Appends its measurements to `result`. The request's sizes are not 0.
    bool (*measure)(const Workload *workload, const BenchmarkRequest *request,
                    BenchmarkResult *result, Error *error);
    StemKind stem;
    int default_image_size;
    int default_batch_size;
};

// The result is valid until the next call.
static BenchmarkMeasurement *append_measurement(BenchmarkResult *result, const char *name,
                                                Throughput throughput, double direct_mac_count) {
    GROW_ARRAY(result->measurements, result->measurement_count);
    BenchmarkMeasurement *measurement = &result->measurements[result->measurement_count];
    result->measurement_count++;
    double rate = throughput.images_per_second;
    *measurement = (BenchmarkMeasurement){
        .images_per_second = rate,
        .fraction_of_peak = FLOPS_PER_MAC * throughput.mac_count * rate / result->peak_flops,
        .effective_flops = FLOPS_PER_MAC * direct_mac_count * rate,
    };
    snprintf(measurement->name, sizeof measurement->name, "%s", name);
    return measurement;
}

static Dataset *create_random_dataset(int image_count, int image_size) {
    Dataset *dataset = dataset_create_empty(&DIRECTORY_KIND);
    dataset_append_images(dataset, image_count);
    dataset->images.train_count = image_count;
    dataset->images.channel_count = CHANNEL_COUNT;
    dataset->images.image_size = image_size;
    int image_bytes = CHANNEL_COUNT * image_size * image_size;
    Rng rng = rng_create(1);
    for (int id = 0; id < image_count; id++) {
        uint8_t *pixels = ALLOCATION_LIST_NEW(&dataset->allocations, uint8_t, image_bytes);
        for (int i = 0; i < image_bytes; i++) {
            pixels[i] = (uint8_t)rng_next_bits(&rng);
        }
        dataset->images.pixels[id] = pixels;
    }
    return dataset;
}

// Moves `profile` into the training measurement.
static void append_resnet_measurements(BenchmarkResult *result, const char *description,
                                       int batch_size, NetworkProfile profile) {
    double mac_count = 0;
    double direct_mac_count = 0;
    double between_layers_seconds =
        profile.speed.step_seconds - profile.speed.batch_loading_seconds;
    for (int i = 0; i < profile.layer_count; i++) {
        const LayerProfile *layer = &profile.layers[i];
        mac_count += layer->mac_count;
        direct_mac_count += layer->direct_mac_count;
        between_layers_seconds -=
            layer->forward_seconds + layer->backward_seconds + layer->update_seconds;
    }
    // Training makes three passes over each layer, except that the stem has no input gradient.
    double stem_mac_count = profile.layers[0].mac_count;
    Throughput training = {
        .images_per_second = profile.speed.training_rate,
        .mac_count = 3 * mac_count - stem_mac_count,
    };
    AUTO_FREE char *training_name = string_format("train, %s", description);
    BenchmarkMeasurement *measurement =
        append_measurement(result, training_name, training, 3 * direct_mac_count - stem_mac_count);
    measurement->profile = profile;
    measurement->batch_size = batch_size;
    measurement->between_layers_seconds = between_layers_seconds;

    Throughput inference = {
        .images_per_second = profile.speed.inference_rate,
        .mac_count = mac_count,
    };
    AUTO_FREE char *inference_name = string_format("infer, %s", description);
    append_measurement(result, inference_name, inference, direct_mac_count);
}

static const Kernels *get_kernels(const BenchmarkRequest *request) {
    return kernels_get_for_isa(cpu_get_isa(), precision_setting_resolve(request->precision));
}

// The pooled stem has the short recipe's head and queue, and the other stems have the paper's.
static Json *create_pretraining_options(const PretrainingMethod *method, ResNetShape shape) {
    constexpr int CLUSTER_COUNT = 10;
    Json *options = json_parse_trusted(
        method->recipes[shape.stem == STEM_POOLED ? RECIPE_SHORT : RECIPE_PAPER]);
    json_set(options, "stem", json_create_string(stem_get_name(shape.stem)));
    json_set(options, "size", json_create_number(shape.image_size));
    json_set(options, "batch", json_create_number(shape.batch_size));
    json_set(options, "clusters", json_create_number(CLUSTER_COUNT));
    json_set(options, "neighbors", json_create_number(1));
    json_set(options, "mirror", json_create_bool(true));
    return options;
}

static bool measure_pretraining(const BenchmarkRequest *request, ResNetShape shape,
                                const ImageSet *images, const char *description,
                                BenchmarkResult *result, Error *error) {
    const PretrainingMethod *method = pretraining_get_method(request->method_index.value);
    OWNED(Json) *options = create_pretraining_options(method, shape);
    AUTO_FREE int *ids = NEW(int, shape.batch_size);
    for (int id = 0; id < shape.batch_size; id++) {
        ids[id] = id;
    }
    PretrainingRequest plan_request = {
        .method = method,
        .options = options,
        .images = images,
        .training_images = {.ids = ids, .count = shape.batch_size},
        .precision = network_precision_resolve(request->precision, request->backend),
    };
    [[gnu::cleanup(pretraining_plan_deinit)]] PretrainingPlan plan = {};
    if (!pretraining_plan_init(&plan, &plan_request, error)) {
        return false;
    }
    plan.options.architecture = request->architecture;
    Throughput throughput;
    if (!benchmark_measure_pretraining(&plan, request->seconds, &throughput, error)) {
        return false;
    }
    AUTO_FREE char *name = string_format("%s, %s", method->objective.name, description);
    append_measurement(result, name, throughput, throughput.mac_count);
    return true;
}

static bool measure_resnet(const Workload *workload, const BenchmarkRequest *request,
                           BenchmarkResult *result, Error *error) {
    ResNetShape shape = {
        .spec = resnet_get_spec(request->architecture),
        .stem = workload->stem,
        .image_size = request->image_size,
        .channel_count = CHANNEL_COUNT,
        .batch_size = request->batch_size,
        .kernels = get_kernels(request),
        .backend = request->backend,
    };
    AUTO_FREE char *description = string_format(
        "%s stem, %d px, batch %d", stem_get_name(shape.stem), shape.image_size, shape.batch_size);
    log_info("timing the %s", description);
    OWNED(Dataset) *dataset = create_random_dataset(shape.batch_size, shape.image_size);
    if (request->method_index.is_set) {
        return measure_pretraining(request, shape, &dataset->images, description, result, error);
    }
    BatchLoader loader = {
        .images = &dataset->images,
        .preprocessing = preprocessing_get_default(&dataset->images, shape.image_size),
    };
    NetworkProfile profile;
    if (!benchmark_profile_network(shape, &loader, request->seconds, &profile, error)) {
        return false;
    }
    append_resnet_measurements(result, description, shape.batch_size, profile);
    return true;
}

static bool measure_transformer(const Workload *, const BenchmarkRequest *request,
                                BenchmarkResult *result, Error *error) {
    log_info("timing ViT-S/16");
    Throughput throughput;
    if (!benchmark_measure_transformer(
            request->image_size, network_precision_resolve(request->precision, request->backend),
            request->seconds, &throughput, error)) {
        return false;
    }
    AUTO_FREE char *name = string_format("embed, ViT-S/16, %d px", request->image_size);
    append_measurement(result, name, throughput, throughput.mac_count);
    return true;
}

static bool measure_clustergan(const Workload *, const BenchmarkRequest *request,
                               BenchmarkResult *result, Error *error) {
    log_info("timing ClusterGAN");
    Throughput throughput;
    if (!benchmark_measure_clustergan(request->seconds, &throughput, error)) {
        return false;
    }
    append_measurement(result, "train, ClusterGAN, batch 64", throughput, throughput.mac_count);
    return true;
}

static const Workload WORKLOADS[WORKLOAD_COUNT] = {
    [WORKLOAD_POOLED] = {.measure = measure_resnet,
                         .stem = STEM_POOLED,
                         .default_image_size = 32,
                         .default_batch_size = 100},
    [WORKLOAD_FULL] = {.measure = measure_resnet,
                       .stem = STEM_FULL,
                       .default_image_size = 32,
                       .default_batch_size = 100},
    [WORKLOAD_IMAGENET] = {.measure = measure_resnet,
                           .stem = STEM_IMAGENET,
                           .default_image_size = 224,
                           .default_batch_size = 50},
    [WORKLOAD_VIT] = {.measure = measure_transformer, .default_image_size = 224},
    [WORKLOAD_CLUSTERGAN] = {.measure = measure_clustergan},
};

static bool measure_workload(const Workload *workload, BenchmarkRequest request,
                             BenchmarkResult *result, Error *error) {
    if (request.image_size == 0) {
        request.image_size = workload->default_image_size;
    }
    if (request.batch_size == 0) {
        request.batch_size = workload->default_batch_size;
    }
    return workload->measure(workload, &request, result, error);
}

bool benchmark_run_suite(const BenchmarkRequest *request, BenchmarkResult *result, Error *error) {
    *result = (BenchmarkResult){
        .machine = machine_get_current(precision_setting_resolve(request->precision)),
        .peak_flops = benchmark_measure_peak_flops(get_kernels(request)),
    };
    if (!backend_check_precision(request->backend, request->precision, error)) {
        return false;
    }
    int workload_count = request->method_index.is_set ? WORKLOAD_VIT : WORKLOAD_COUNT;
    if (request->workload.is_set && request->workload.value >= workload_count) {
        return error_set_invalid_input(
            error, PARAMETER_NAME("method") " applies only to the jobs pooled, full and imagenet");
    }
    for (int index = 0; index < workload_count; index++) {
        if (request->workload.is_set && request->workload.value != index) {
            continue;
        }
        if (!measure_workload(&WORKLOADS[index], *request, result, error)) {
            benchmark_result_deinit(result);
            return false;
        }
    }
    return true;
}

void benchmark_result_deinit(BenchmarkResult *result) {
    for (int i = 0; i < result->measurement_count; i++) {
        network_profile_deinit(&result->measurements[i].profile);
    }
    free(result->measurements);
    *result = (BenchmarkResult){};
}

double benchmark_compute_seconds_at_peak(const LayerProfile *layer, int batch_size,
                                         double peak_flops) {
    return FLOPS_PER_MAC * layer->mac_count * batch_size / peak_flops;
}

static void add_milliseconds(Json *object, const char *key, double seconds) {
    json_add_number(object, key, MILLISECONDS_PER_SECOND * seconds);
}

static Json *layer_to_json(const LayerProfile *layer, double seconds_at_peak) {
    Json *json = json_create_object();
    json_add_string(json, "name", layer->name);
    json_add_string(json, "scheme", layer->algorithm_name);
    add_milliseconds(json, "at_peak_ms", seconds_at_peak);
    add_milliseconds(json, "forward_ms", layer->forward_seconds);
    add_milliseconds(json, "backward_ms", layer->backward_seconds);
    add_milliseconds(json, "update_ms", layer->update_seconds);
    add_milliseconds(json, "inference_ms", layer->inference_seconds);
    return json;
}

static Json *measurement_to_json(const BenchmarkMeasurement *measurement, double peak_flops) {
    Json *json = json_create_object();
    json_add_string(json, "job", measurement->name);
    json_add_number(json, "images_per_second", measurement->images_per_second);
    json_add_number(json, "share_of_peak", measurement->fraction_of_peak);
    json_add_number(json, "effective_flops", measurement->effective_flops);
    const NetworkProfile *profile = &measurement->profile;
    if (profile->layer_count == 0) {
        return json;
    }
    Json *layers = json_add_array(json, "layers");
    for (int i = 0; i < profile->layer_count; i++) {
        const LayerProfile *layer = &profile->layers[i];
        double seconds_at_peak =
            benchmark_compute_seconds_at_peak(layer, measurement->batch_size, peak_flops);
        json_append(layers, layer_to_json(layer, seconds_at_peak));
    }
    add_milliseconds(json, "step_ms", profile->speed.step_seconds);
    add_milliseconds(json, "augmentation_ms", profile->speed.batch_loading_seconds);
    add_milliseconds(json, "between_layers_ms", measurement->between_layers_seconds);
    return json;
}

Json *benchmark_result_to_json(const BenchmarkResult *result) {
    Json *json = machine_to_json(&result->machine);
    json_add_number(json, "peak_flops", result->peak_flops);
    Json *measurements = json_add_array(json, "jobs");
    for (int i = 0; i < result->measurement_count; i++) {
        json_append(measurements,
                    measurement_to_json(&result->measurements[i], result->peak_flops));
    }
    return json;
}
