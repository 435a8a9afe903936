#include "tests/support/matrix_fixtures.h"

#include "core/formats/npy.h"

Matrix create_clustered_rows(Rng *rng, int row_count, int column_count, int cluster_count,
                             float stddev) {
    float *centers = create_random_floats(rng, (size_t)cluster_count * column_count);
    float *values = create_random_floats(rng, (size_t)row_count * column_count);
    for (int i = 0; i < row_count * column_count; i++) {
        values[i] = centers[i % (cluster_count * column_count)] + stddev * values[i];
    }
    Matrix matrix = {.data = values, .row_count = row_count, .column_count = column_count};
    matrix_normalize_rows(matrix, values);
    return matrix;
}

Matrix create_random_probabilities(Rng *rng, int row_count, int class_count) {
    float *values = create_random_floats(rng, (size_t)row_count * class_count);
    matrix_apply_softmax(values, row_count, class_count, 0.6F);
    return (Matrix){.data = values, .row_count = row_count, .column_count = class_count};
}

void write_float_npy(const char *path, Matrix matrix, int sample_count) {
    Array array = {
        .data = matrix.data,
        .kind = NUMBER_FLOAT,
        .element_bytes = sizeof(float),
        .rank = 2,
        .shape = {matrix.row_count, matrix.column_count},
    };
    if (sample_count > 0) {
        array.rank = 3;
        array.shape[0] = sample_count;
        array.shape[1] = matrix.row_count / sample_count;
        array.shape[2] = matrix.column_count;
    }
    ASSERT_SUCCESS(npy_write(path, &array, &error));
}

void write_label_npy(const char *path, int row_count, int labeled_count, int class_count) {
    int *labels = ALLOCATE(int, row_count);
    for (int i = 0; i < row_count; i++) {
        labels[i] = i < labeled_count ? i % class_count : -1;
    }
    Array array = {
        .data = labels,
        .kind = NUMBER_SIGNED,
        .element_bytes = sizeof(int),
        .rank = 1,
        .shape = {row_count},
    };
    ASSERT_SUCCESS(npy_write(path, &array, &error));
}
