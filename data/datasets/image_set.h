// The images of a data set without their labels: the training images, then the test images. An
// image's id is its index. Batch loaders, embedders, pretraining and learners receive only this.
#pragma once

#include "data/codecs/codec.h"
#include "data/datasets/dataset_kind.h"

constexpr int DATASET_MAX_IMAGE_COUNT = 10'000'000;
constexpr int NO_IMAGE = -1;
// Images up to this size are preprocessed as CIFAR's are, not as photographs.
constexpr int MAX_SMALL_IMAGE_SIZE = 64;

// The Dataset that contains it owns the arrays.
typedef struct {
    const DatasetKind *kind;
    int image_count;
    int train_count;
    int channel_count;
    int image_size; // if file-backed, the median of the shorter sides

    // In memory: each image is square and planar.
    const uint8_t **pixels;

    // File-backed: each image is decoded at each use, so that the set may be larger than memory.
    const char *root_directory;
    const char **file_paths; // relative to `root_directory`
    Hash *file_hashes;
    Hash *content_hashes; // see ImageInfo
    ImageInfo *image_infos;
    bool has_square_images;
    int bit_depth; // at which the 16-bit files are decoded; 0 if there are none
} ImageSet;

// A borrowed list of ids.
typedef struct {
    const int *ids;
    int count;
} ImageIds;

static inline bool image_set_is_file_backed(const ImageSet *images) {
    return images->file_paths != nullptr;
}

static inline bool image_set_has_small_images(const ImageSet *images) {
    return !image_set_is_file_backed(images) || images->image_size <= MAX_SMALL_IMAGE_SIZE;
}

// The default input size of a network: `image_size`, but at most `max_size` if file-backed.
int image_set_get_input_size(const ImageSet *images, int max_size);

// The id of the file at `relative_path`, or NO_IMAGE.
int image_set_find_file(const ImageSet *images, const char *relative_path);

// `min_image_size` is that of DecodeOptions. Fails if the file has changed since the data set was
// opened. Release `image` with image_deinit.
[[nodiscard]] bool image_set_load_image(const ImageSet *images, int id, int min_image_size,
                                        Image *image, Error *error);

// A file's relative path, or a name such as "train/17" or "test/3". The caller frees it.
char *image_set_format_name(const ImageSet *images, int id);

// A data: URL of a JPEG that is at most `max_size` pixels high and wide. The caller frees it.
[[nodiscard]] char *image_set_create_thumbnail_url(const ImageSet *images, int id, int max_size,
                                                   Error *error);

// Identifies what image_set_load_image returns: the file and its bit depth, or the pixels.
Hash image_set_hash_image(const ImageSet *images, int id);
// Identifies the listed images and their order.
Hash image_set_hash_images(const ImageSet *images, const int *ids, int id_count);
