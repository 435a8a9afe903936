// The benchmark suite: the throughput of each network, compared with the CPU's peak.
#pragma once

#include "core/options/options.h"
#include "experiments/benchmark/benchmark.h"
#include "experiments/store/machine.h"

// The first three are a ResNet with that stem.
typedef enum : int {
    WORKLOAD_POOLED,
    WORKLOAD_FULL,
    WORKLOAD_IMAGENET,
    WORKLOAD_VIT,
    WORKLOAD_CLUSTERGAN,
    WORKLOAD_COUNT,
} BenchmarkWorkload;

#define WORKLOAD_CHOICES "pooled|full|imagenet|vit|clustergan"

typedef struct [[gnu::designated_init]] {
    OptionalInt workload; // a BenchmarkWorkload; all of them if it is not set
    // For pretraining_get_method. If it is set, only the ResNet workloads run, with that objective.
    OptionalInt method_index;
    int image_size;   // 0 for each workload's default
    int batch_size;   // of a ResNet; 0 for each stem's default
    int architecture; // for resnet_get_spec
    PrecisionSetting precision;
    Backend backend;
    double seconds; // for each workload
} BenchmarkRequest;

typedef struct {
    char name[64];
    double images_per_second;
    double fraction_of_peak; // of the operations that are executed
    double effective_flops;  // as if each convolution were direct

    // These are set only for the training of a ResNet, and are the times of one step.
    NetworkProfile profile;
    int batch_size;
    double between_layers_seconds;
} BenchmarkMeasurement;

typedef struct {
    Machine machine;
    double peak_flops;
    BenchmarkMeasurement *measurements;
    int measurement_count;
} BenchmarkResult;

[[nodiscard]] bool benchmark_run_suite(const BenchmarkRequest *request, BenchmarkResult *result,
                                       Error *error);
void benchmark_result_deinit(BenchmarkResult *result);
Json *benchmark_result_to_json(const BenchmarkResult *result);

// The time of one pass of `layer` over a batch, if it ran at `peak_flops`.
double benchmark_compute_seconds_at_peak(const LayerProfile *layer, int batch_size,
                                         double peak_flops);
