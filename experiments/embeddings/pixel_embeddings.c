// The two embeddings that need no model: raw pixels, and pooled gradient directions.
#include "core/base/context.h"
#include "core/base/exception.h"
#include "data/datasets/batch.h"
#include "data/image/gradient_features.h"
#include "experiments/embeddings/embedding_method.h"

// For images above MAX_SMALL_IMAGE_SIZE.
constexpr int DEFAULT_IMAGE_SIZE = 32;
constexpr int GRADIENT_BATCH_SIZE = 1024;

typedef struct {
    int image_size; // 0 if unset
    OptionalBool is_grayscale;
} PixelOptions;

static const Option OPTIONS[] = {
    {.name = "size",
     .type = OPTION_INT,
     .help = "resize to this width and height (default: the images' own, or 32 if larger than 64)",
     .min = 4,
     .max = 256,
     .field = OPTION_FIELD(PixelOptions, image_size)},
    {.name = "grey",
     .type = OPTION_BOOL,
     .help = "use the luma in place of the colours (default: the images' own channels; gradients "
             "always use the luma)",
     .field = OPTION_FIELD(PixelOptions, is_grayscale)},
    {},
};

static int choose_image_size(const Embedder *embedder) {
    const PixelOptions *options = embedder->request.config->options;
    const ImageSet *images = embedder->request.images;
    if (options->image_size > 0) {
        return options->image_size;
    }
    if (image_set_has_small_images(images)) {
        return image_set_get_input_size(images, MAX_SMALL_IMAGE_SIZE);
    }
    return DEFAULT_IMAGE_SIZE;
}

// The preprocessing gives values from 0 to 1.
static void set_preprocessing_and_key(Embedder *embedder, int channel_count) {
    int image_size = choose_image_size(embedder);
    embedder->preprocessing = (Preprocessing){
        .image_size = image_size,
        .channel_count = channel_count,
        .resize_size = image_size,
        .stddev = {1, 1, 1},
    };
    embedder->key = hash_number(hash_number(embedder->key, image_size), channel_count);
}

static bool init_pixel_embedder(Embedder *embedder, Error *) {
    const PixelOptions *options = embedder->request.config->options;
    int channel_count = embedder->request.images->channel_count;
    if (options->is_grayscale.is_set) {
        channel_count = options->is_grayscale.value ? 1 : 3;
    }
    set_preprocessing_and_key(embedder, channel_count);
    int image_size = embedder->preprocessing.image_size;
    embedder->dimension = image_size * image_size * channel_count;
    return true;
}

static bool init_gradient_embedder(Embedder *embedder, Error *) {
    set_preprocessing_and_key(embedder, 1);
    embedder->dimension = gradient_features_get_dimension(embedder->preprocessing.image_size);
    return true;
}

static bool load_pixels(Embedder *embedder, const int *image_ids, int image_count, float *pixels,
                        Error *error) {
    BatchLoader loader = {.images = embedder->request.images,
                          .preprocessing = embedder->preprocessing};
    return batch_loader_fill(&loader, image_ids, image_count, nullptr, pixels, error);
}

static bool embed_gradients(Embedder *embedder, const int *image_ids, int image_count, float *rows,
                            Error *error) {
    int image_size = embedder->preprocessing.image_size;
    size_t pixel_count = (size_t)image_size * image_size;
    AUTO_FREE float *pixels = NEW(float, GRADIENT_BATCH_SIZE *pixel_count);
    for (int offset = 0; offset < image_count; offset += GRADIENT_BATCH_SIZE) {
        int batch_size = MIN(GRADIENT_BATCH_SIZE, image_count - offset);
        if (!context_check_not_canceled(error) ||
            !load_pixels(embedder, image_ids + offset, batch_size, pixels, error)) {
            return false;
        }
        Exception exception = {};
#pragma omp parallel for
        for (int i = 0; i < batch_size; i++) {
            CATCH_EXCEPTION(&exception, gradient_features_compute(
                                            pixels + i * pixel_count, image_size,
                                            rows + (size_t)(offset + i) * embedder->dimension));
        }
        exception_rethrow(&exception);
    }
    return true;
}

static void set_size_option(const Embedder *embedder, Json *options) {
    json_set(options, "size", json_create_number(embedder->preprocessing.image_size));
}

static void set_size_and_grayscale_options(const Embedder *embedder, Json *options) {
    set_size_option(embedder, options);
    json_set(options, "grey", json_create_bool(embedder->preprocessing.channel_count == 1));
}

const EmbeddingMethod PIXELS_EMBEDDING = {
    .name = "pixels",
    .summary = "the image itself",
    .options = OPTIONS,
    .options_bytes = sizeof(PixelOptions),
    .init = init_pixel_embedder,
    .embed = load_pixels,
    .make_options_portable = set_size_and_grayscale_options,
};

const EmbeddingMethod GRADIENTS_EMBEDDING = {
    .name = "gradients",
    .summary = "pooled stroke directions of the deskewed image, for digits and other shapes",
    .options = OPTIONS,
    .options_bytes = sizeof(PixelOptions),
    .init = init_gradient_embedder,
    .embed = embed_gradients,
    .make_options_portable = set_size_option,
};
