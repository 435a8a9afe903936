#include "data/datasets/batch.h"

#include "core/base/exception.h"

bool preprocessing_preserves_whole_image(const ImageSet *images, int image_size) {
    if (!image_set_is_file_backed(images)) {
        return true;
    }
    return images->has_square_images && image_set_has_small_images(images) &&
           image_size <= MAX_SMALL_IMAGE_SIZE;
}

Preprocessing preprocessing_get_default(const ImageSet *images, int image_size) {
    const DatasetKind *kind = images->kind;
    Preprocessing preprocessing = {
        .image_size = image_size,
        .channel_count = images->channel_count,
        .allow_horizontal_flip = kind->allow_horizontal_flip,
    };
    memcpy(preprocessing.mean, kind->mean, sizeof preprocessing.mean);
    memcpy(preprocessing.stddev, kind->stddev, sizeof preprocessing.stddev);
    if (preprocessing_preserves_whole_image(images, image_size)) {
        preprocessing.resize_size = image_size;
        preprocessing.augmentation.max_shift_fraction = 4.0 / 32;
    } else {
        preprocessing.resize_size = image_size * 8 / 7;
        preprocessing.augmentation.min_crop_area_fraction = 0.5;
    }
    return preprocessing;
}

[[gnu::noinline]] static bool load_input(const BatchLoader *loader, int id,
                                         const Rng *augmentation_stream, float *output,
                                         Error *error) {
    // From twice the size or more, a JPEG's reduced scale has no visible effect on the resize.
    int min_image_size = 2 * loader->preprocessing.resize_size;
    [[gnu::cleanup(image_deinit)]] Image image = {};
    if (!image_set_load_image(loader->images, id, min_image_size, &image, error)) {
        return false;
    }
    if (augmentation_stream) {
        Rng rng = rng_derive_by_name(*augmentation_stream, "view");
        preprocessing_apply(&loader->preprocessing, &image, &rng, output);
    } else {
        preprocessing_apply(&loader->preprocessing, &image, nullptr, output);
    }
    return true;
}

bool batch_loader_fill(const void *loader, const int *ids, int image_count,
                       const Rng *augmentation_streams, float *output, Error *error) {
    const Preprocessing *preprocessing = &((const BatchLoader *)loader)->preprocessing;
    size_t values_per_image = (size_t)preprocessing->image_size * preprocessing->image_size *
                              preprocessing->channel_count;
    bool has_failed = false;
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int index = 0; index < image_count; index++) {
        const Rng *stream = augmentation_streams ? &augmentation_streams[index] : nullptr;
        Error image_error;
        float *input = output + index * values_per_image;
        bool is_invalid = false;
        CATCH_EXCEPTION(&exception,
                        is_invalid = !load_input(loader, ids[index], stream, input, &image_error));
        if (is_invalid) {
#pragma omp critical
            {
                *error = image_error;
                has_failed = true;
            }
        }
    }
    exception_rethrow(&exception);
    return !has_failed;
}
