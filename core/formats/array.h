// A borrowed n-dimensional array in a file's representation, and its conversion to floats.
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr int ARRAY_MAX_RANK = 8;

typedef enum {
    NUMBER_FLOAT,
    NUMBER_BFLOAT,
    NUMBER_SIGNED,
    NUMBER_UNSIGNED
} NumberKind;

typedef struct {
    const void *data; // need not be aligned
    NumberKind kind;
    int element_bytes; // 1, 2, 4 or 8
    bool is_big_endian;
    bool is_column_major;
    int rank;
    int64_t shape[ARRAY_MAX_RANK];
} Array;

// -1 if the shape has more than 2^50 elements. A size in bytes therefore never overflows.
int64_t array_get_element_count(const Array *array);
// The size of `data`, for an array whose element count is not -1.
size_t array_get_byte_count(const Array *array);
// Here and below, an index is row-major whatever the array's storage order.
double array_get_element(const Array *array, int64_t index);
void array_to_floats(const Array *array, int64_t first_index, int64_t count, float *output);
// Whether `data` can be used as row-major floats without conversion.
bool array_is_native_float32(const Array *array);

typedef struct {
    char text[24 * ARRAY_MAX_RANK];
} ShapeString;

// "50000 x 512".
ShapeString array_format_shape(const Array *array);
