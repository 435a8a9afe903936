#include "data/datasets/dataset.h"

#include "core/base/sort.h"
#include "core/os/cache.h"
#include "data/datasets/registry.h"

const char *dataset_get_default_directory() {
    const char *directory = getenv("ALBA_DATA");
    return directory && *directory ? directory : cache_get_directory();
}

Dataset *dataset_create_empty(const DatasetKind *kind) {
    Dataset *dataset = NEW(Dataset, 1);
    dataset->images.kind = kind;
    char *names = allocation_list_add(&dataset->allocations,
                                      string_copy(kind->class_names ? kind->class_names : ""));
    size_t max_class_count = strlen(names);
    dataset->class_names =
        ALLOCATION_LIST_NEW(&dataset->allocations, const char *, max_class_count);
    char *cursor;
    for (char *name = strtok_r(names, " ", &cursor); name; name = strtok_r(nullptr, " ", &cursor)) {
        dataset->class_names[dataset->class_count++] = name;
    }
    return dataset;
}

int dataset_append_images(Dataset *dataset, int added_count) {
    ImageSet *images = &dataset->images;
    int first_id = images->image_count;
    images->image_count += added_count;
    images->pixels = memory_resize(images->pixels, images->image_count, sizeof *images->pixels);
    dataset->labels = memory_resize(dataset->labels, images->image_count, sizeof *dataset->labels);
    return first_id;
}

static bool has_python_version(const DatasetKind *kind, const char *data_directory) {
    if (!kind->python_directory) {
        return false;
    }
    AUTO_FREE char *directory = path_join(data_directory, kind->python_directory);
    return file_is_directory(directory);
}

static void set_missing_dataset_error(const DatasetKind *kind, const char *data_directory,
                                      Error *error) {
    if (kind->download_source.base_url) {
        error_set(error, ERROR_NOT_FOUND,
                  "%s is not in %s/%s; download it with " OPERATION_NAME("fetch %s " PARAMETER_NAME(
                      "data") " %s") ", or name its parent directory with " PARAMETER_NAME("data"),
                  kind->name, data_directory, kind->directory, kind->name, data_directory);
    } else {
        error_set(error, ERROR_NOT_FOUND,
                  "%s needs your own copy of its images in %s/%s; put or link it there, or name "
                  "its parent directory with " PARAMETER_NAME("data"),
                  kind->name, data_directory, kind->directory);
    }
    if (has_python_version(kind, data_directory)) {
        error_prepend(error,
                      "%s contains the Python version of %s, and alba reads the binary version",
                      data_directory, kind->name);
    }
}

Dataset *dataset_open(const DatasetKind *kind, const char *data_directory, Error *error) {
    AUTO_FREE char *directory = path_join(data_directory, kind->directory);
    if (!file_is_directory(directory)) {
        set_missing_dataset_error(kind, data_directory, error);
        return nullptr;
    }
    AUTO_FREE char *marker_path = path_join(directory, DATASET_INCOMPLETE_MARKER);
    if (file_exists(marker_path)) {
        error_set(error, ERROR_INVALID_INPUT,
                  "the unpacking of %s was interrupted; run " OPERATION_NAME("fetch %s") " again",
                  directory, kind->name);
        return nullptr;
    }
    OWNED(Dataset) *dataset = dataset_create_empty(kind);
    if (!kind->read(dataset, directory, error)) {
        return nullptr;
    }
    return TAKE(dataset);
}

void dataset_close(Dataset *dataset) {
    if (!dataset) {
        return;
    }
    for (int index = 0; index < COUNT_OF(dataset->mappings); index++) {
        file_unmap(&dataset->mappings[index]);
    }
    free(dataset->labels);
    free(dataset->images.pixels);
    allocation_list_deinit(&dataset->allocations);
    free(dataset);
}

bool dataset_check_labeled(const Dataset *dataset, Error *error) {
    const ImageSet *images = &dataset->images;
    if (dataset->class_count < 2) {
        return error_set_invalid_input(
            error,
            "%s needs two or more class directories, and has %d; to label images yourself, start "
            "with " OPERATION_NAME("query") ", then give " OPERATION_NAME(
                "train") " your " PARAMETER_NAME("labels"),
            images->root_directory, dataset->class_count);
    }
    for (int id = 0; id < images->train_count; id++) {
        if (dataset->labels[id] == NO_LABEL) {
            return error_set_invalid_input(error,
                                           "%s/%s is in no class directory; move it into one",
                                           images->root_directory, images->file_paths[id]);
        }
    }
    return true;
}

Hash dataset_compute_fingerprint(const Dataset *dataset) {
    const ImageSet *images = &dataset->images;
    AUTO_FREE int *ids = create_index_range(images->image_count);
    Hash hash = image_set_hash_images(images, ids, images->image_count);
    hash = hash_number(hash, images->train_count);
    hash = hash_string(hash, images->kind->name);
    hash = hash_number(hash, dataset->class_count);
    if (image_set_is_file_backed(images)) {
        for (int id = 0; id < images->image_count; id++) {
            hash = hash_string(hash, images->file_paths[id]);
        }
    }
    return hash_bytes(hash, dataset->labels, images->image_count * sizeof *dataset->labels);
}
