// Measures this CPU: its peak arithmetic rate, and the throughput of each network on it.
#pragma once

#include "core/base/cpu.h"
#include "data/datasets/batch.h"
#include "experiments/models/pretraining_plan.h"
#include "nn/models/resnet.h"

// Floating-point operations per second, on all threads.
double benchmark_measure_peak_flops(const Kernels *kernels);

typedef struct {
    double training_rate;  // images per second, from the median step
    double inference_rate; // likewise
    size_t training_bytes;
    double step_seconds;          // the mean of a training step
    double batch_loading_seconds; // the part of `step_seconds` that loads and augments images
} NetworkSpeed;

// Trains and then infers on the loader's images, for about `seconds` in all.
[[nodiscard]] bool benchmark_measure_network(ResNetShape shape, const BatchLoader *loader,
                                             double seconds, NetworkSpeed *speed, Error *error);

typedef struct {
    NetworkSpeed speed;
    LayerProfile *layers; // with the mean times of one step
    int layer_count;
} NetworkProfile;

// The same measurement, with the time of each layer.
[[nodiscard]] bool benchmark_profile_network(ResNetShape shape, const BatchLoader *loader,
                                             double seconds, NetworkProfile *profile, Error *error);
void network_profile_deinit(NetworkProfile *profile);

typedef struct {
    double images_per_second;
    double mac_count; // per image
} Throughput;

// Training steps on the plan's first batch of images, from random weights, with the augmentation.
[[nodiscard]] bool benchmark_measure_pretraining(const PretrainingPlan *plan, double seconds,
                                                 Throughput *throughput, Error *error);
// Inference of a ViT-S/16 with random weights. `image_size` is rounded down to whole patches.
[[nodiscard]] bool benchmark_measure_transformer(int image_size, NetworkPrecision precision,
                                                 double seconds, Throughput *throughput,
                                                 Error *error);
// Training on 10-dimensional points in 10 clusters. Each real point of a step counts as one image.
[[nodiscard]] bool benchmark_measure_clustergan(double seconds, Throughput *throughput,
                                                Error *error);
