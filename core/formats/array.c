#include "core/formats/array.h"

#include <assert.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "files are read and written as little-endian");

constexpr int64_t MAX_ELEMENT_COUNT = INT64_C(1) << 50;
constexpr int64_t MAX_SERIAL_ELEMENT_COUNT = 1 << 16;

int64_t array_get_element_count(const Array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (ckd_mul(&count, count, array->shape[axis]) || count > MAX_ELEMENT_COUNT) {
            return -1;
        }
    }
    return count;
}

size_t array_get_byte_count(const Array *array) {
    int64_t element_count = array_get_element_count(array);
    assert(element_count >= 0);
    return (size_t)element_count * (size_t)array->element_bytes;
}

static int64_t get_storage_index(const Array *array, int64_t index) {
    if (!array->is_column_major) {
        return index;
    }
    int64_t storage_index = 0;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        storage_index = storage_index * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return storage_index;
}

// Returns the element in the high bits, so that a right shift extends it with or without the sign.
static uint64_t load_bits(const Array *array, int64_t index) {
    const char *element =
        (const char *)array->data + get_storage_index(array, index) * array->element_bytes;
    uint64_t bits = 0;
    switch (array->element_bytes) { // a memcpy of constant size compiles to one load
    case 1:
        memcpy(&bits, element, 1);
        break;
    case 2:
        memcpy(&bits, element, 2);
        break;
    case 4:
        memcpy(&bits, element, 4);
        break;
    default:
        memcpy(&bits, element, 8);
        break;
    }
    return array->is_big_endian ? __builtin_bswap64(bits) : bits << (64 - 8 * array->element_bytes);
}

// Without F16C, _Float16 is converted by a library call, which makes reading a quarter slower.
static float convert_half_to_float(uint32_t bits) {
    uint32_t exponent = bits >> 10 & 0x1f;
    uint32_t fraction = bits & 0x3ff;
    union {
        uint32_t bits;
        float value;
    } magnitude = {.bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13};
    if (exponent == 0) {
        magnitude.value = (float)fraction * 0x1p-24F;
    }
    magnitude.bits |= (bits & 0x8000) << 16;
    return magnitude.value;
}

double array_get_element(const Array *array, int64_t index) {
    // The last element of each array overlaps the high bits.
    union {
        uint64_t bits;
        double float64;
        float float32[2];
        uint16_t float16[4];
    } element = {.bits = load_bits(array, index)};
    int shift = 64 - 8 * array->element_bytes;
    if (array->kind == NUMBER_SIGNED) {
        return (double)((int64_t)element.bits >> shift);
    }
    if (array->kind == NUMBER_UNSIGNED) {
        return (double)(element.bits >> shift);
    }
    // A bfloat16 is the high half of a float.
    if (array->kind == NUMBER_BFLOAT || array->element_bytes == 4) {
        return element.float32[1];
    }
    if (array->element_bytes == 2) {
        return convert_half_to_float(element.float16[3]);
    }
    return element.float64;
}

static bool has_float32_layout(const Array *array) {
    return array->kind == NUMBER_FLOAT && array->element_bytes == sizeof(float) &&
           !array->is_big_endian && !array->is_column_major;
}

bool array_is_native_float32(const Array *array) {
    return has_float32_layout(array) && (uintptr_t)array->data % alignof(float) == 0;
}

void array_to_floats(const Array *array, int64_t first_index, int64_t count, float *output) {
    if (has_float32_layout(array)) {
        memcpy(output, (const char *)array->data + first_index * sizeof(float),
               count * sizeof(float));
        return;
    }
#pragma omp parallel for if (count > MAX_SERIAL_ELEMENT_COUNT)
    for (int64_t i = 0; i < count; i++) {
        output[i] = (float)array_get_element(array, first_index + i);
    }
}

ShapeString array_format_shape(const Array *array) {
    ShapeString shape = {.text = "a single number"};
    size_t length = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        const char *separator = axis > 0 ? " x " : "";
        length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64,
                                   separator, array->shape[axis]);
    }
    return shape;
}
