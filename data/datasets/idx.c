// The IDX files of MNIST and Fashion-MNIST, with or without gzip compression.
#include <zlib.h>

#include "data/datasets/readers.h"
#include "data/datasets/verification.h"

constexpr size_t MAX_FILE_BYTES = 1 << 30;
constexpr size_t MAX_IMAGE_SIZE = 1024;
constexpr size_t IMAGE_HEADER_BYTES = 16;
constexpr size_t LABEL_HEADER_BYTES = 8;
constexpr size_t IMAGE_MAGIC_NUMBER = 0x803;
constexpr size_t LABEL_MAGIC_NUMBER = 0x801;

// The big-endian 32-bit fields of a header. A label file has only the first two.
typedef enum {
    HEADER_MAGIC_NUMBER,
    HEADER_ITEM_COUNT,
    HEADER_HEIGHT,
    HEADER_WIDTH
} HeaderField;

static size_t read_header_field(ByteView file, HeaderField field) {
    const uint8_t *bytes = (const uint8_t *)file.data + sizeof(uint32_t) * field;
    return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

static bool check_headers(ByteView image_file, ByteView label_file, Error *error) {
    if (image_file.size < IMAGE_HEADER_BYTES ||
        read_header_field(image_file, HEADER_MAGIC_NUMBER) != IMAGE_MAGIC_NUMBER) {
        return error_set_invalid_input(error, "the first is not an IDX file of images");
    }
    if (label_file.size < LABEL_HEADER_BYTES ||
        read_header_field(label_file, HEADER_MAGIC_NUMBER) != LABEL_MAGIC_NUMBER) {
        return error_set_invalid_input(error, "the second is not an IDX file of labels");
    }
    size_t image_count = read_header_field(image_file, HEADER_ITEM_COUNT);
    size_t height = read_header_field(image_file, HEADER_HEIGHT);
    size_t width = read_header_field(image_file, HEADER_WIDTH);
    if (height == 0 || height > MAX_IMAGE_SIZE || height != width || image_count == 0 ||
        image_count > DATASET_MAX_IMAGE_COUNT) {
        return error_set_invalid_input(error,
                                       "%zu images of %zu x %zu pixels are outside the limits",
                                       image_count, height, width);
    }
    // The limits above keep this product below 2^44.
    size_t pixel_bytes = image_count * height * width;
    if (image_file.size != IMAGE_HEADER_BYTES + pixel_bytes) {
        return error_set_invalid_input(
            error, "the first is truncated or damaged: %zu images take %zu bytes, and it has %zu",
            image_count, pixel_bytes, image_file.size - IMAGE_HEADER_BYTES);
    }
    size_t label_count = read_header_field(label_file, HEADER_ITEM_COUNT);
    if (label_file.size != LABEL_HEADER_BYTES + label_count) {
        return error_set_invalid_input(
            error, "the second is truncated or damaged: it has %zu of %zu labels",
            label_file.size - LABEL_HEADER_BYTES, label_count);
    }
    if (image_count != label_count) {
        return error_set_invalid_input(error, "they contain %zu images but %zu labels", image_count,
                                       label_count);
    }
    return true;
}

bool idx_parse(Dataset *dataset, ByteView image_file, ByteView label_file, Error *error) {
    if (!check_headers(image_file, label_file, error)) {
        return false;
    }
    ImageSet *images = &dataset->images;
    int image_size = (int)read_header_field(image_file, HEADER_HEIGHT);
    if (images->image_size != 0 && images->image_size != image_size) {
        return error_set_invalid_input(
            error, "these images have %d pixels a side, and the training images %d", image_size,
            images->image_size);
    }
    images->image_size = image_size;
    images->channel_count = 1;
    const uint8_t *pixels = (const uint8_t *)image_file.data + IMAGE_HEADER_BYTES;
    const uint8_t *labels = (const uint8_t *)label_file.data + LABEL_HEADER_BYTES;
    int image_count = (int)read_header_field(image_file, HEADER_ITEM_COUNT);
    int first_id = dataset_append_images(dataset, image_count);
    for (int index = 0; index < image_count; index++) {
        if (labels[index] >= dataset->class_count) {
            return error_set_invalid_input(error, "label %d is %d, and %s has %d classes", index,
                                           labels[index], images->kind->name, dataset->class_count);
        }
        dataset->labels[first_id + index] = labels[index];
        images->pixels[first_id + index] = pixels + (size_t)index * image_size * image_size;
    }
    return true;
}

// zlib reads an uncompressed file unchanged. `dataset` owns the content.
static bool decompress_file(Dataset *dataset, const char *path, ByteView *content, Error *error) {
    gzFile file = gzopen(path, "rbe");
    if (!file) {
        return error_set_invalid_input(error, "cannot open %s", path);
    }
    StringBuffer buffer = {};
    while (buffer.length <= MAX_FILE_BYTES) {
        char chunk[1 << 16];
        int chunk_bytes = gzread(file, chunk, sizeof chunk);
        if (chunk_bytes <= 0) {
            break;
        }
        string_buffer_append(&buffer, chunk, (size_t)chunk_bytes);
    }
    int status;
    gzerror(file, &status);
    gzclose(file);
    allocation_list_add(&dataset->allocations, buffer.data);
    if (buffer.length > MAX_FILE_BYTES) {
        return error_set_invalid_input(error, "%s is larger than the limit of 1 GB", path);
    }
    if (status != Z_OK) {
        return error_set_invalid_input(
            error, "%s is truncated or damaged; delete it and run " OPERATION_NAME("fetch %s"),
            path, dataset->images.kind->name);
    }
    *content = (ByteView){.data = buffer.data, .size = buffer.length};
    return true;
}

// A name is <split>-<content><separator>idx<rank>-ubyte<extension>.
typedef struct [[gnu::designated_init]] {
    const char *split;
    const char *content;
    int rank;
} IdxFileName;

// The compressed file is preferred, so that a new download replaces a damaged uncompressed one.
static char *find_file(const char *directory, IdxFileName name) {
    static const char *const SEPARATORS[] = {"-", "."};
    static const char *const EXTENSIONS[] = {".gz", ""};
    for (int i = 0; i < COUNT_OF(SEPARATORS); i++) {
        for (int j = 0; j < COUNT_OF(EXTENSIONS); j++) {
            AUTO_FREE char *path =
                string_format("%s/%s-%s%sidx%d-ubyte%s", directory, name.split, name.content,
                              SEPARATORS[i], name.rank, EXTENSIONS[j]);
            if (file_exists(path) && !file_is_directory(path)) {
                return TAKE(path);
            }
        }
    }
    return nullptr;
}

static bool read_file(Dataset *dataset, const char *directory, IdxFileName name, DatasetFile *file,
                      Error *error) {
    file->path = allocation_list_add(&dataset->allocations, find_file(directory, name));
    if (!file->path) {
        return error_set_invalid_input(
            error,
            "%s/%s-%s-idx%d-ubyte(.gz) is missing; download it with " OPERATION_NAME("fetch %s"),
            directory, name.split, name.content, name.rank, dataset->images.kind->name);
    }
    return decompress_file(dataset, file->path, &file->content, error);
}

// Sets files[0] to the image file of `split`, and files[1] to its label file.
static bool read_split(Dataset *dataset, const char *directory, const char *split,
                       DatasetFile files[static 2], Error *error) {
    IdxFileName image_name = {.split = split, .content = "images", .rank = 3};
    IdxFileName label_name = {.split = split, .content = "labels", .rank = 1};
    if (!read_file(dataset, directory, image_name, &files[0], error) ||
        !read_file(dataset, directory, label_name, &files[1], error)) {
        return false;
    }
    if (!idx_parse(dataset, files[0].content, files[1].content, error)) {
        return error_add_context(error, "%s and %s", files[0].path, files[1].path);
    }
    return true;
}

bool idx_read_dataset(Dataset *dataset, const char *directory, Error *error) {
    DatasetFile files[4] = {};
    if (!read_split(dataset, directory, "train", &files[0], error)) {
        return false;
    }
    dataset->images.train_count = dataset->images.image_count;
    if (!read_split(dataset, directory, "t10k", &files[2], error)) {
        return false;
    }
    return dataset_verify_files(dataset->images.kind, directory, files, COUNT_OF(files), error);
}
