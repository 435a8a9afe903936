#include "tests/support/dataset_fixtures.h"

#include "data/codecs/jpeg.h"

constexpr int CLASS_COUNT = 10;
constexpr int MNIST_IMAGE_SIZE = 8;
constexpr int MNIST_PIXEL_COUNT = MNIST_IMAGE_SIZE * MNIST_IMAGE_SIZE;

static void write_idx(const char *path, const int *shape, int rank, const uint8_t *values,
                      size_t value_count) {
    constexpr uint8_t UNSIGNED_BYTE_TYPE = 8;
    size_t header_bytes = 4 + 4 * (size_t)rank;
    uint8_t *content = ALLOCATE(uint8_t, header_bytes + value_count);
    content[2] = UNSIGNED_BYTE_TYPE;
    content[3] = (uint8_t)rank;
    for (int i = 0; i < 4 * rank; i++) { // big-endian extents
        content[4 + i] = (uint8_t)(shape[i / 4] >> (24 - 8 * (i % 4)));
    }
    memcpy(content + header_bytes, values, value_count);
    write_bytes(path, content, header_bytes + value_count);
}

void write_idx_labels(const char *path, const uint8_t *labels, int label_count) {
    write_idx(path, &label_count, 1, labels, label_count);
}

// Each image is its class's pattern plus noise.
static uint8_t *write_mnist_split(const char *split_name, int image_count) {
    size_t value_count = (size_t)image_count * MNIST_PIXEL_COUNT;
    uint8_t *labels = ALLOCATE(uint8_t, image_count);
    uint8_t *pixels = ALLOCATE(uint8_t, value_count);
    Rng noise_rng = rng_derive_by_name(rng_create(1), split_name);
    for (int i = 0; i < image_count; i++) {
        labels[i] = (uint8_t)rng_next_int(&noise_rng, CLASS_COUNT);
        Rng pattern_rng = rng_create(labels[i]);
        for (int j = 0; j < MNIST_PIXEL_COUNT; j++) {
            pixels[i * MNIST_PIXEL_COUNT + j] =
                (uint8_t)(rng_next_int(&pattern_rng, 100) + rng_next_int(&noise_rng, 156));
        }
    }
    int shape[] = {image_count, MNIST_IMAGE_SIZE, MNIST_IMAGE_SIZE};
    write_idx(FORMAT("mnist/%s-images-idx3-ubyte", split_name), shape, COUNT_OF(shape), pixels,
              value_count);
    write_idx_labels(FORMAT("mnist/%s-labels-idx1-ubyte", split_name), labels, image_count);
    return labels;
}

uint8_t *write_mnist_dataset(int train_count, int test_count) {
    write_mnist_split("t10k", test_count);
    return write_mnist_split("train", train_count);
}

static void write_cifar10_batch(const char *file_name, int batch_number, int record_count) {
    constexpr int RECORD_BYTES = 1 + 3 * 32 * 32; // the label, then the pixels
    size_t byte_count = (size_t)record_count * RECORD_BYTES;
    uint8_t *content = ALLOCATE(uint8_t, byte_count);
    for (int record_index = 0; record_index < record_count; record_index++) {
        uint8_t *record = content + (size_t)record_index * RECORD_BYTES;
        record[0] = (uint8_t)((record_index + batch_number) % CLASS_COUNT);
        for (int offset = 1; offset < RECORD_BYTES; offset++) {
            record[offset] = (uint8_t)(offset + batch_number);
        }
    }
    write_bytes(FORMAT("cifar-10-batches-bin/%s", file_name), content, byte_count);
}

void write_cifar10_dataset(int record_count) {
    for (int batch_number = 1; batch_number <= 5; batch_number++) {
        write_cifar10_batch(FORMAT("data_batch_%d.bin", batch_number), batch_number, record_count);
    }
    write_cifar10_batch("test_batch.bin", 6, record_count);
}

void write_color_jpeg(const char *path, int dominant_channel, int noise_seed) {
    constexpr int HEIGHT = 24;
    constexpr int WIDTH = 40;
    constexpr int SAMPLE_COUNT = 3 * HEIGHT * WIDTH;
    uint8_t *pixels = NEW(uint8_t, SAMPLE_COUNT);
    Rng rng = rng_create(noise_seed);
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        int offset = i % 3 == dominant_channel ? 150 : 0;
        pixels[i] = (uint8_t)(offset + rng_next_int(&rng, 100));
    }
    Image image = image_from_pixels(pixels, HEIGHT, WIDTH, 3);
    StringBuffer jpeg = image_encode_jpeg(&image);
    image_deinit(&image);
    write_bytes(path, allocation_list_add(&scratch, jpeg.data), jpeg.length);
}
