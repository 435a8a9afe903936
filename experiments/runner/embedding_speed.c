#include "experiments/runner/embedding_speed.h"

#include "core/base/context.h"
#include "core/base/progress.h"
#include "experiments/benchmark/benchmark.h"
#include "nn/train/objective.h"

// A classifier of the same shape stands for the method's objective.
static bool measure_pretraining(const Embedder *embedder, EmbedderMacCounts counts,
                                EmbeddingSpeed *speed, Error *error) {
    constexpr double BENCHMARK_SECONDS = 2;
    constexpr int MAX_BATCH_SIZE = 128;
    ResNetShape shape = counts.setup_shape;
    shape.batch_size = MIN(shape.batch_size, MAX_BATCH_SIZE);
    const ImageSet *images = embedder->request.images;
    BatchLoader loader = {
        .images = images,
        .preprocessing = preprocessing_get_default(images, shape.image_size),
    };
    loader.preprocessing.augmentation = STRONG_AUGMENTATION;
    NetworkSpeed network;
    if (!benchmark_measure_network(shape, &loader, BENCHMARK_SECONDS, &network, error)) {
        return false;
    }
    double mac_count = resnet_count_macs(shape);
    *speed = (EmbeddingSpeed){
        .setup_seconds =
            counts.setup_mac_count / (network.training_rate * TRAINING_PASS_COUNT * mac_count),
        .seconds_per_image = counts.mac_count_per_image / (network.inference_rate * mac_count),
    };
    return true;
}

// The batch grows until its duration is reliable. The first batch also loads the model.
static bool measure_inference(Embedder *embedder, ImageIds images, EmbeddingSpeed *speed,
                              Error *error) {
    constexpr double MIN_BATCH_SECONDS = 0.4;
    constexpr int MAX_BATCH_SIZE = 1024;
    const EmbeddingMethod *method = embedder->method;
    int max_batch_size = MIN(images.count, MAX_BATCH_SIZE);
    AUTO_FREE float *rows = NEW(float, (size_t)max_batch_size * embedder->dimension);
    double load_start_seconds = clock_get_seconds();
    if ((method->prepare && !method->prepare(embedder, error)) ||
        !method->embed(embedder, images.ids, 1, rows, error)) {
        return false;
    }
    double load_seconds = clock_get_seconds() - load_start_seconds;
    int batch_size = cpu_get_thread_count();
    double seconds;
    do {
        batch_size = MIN(2 * batch_size, max_batch_size);
        double start_seconds = clock_get_seconds();
        if (!context_check_not_canceled(error) ||
            !method->embed(embedder, images.ids, batch_size, rows, error)) {
            return false;
        }
        seconds = clock_get_seconds() - start_seconds;
    } while (seconds < MIN_BATCH_SECONDS && batch_size < max_batch_size);
    *speed =
        (EmbeddingSpeed){.setup_seconds = load_seconds, .seconds_per_image = seconds / batch_size};
    return true;
}

bool embedding_measure_speed(Embedder *embedder, ImageIds images, EmbeddingSpeed *speed,
                             Error *error) {
    if (embedder->method->count_macs) {
        EmbedderMacCounts counts = embedder->method->count_macs(embedder);
        if (counts.setup_shape.spec) {
            return measure_pretraining(embedder, counts, speed, error);
        }
    }
    return measure_inference(embedder, images, speed, error);
}
