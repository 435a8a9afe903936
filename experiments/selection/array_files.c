#include "experiments/selection/array_files.h"

#include "experiments/embeddings/image_ids.h"

// Leaves `input` as {} if `path` is nullptr.
static bool open_optional_array(const char *path, ArrayFile *file, NamedArray *input,
                                Error *error) {
    if (!path) {
        return true;
    }
    *input = (NamedArray){.array = &file->array, .name = path};
    return array_file_open(path, file, error);
}

// nullptr unless the embeddings have a file of image ids. The caller frees the result.
static int *read_first_copy_indices(NamedArray embeddings) {
    const Array *array = embeddings.array;
    if (!array || array->rank != 2 || array_get_element_count(array) == 0) {
        return nullptr;
    }
    AUTO_FREE char *ids_path = image_ids_get_path(embeddings.name);
    // The file is optional, and one that does not fit describes another array.
    Error ignored_error;
    return image_ids_find_first_copies(ids_path, (int)array->shape[0], &ignored_error);
}

Selection *select_from_array_files(ArrayPaths paths, const ArraySelectionConfig *config,
                                   Error *error) {
    [[gnu::cleanup(array_file_close)]] ArrayFile embeddings_file = {};
    [[gnu::cleanup(array_file_close)]] ArrayFile probabilities_file = {};
    [[gnu::cleanup(array_file_close)]] ArrayFile labels_file = {};
    InputArrays arrays = {.embeddings_file = &embeddings_file};
    if (!open_optional_array(paths.embeddings_path, &embeddings_file, &arrays.embeddings, error) ||
        !open_optional_array(paths.probabilities_path, &probabilities_file, &arrays.probabilities,
                             error) ||
        !open_optional_array(paths.labels_path, &labels_file, &arrays.labels, error)) {
        return nullptr;
    }
    AUTO_FREE int *first_copy_indices = read_first_copy_indices(arrays.embeddings);
    arrays.first_copy_indices = first_copy_indices;
    return select_from_arrays(&arrays, config, error);
}
