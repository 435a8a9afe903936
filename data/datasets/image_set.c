#include "data/datasets/image_set.h"

#include "core/base/memory.h"
#include "data/codecs/data_url.h"
#include "data/codecs/decode.h"
#include "data/image/transform.h"

int image_set_get_input_size(const ImageSet *images, int max_size) {
    constexpr int MIN_INPUT_SIZE = 8;
    if (!image_set_is_file_backed(images)) {
        return images->image_size;
    }
    int input_size = MAX(images->image_size, MIN_INPUT_SIZE);
    return MIN(input_size, max_size);
}

static int find_file_in_range(const ImageSet *images, int first_id, int end_id, const char *path) {
    const char **match = bsearch(&path, images->file_paths + first_id, end_id - first_id,
                                 sizeof path, string_compare_pointers);
    return match ? (int)(match - images->file_paths) : NO_IMAGE;
}

int image_set_find_file(const ImageSet *images, const char *relative_path) {
    // The training files and the test files are each sorted.
    int id = find_file_in_range(images, 0, images->train_count, relative_path);
    if (id != NO_IMAGE) {
        return id;
    }
    return find_file_in_range(images, images->train_count, images->image_count, relative_path);
}

static bool decode_image_file(const ImageSet *images, int id, int min_image_size, Image *image,
                              Error *error) {
    AUTO_FREE char *path = path_join(images->root_directory, images->file_paths[id]);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    if (!file_read(path, IMAGE_MAX_FILE_BYTES, &content, error)) {
        return false;
    }
    // Results are stored under the scanned hash, so other content must not be used in its place.
    if (!hash_equals(hash_bytes((Hash){}, content.data, content.length), images->file_hashes[id])) {
        return error_set_invalid_input(
            error, "%s: it changed while alba was running; run the command again", path);
    }
    ByteView file = {.data = content.data, .size = content.length};
    DecodeOptions options = {.min_image_size = min_image_size, .bit_depth = images->bit_depth};
    if (!image_decode(file, options, image, error)) {
        return error_add_context(error, "%s", path);
    }
    return true;
}

bool image_set_load_image(const ImageSet *images, int id, int min_image_size, Image *image,
                          Error *error) {
    if (image_set_is_file_backed(images)) {
        return decode_image_file(images, id, min_image_size, image, error);
    }
    int image_size = images->image_size;
    *image = (Image){
        .pixels = images->pixels[id],
        .height = image_size,
        .width = image_size,
        .channel_count = images->channel_count,
        .row_stride = image_size,
        .column_stride = 1,
        .channel_stride = (ptrdiff_t)image_size * image_size,
    };
    return true;
}

char *image_set_format_name(const ImageSet *images, int id) {
    if (image_set_is_file_backed(images)) {
        return string_copy(images->file_paths[id]);
    }
    if (id < images->train_count) {
        return string_format("train/%d", id);
    }
    return string_format("test/%d", id - images->train_count);
}

char *image_set_create_thumbnail_url(const ImageSet *images, int id, int max_size, Error *error) {
    [[gnu::cleanup(image_deinit)]] Image image = {};
    if (!image_set_load_image(images, id, max_size, &image, error)) {
        return nullptr;
    }
    [[gnu::cleanup(image_deinit)]] Image thumbnail = image_create_thumbnail(&image, max_size);
    return image_encode_data_url(&thumbnail);
}

Hash image_set_hash_image(const ImageSet *images, int id) {
    if (!image_set_is_file_backed(images)) {
        size_t image_bytes =
            (size_t)images->image_size * images->image_size * images->channel_count;
        return hash_bytes((Hash){}, images->pixels[id], image_bytes);
    }
    int file_bit_depth = images->image_infos[id].bit_depth;
    int decoded_bit_depth = MAX(file_bit_depth, images->bit_depth);
    if (file_bit_depth == 0 || decoded_bit_depth == FULL_BIT_DEPTH) {
        return images->file_hashes[id];
    }
    return hash_number(images->file_hashes[id], decoded_bit_depth);
}

Hash image_set_hash_images(const ImageSet *images, const int *ids, int id_count) {
    AUTO_FREE Hash *hashes = NEW(Hash, id_count);
#pragma omp parallel for
    for (int index = 0; index < id_count; index++) {
        hashes[index] = image_set_hash_image(images, ids[index]);
    }
    return hash_bytes((Hash){}, hashes, id_count * sizeof *hashes);
}
