#include "experiments/embeddings/array_file.h"

#include "core/base/memory.h"
#include "nn/math/quantized_matrix.h"

// Squared distances between rows of this norm still fit in f32.
constexpr double MAX_ROW_NORM = 1e15;

bool array_file_open(const char *path, ArrayFile *file, Error *error) {
    *file = (ArrayFile){};
    size_t size_bytes;
    if (!file_read_snapshot(path, &file->content, &size_bytes, error)) {
        return false;
    }
    if (!npy_parse((ByteView){.data = file->content, .size = size_bytes}, &file->array, error)) {
        array_file_close(file);
        return error_add_context(error, "%s", path);
    }
    return true;
}

void array_file_close(ArrayFile *file) {
    free(file->content);
    *file = (ArrayFile){};
}

static bool check_shape(const Array *array, const char *name, Error *error) {
    if (array->rank != 2 || array_get_element_count(array) == 0) {
        return error_set_invalid_input(error,
                                       "%s is %s; embeddings are n x d, one row for each point",
                                       name, array_format_shape(array).text);
    }
    if (array->shape[1] > MAX_QUANTIZED_COLUMN_COUNT) {
        return error_set_invalid_input(error, "%s has %lld columns, and the limit is %d", name,
                                       (long long)array->shape[1], MAX_QUANTIZED_COLUMN_COUNT);
    }
    return true;
}

static bool check_values(Matrix matrix, const char *name, Error *error) {
    const RowKernels *kernels = row_kernels_get_current();
    int invalid_row = matrix.row_count;
#pragma omp parallel for reduction(min : invalid_row)
    for (int i = 0; i < matrix.row_count; i++) {
        const float *row = matrix_get_row(matrix, i);
        // Negated, so that a NaN is invalid too.
        if (!(kernels->compute_dot_product(row, row, matrix.column_count) <
              MAX_ROW_NORM * MAX_ROW_NORM)) {
            invalid_row = MIN(invalid_row, i);
        }
    }
    if (invalid_row == matrix.row_count) {
        return true;
    }
    if (matrix_find_nonfinite_row(matrix_slice_rows(matrix, invalid_row, 1)) == 0) {
        return error_set_invalid_input(error, "%s: row %d holds a NaN or an infinity", name,
                                       invalid_row);
    }
    return error_set_invalid_input(
        error, "%s: row %d is longer than the limit of %g; scale the array down", name, invalid_row,
        MAX_ROW_NORM);
}

bool feature_matrix_init(FeatureMatrix *features, const Array *array, const char *name,
                         ArrayFile *file, Error *error) {
    *features = (FeatureMatrix){};
    if (!check_shape(array, name, error)) {
        return false;
    }
    Matrix matrix = {
        .data = array->data,
        .row_count = (int)array->shape[0],
        .column_count = (int)array->shape[1],
    };
    AUTO_FREE float *converted_values = nullptr;
    if (!array_is_native_float32(array)) {
        int64_t element_count = array_get_element_count(array);
        converted_values = NEW_ALIGNED(float, element_count);
        array_to_floats(array, 0, element_count, converted_values);
        matrix.data = converted_values;
    }
    if (!check_values(matrix, name, error)) {
        return false;
    }
    AUTO_FREE void *content = file ? TAKE(file->content) : nullptr;
    features->matrix = matrix;
    features->allocation = converted_values ? (void *)TAKE(converted_values) : TAKE(content);
    return true;
}

void feature_matrix_deinit(FeatureMatrix *features) {
    free(features->allocation);
    *features = (FeatureMatrix){};
}
