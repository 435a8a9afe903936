// CIFAR's binary version: records of one label byte (two for CIFAR-100) and 3 x 32 x 32 samples.
#include "data/datasets/readers.h"
#include "data/datasets/verification.h"

constexpr int IMAGE_SIZE = 32;
constexpr int CHANNEL_COUNT = 3;
constexpr size_t IMAGE_BYTES = CHANNEL_COUNT * IMAGE_SIZE * IMAGE_SIZE;

// The PROTO opcode, then a protocol number.
static bool is_python_pickle(ByteView file) {
    const uint8_t *bytes = file.data;
    return file.size >= 2 && bytes[0] == 0x80 && bytes[1] <= 5;
}

bool cifar_parse(Dataset *dataset, ByteView file, Error *error) {
    ImageSet *images = &dataset->images;
    const char *name = images->kind->name;
    if (is_python_pickle(file)) {
        return error_set_invalid_input(
            error,
            "this is a pickle from CIFAR's Python version; use the binary version (" OPERATION_NAME(
                "fetch %s") ")",
            name);
    }
    // In CIFAR-100, the coarse label precedes the fine one.
    size_t label_bytes = dataset->class_count == 10 ? 1 : 2;
    size_t record_bytes = label_bytes + IMAGE_BYTES;
    if (file.size == 0 || file.size % record_bytes != 0 ||
        file.size / record_bytes > DATASET_MAX_IMAGE_COUNT) {
        return error_set_invalid_input(error,
                                       "%zu bytes are not a whole number of %zu-byte records, so "
                                       "it is truncated or not a %s file",
                                       file.size, record_bytes, name);
    }
    images->image_size = IMAGE_SIZE;
    images->channel_count = CHANNEL_COUNT;
    int record_count = (int)(file.size / record_bytes);
    int first_id = dataset_append_images(dataset, record_count);
    for (int index = 0; index < record_count; index++) {
        const uint8_t *record = (const uint8_t *)file.data + index * record_bytes;
        int label = record[label_bytes - 1];
        if (label >= dataset->class_count) {
            return error_set_invalid_input(
                error, "record %d has the label %d, so it is damaged or not a %s file", index,
                label, name);
        }
        dataset->labels[first_id + index] = label;
        images->pixels[first_id + index] = record + label_bytes;
    }
    return true;
}

static bool read_batch_file(Dataset *dataset, const char *path, ByteView *mapping, Error *error) {
    if (!file_exists(path)) {
        return error_set_invalid_input(
            error,
            "%s is missing; alba reads CIFAR's binary version, not its Python one (" OPERATION_NAME(
                "fetch %s") ")",
            path, dataset->images.kind->name);
    }
    if (!file_map(path, mapping, error)) {
        return false;
    }
    if (!cifar_parse(dataset, *mapping, error)) {
        return error_add_context(error, "%s", path);
    }
    file_discard_mapped_pages(*mapping);
    return true;
}

// The last file is the test split.
static bool read_batch_files(Dataset *dataset, const char *directory, const char *const *names,
                             int file_count, Error *error) {
    DatasetFile files[DATASET_MAX_FILE_COUNT] = {};
    for (int index = 0; index < file_count; index++) {
        const char *path =
            allocation_list_add(&dataset->allocations, path_join(directory, names[index]));
        ByteView *mapping = &dataset->mappings[index];
        dataset->images.train_count = dataset->images.image_count;
        if (!read_batch_file(dataset, path, mapping, error)) {
            return false;
        }
        files[index] = (DatasetFile){.path = path, .content = *mapping, .is_mapped = true};
    }
    return dataset_verify_files(dataset->images.kind, directory, files, file_count, error);
}

// Detects a truncation between two records. The training batches are equally long, and so is the
// test batch of a full-size copy.
static bool check_batch_sizes(const Dataset *dataset, const char *directory,
                              const char *const *names, int file_count, Error *error) {
    size_t max_bytes = 0;
    for (int index = 0; index < file_count; index++) {
        max_bytes = MAX(max_bytes, dataset->mappings[index].size);
    }
    bool is_full_size = max_bytes == dataset->images.kind->published_files[0].size_bytes;
    int checked_count = is_full_size ? file_count : file_count - 1;
    for (int index = 0; index < checked_count; index++) {
        if (dataset->mappings[index].size != max_bytes) {
            return error_set_invalid_input(
                error, "%s/%s is shorter than the other batches, so it is truncated", directory,
                names[index]);
        }
    }
    return true;
}

bool cifar10_read_dataset(Dataset *dataset, const char *directory, Error *error) {
    static const char *const NAMES[] = {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin",
                                        "data_batch_4.bin", "data_batch_5.bin", "test_batch.bin"};
    if (!read_batch_files(dataset, directory, NAMES, COUNT_OF(NAMES), error)) {
        return false;
    }
    return check_batch_sizes(dataset, directory, NAMES, COUNT_OF(NAMES), error);
}

bool cifar100_read_dataset(Dataset *dataset, const char *directory, Error *error) {
    static const char *const NAMES[] = {"train.bin", "test.bin"};
    return read_batch_files(dataset, directory, NAMES, COUNT_OF(NAMES), error);
}
