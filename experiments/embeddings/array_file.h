// The user's own arrays: .npy files, and embeddings of any element type.
#pragma once

#include "core/formats/npy.h"
#include "nn/math/matrix.h"

// A copy in memory, not a mapping: numpy.save rewrites a file in place.
typedef struct {
    void *content;
    Array array; // lies in `content`
} ArrayFile;

[[nodiscard]] bool array_file_open(const char *path, ArrayFile *file, Error *error);
// Accepts {}.
void array_file_close(ArrayFile *file);

typedef struct {
    Matrix matrix;
    void *allocation; // contains the values; nullptr if `matrix` borrows those of the array
} FeatureMatrix;

// Fails unless `array` is n x d, with finite values. `name` identifies it in error messages. If
// `file` is not nullptr, it contains `array`, whose data it gives up on success.
[[nodiscard]] bool feature_matrix_init(FeatureMatrix *features, const Array *array,
                                       const char *name, ArrayFile *file, Error *error);
// Accepts {}.
void feature_matrix_deinit(FeatureMatrix *features);
