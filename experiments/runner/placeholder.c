#include "experiments/runner/placeholder.h"

#include "core/base/random.h"
#include "data/codecs/jpeg.h"

static constexpr char IMAGE_FILE_NAME[] = "image.jpg";

// A random walk, which compresses about as well as a photograph.
static uint8_t *create_samples(size_t sample_count, AllocationList *allocations) {
    constexpr int MAX_STEP = 12;
    uint8_t *samples = ALLOCATION_LIST_NEW(allocations, uint8_t, sample_count);
    Rng rng = rng_create(1);
    int value = UINT8_MAX / 2;
    for (size_t index = 0; index < sample_count; index++) {
        value += rng_next_int(&rng, 2 * MAX_STEP + 1) - MAX_STEP;
        value = MIN(MAX(value, 0), UINT8_MAX);
        samples[index] = (uint8_t)value;
    }
    return samples;
}

// All images are one file, so that the estimate includes decoding.
static bool replace_pixels_by_file(Dataset *dataset, TemporaryDirectory *directory, Error *error) {
    ImageSet *images = &dataset->images;
    [[gnu::cleanup(image_deinit)]] Image image = {};
    if (!image_set_load_image(images, 0, 0, &image, error) ||
        !temporary_directory_create("alba-placeholder", directory, error)) {
        return false;
    }
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer jpeg = image_encode_jpeg(&image);
    AllocationList *allocations = &dataset->allocations;
    images->root_directory = directory->path;
    images->file_paths = ALLOCATION_LIST_NEW(allocations, const char *, images->image_count);
    images->file_hashes = ALLOCATION_LIST_NEW(allocations, Hash, images->image_count);
    images->content_hashes = images->file_hashes;
    images->image_infos = ALLOCATION_LIST_NEW(allocations, ImageInfo, images->image_count);
    Hash file_hash = hash_bytes((Hash){}, jpeg.data, jpeg.length);
    for (int id = 0; id < images->image_count; id++) {
        images->file_paths[id] = IMAGE_FILE_NAME;
        images->file_hashes[id] = file_hash;
    }
    return file_write_in(directory->path, IMAGE_FILE_NAME,
                         (ByteView){.data = jpeg.data, .size = jpeg.length}, error);
}

Dataset *placeholder_create_dataset(const DatasetKind *kind, TemporaryDirectory *directory,
                                    Error *error) {
    DatasetShape shape = kind->shape;
    OWNED(Dataset) *dataset = dataset_create_empty(kind);
    dataset->class_count = shape.class_count;
    dataset->class_names =
        ALLOCATION_LIST_NEW(&dataset->allocations, const char *, shape.class_count);
    for (int label = 0; label < shape.class_count; label++) {
        dataset->class_names[label] =
            allocation_list_add(&dataset->allocations, string_format("%d", label));
    }
    ImageSet *images = &dataset->images;
    dataset_append_images(dataset, shape.train_count + shape.test_count);
    images->train_count = shape.train_count;
    images->image_size = shape.image_size;
    images->channel_count = shape.channel_count;
    // The images are overlapping windows of one array.
    size_t image_bytes = (size_t)shape.image_size * shape.image_size * shape.channel_count;
    const uint8_t *samples =
        create_samples(image_bytes + images->image_count, &dataset->allocations);
    for (int id = 0; id < images->image_count; id++) {
        images->pixels[id] = samples + id;
        dataset->labels[id] = id % shape.class_count;
    }
    if (kind->is_file_backed && !replace_pixels_by_file(dataset, directory, error)) {
        return nullptr;
    }
    return TAKE(dataset);
}
