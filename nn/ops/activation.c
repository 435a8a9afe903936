#include "nn/ops/activation.h"

#include "core/base/memory.h"

// The number of pixels that are summed in f32 before each channel_sums_flush.
constexpr int PIXELS_PER_FLUSH = 256;

void residual_relu_forward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                           const ResidualAddArgs *args, void *output) {
    int pixel_count = image_count * shape.height * shape.width;
    EACH_WORKER (workspace, worker) {
        Range pixels = workspace_get_partition(workspace, pixel_count, worker);
        workspace->kernels->add_residual_relu(args, pixels, shape.channel_count, output);
    }
}

void residual_relu_backward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                            const ReluBackwardArgs *args, double *sums) {
    int pixel_count = image_count * shape.height * shape.width;
    int sum_count = MAX_CHANNEL_SUM_COUNT * shape.channel_count;
    EACH_WORKER (workspace, worker) {
        ChannelSums *worker_sums = &workspace->sums[worker];
        Range pixels = workspace_get_partition(workspace, pixel_count, worker);
        for (int first = pixels.first; first < pixels.end; first += PIXELS_PER_FLUSH) {
            Range block = {.first = first, .end = MIN(first + PIXELS_PER_FLUSH, pixels.end)};
            workspace->kernels->compute_relu_backward(args, block, worker_sums->partial);
            channel_sums_flush(worker_sums, sum_count);
        }
    }
    workspace_collect_sums(workspace, sum_count, sums);
}

void average_pool_forward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                          const void *input, float *means) {
    const Kernels *kernels = workspace->kernels;
    size_t image_bytes = feature_map_get_element_count(shape) * kernels->element_bytes;
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < (size_t)image_count; i++) {
        kernels->average_pixels((const char *)input + i * image_bytes, shape.height * shape.width,
                                shape.channel_count, means + i * shape.channel_count);
    }
}

void average_pool_backward(const Workspace *workspace, FeatureMapShape shape, int image_count,
                           const float *mean_gradients, void *input_gradient) {
    const Kernels *kernels = workspace->kernels;
    size_t image_bytes = feature_map_get_element_count(shape) * kernels->element_bytes;
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < (size_t)image_count; i++) {
        kernels->broadcast_gradient(mean_gradients + i * shape.channel_count,
                                    shape.height * shape.width, shape.channel_count,
                                    (char *)input_gradient + i * image_bytes);
    }
}
