#include "api/arguments.h"

#include <inttypes.h>

static_assert(ALBA_MAX_RANK <= ARRAY_MAX_RANK);

static const Array ELEMENT_TYPES[] = {
    [ALBA_FLOAT32] = {.kind = NUMBER_FLOAT, .element_bytes = 4},
    [ALBA_FLOAT64] = {.kind = NUMBER_FLOAT, .element_bytes = 8},
    [ALBA_FLOAT16] = {.kind = NUMBER_FLOAT, .element_bytes = 2},
    [ALBA_BFLOAT16] = {.kind = NUMBER_BFLOAT, .element_bytes = 2},
    [ALBA_INT8] = {.kind = NUMBER_SIGNED, .element_bytes = 1},
    [ALBA_INT16] = {.kind = NUMBER_SIGNED, .element_bytes = 2},
    [ALBA_INT32] = {.kind = NUMBER_SIGNED, .element_bytes = 4},
    [ALBA_INT64] = {.kind = NUMBER_SIGNED, .element_bytes = 8},
    [ALBA_UINT8] = {.kind = NUMBER_UNSIGNED, .element_bytes = 1},
    [ALBA_UINT16] = {.kind = NUMBER_UNSIGNED, .element_bytes = 2},
    [ALBA_UINT32] = {.kind = NUMBER_UNSIGNED, .element_bytes = 4},
    [ALBA_UINT64] = {.kind = NUMBER_UNSIGNED, .element_bytes = 8},
};

bool api_check_optional_string(const char *name, const char *text, Error *error) {
    if (text && !*text) {
        return error_set_invalid_input(error, PARAMETER_NAME("%s") " is empty", name);
    }
    return true;
}

bool api_check_required_string(const char *name, const char *text, Error *error) {
    if (!text) {
        return error_set_invalid_input(error, PARAMETER_NAME("%s") " is required", name);
    }
    return api_check_optional_string(name, text, error);
}

bool api_check_paths(const char *out, const char *data, Error *error) {
    return api_check_optional_string("out", out, error) &&
           api_check_optional_string("data", data, error);
}

bool api_check_range(const char *name, int value, int max, Error *error) {
    if (value < 0 || value > max) {
        return error_set_invalid_input(error, PARAMETER_NAME("%s") " must be from 0 to %d, not %d",
                                       name, max, value);
    }
    return true;
}

StringArray api_convert_strings(const char *const *strings) {
    StringArray array = {.items = strings};
    while (strings && strings[array.item_count]) {
        array.item_count++;
    }
    return array;
}

static bool convert_shape(const char *name, const AlbaArray *source, Array *array, Error *error) {
    if (source->rank < 0 || source->rank > ALBA_MAX_RANK) {
        return error_set_invalid_input(error, "%s has the rank %d; it must be from 0 to %d", name,
                                       source->rank, ALBA_MAX_RANK);
    }
    array->rank = source->rank;
    for (int axis = 0; axis < source->rank; axis++) {
        if (source->shape[axis] < 0 || source->shape[axis] > INT_MAX) {
            return error_set_invalid_input(
                error, "%s: axis %d has the length %" PRId64 "; it must be from 0 to %d", name,
                axis, source->shape[axis], INT_MAX);
        }
        array->shape[axis] = source->shape[axis];
    }
    if (array_get_element_count(array) < 0) {
        return error_set_invalid_input(error, "%s is %s, which is too many elements", name,
                                       array_format_shape(array).text);
    }
    return true;
}

bool api_convert_array(const char *name, const AlbaArray *source, Array *array, NamedArray *input,
                       Error *error) {
    if (!source->data && source->rank == 0) {
        return true;
    }
    if (!source->data) {
        return error_set_invalid_input(error, "%s has a shape, but its data is NULL", name);
    }
    if ((unsigned)source->type >= COUNT_OF(ELEMENT_TYPES)) {
        return error_set_invalid_input(
            error, "the elements of %s must be integers or floats of at most 64 bits", name);
    }
    *array = ELEMENT_TYPES[source->type];
    array->data = source->data;
    *input = (NamedArray){.array = array, .name = name};
    return convert_shape(name, source, array, error);
}
