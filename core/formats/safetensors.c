#include "core/formats/safetensors.h"

#include "core/base/memory.h"

constexpr uint64_t MIN_HEADER_BYTES = sizeof "{}" - 1;
constexpr uint64_t MAX_HEADER_BYTES = 16 << 20;
constexpr size_t DATA_ALIGNMENT = 8;
constexpr char METADATA_KEY[] = "__metadata__";

static const struct {
    const char *name;
    NumberKind kind;
    int element_bytes;
} DATA_TYPES[] = {
    {.name = "F32", .kind = NUMBER_FLOAT, .element_bytes = 4},
    {.name = "F16", .kind = NUMBER_FLOAT, .element_bytes = 2},
    {.name = "BF16", .kind = NUMBER_BFLOAT, .element_bytes = 2},
    {.name = "F64", .kind = NUMBER_FLOAT, .element_bytes = 8},
    {.name = "I64", .kind = NUMBER_SIGNED, .element_bytes = 8},
    {.name = "I32", .kind = NUMBER_SIGNED, .element_bytes = 4},
    {.name = "I16", .kind = NUMBER_SIGNED, .element_bytes = 2},
    {.name = "I8", .kind = NUMBER_SIGNED, .element_bytes = 1},
    {.name = "U8", .kind = NUMBER_UNSIGNED, .element_bytes = 1},
    {.name = "BOOL", .kind = NUMBER_UNSIGNED, .element_bytes = 1},
};

static bool parse_data_type(const char *type_name, Array *tensor) {
    for (int i = 0; i < COUNT_OF(DATA_TYPES); i++) {
        if (string_equals(type_name, DATA_TYPES[i].name)) {
            tensor->kind = DATA_TYPES[i].kind;
            tensor->element_bytes = DATA_TYPES[i].element_bytes;
            return true;
        }
    }
    return false;
}

static bool parse_shape(const Json *shape, Array *tensor) {
    if (!json_is_array(shape) || json_get_length(shape) > ARRAY_MAX_RANK) {
        return false;
    }
    JSON_EACH (extent, shape) {
        if (!json_is_integer_in_range(extent, 0, INT32_MAX)) {
            return false;
        }
        tensor->shape[tensor->rank] = (int64_t)json_as_double(extent);
        tensor->rank++;
    }
    return array_get_element_count(tensor) >= 0;
}

static bool parse_offsets(const Json *offsets, ByteView data, Array *tensor) {
    const Json *begin = json_get_item(offsets, 0);
    const Json *end = json_get_item(offsets, 1);
    if (!json_is_integer_in_range(begin, 0, (double)data.size) ||
        !json_is_integer_in_range(end, json_as_double(begin), (double)data.size)) {
        return false;
    }
    size_t begin_offset = (size_t)json_as_double(begin);
    size_t end_offset = (size_t)json_as_double(end);
    tensor->data = (const char *)data.data + begin_offset;
    return end_offset - begin_offset == array_get_byte_count(tensor);
}

static bool parse_entry(const Json *entry, ByteView data, Array *tensor, Error *error) {
    *tensor = (Array){};
    const char *name = json_get_key(entry);
    const char *type_name = json_get_string(entry, "dtype");
    if (!parse_data_type(type_name, tensor)) {
        return error_set_invalid_input(error, "the tensor %s has the unsupported type \"%s\"", name,
                                       type_name);
    }
    if (!parse_shape(json_get(entry, "shape"), tensor)) {
        return error_set_invalid_input(error, "the tensor %s has no valid shape", name);
    }
    if (!parse_offsets(json_get(entry, "data_offsets"), data, tensor)) {
        return error_set_invalid_input(
            error, "the tensor %s does not fit the file; it is truncated or damaged", name);
    }
    return true;
}

bool safetensors_parse(ByteView file, Safetensors *tensors, Error *error) {
    *tensors = (Safetensors){};
    uint64_t header_bytes = 0;
    if (file.size >= sizeof header_bytes) {
        memcpy(&header_bytes, file.data, sizeof header_bytes);
    }
    if (header_bytes < MIN_HEADER_BYTES || header_bytes > MAX_HEADER_BYTES ||
        header_bytes > file.size - sizeof header_bytes) {
        return error_set_invalid_input(error, "this is not a safetensors file, or it is truncated");
    }
    const char *header_text = (const char *)file.data + sizeof header_bytes;
    OWNED(Json) *header = json_parse(header_text, header_bytes, error);
    if (!json_is_object(header)) {
        return error_set_invalid_input(
            error, "this is not a safetensors file: its header is not a JSON object");
    }
    ByteView data = {.data = header_text + header_bytes,
                     .size = file.size - sizeof header_bytes - header_bytes};
    JSON_EACH (entry, header) {
        Array tensor;
        if (!string_equals(json_get_key(entry), METADATA_KEY) &&
            !parse_entry(entry, data, &tensor, error)) {
            return false;
        }
    }
    *tensors = (Safetensors){.header = TAKE(header), .data = data};
    return true;
}

void safetensors_deinit(Safetensors *tensors) {
    json_destroy(tensors->header);
    *tensors = (Safetensors){};
}

bool safetensors_has_tensor(const Safetensors *tensors, const char *name) {
    return json_get(tensors->header, name) != nullptr;
}

bool safetensors_find_tensor(const Safetensors *tensors, const char *name, Array *tensor,
                             Error *error) {
    const Json *entry = json_get(tensors->header, name);
    if (!entry) {
        return error_set_invalid_input(error, "there is no tensor %s", name);
    }
    return parse_entry(entry, tensors->data, tensor, error);
}

static Array describe_float_tensor(int rank, const int *shape) {
    Array tensor = {.kind = NUMBER_FLOAT, .element_bytes = sizeof(float), .rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        tensor.shape[axis] = shape[axis];
    }
    return tensor;
}

float *safetensors_read_floats(const Safetensors *tensors, const char *name, int rank,
                               const int *shape, Error *error) {
    Array stored;
    if (!safetensors_find_tensor(tensors, name, &stored, error)) {
        return nullptr;
    }
    Array expected = describe_float_tensor(rank, shape);
    if (stored.rank != rank || memcmp(stored.shape, expected.shape, sizeof expected.shape) != 0) {
        error_set(error, ERROR_INVALID_INPUT, "the tensor %s is %s, and this network needs %s",
                  name, array_format_shape(&stored).text, array_format_shape(&expected).text);
        return nullptr;
    }
    int64_t element_count = array_get_element_count(&stored);
    float *values = NEW_ALIGNED(float, element_count);
    array_to_floats(&stored, 0, element_count, values);
    return values;
}

const Json *safetensors_get_metadata(const Safetensors *tensors) {
    return json_get(tensors->header, METADATA_KEY);
}

SafetensorsWriter safetensors_begin(const Json *metadata) {
    SafetensorsWriter writer = {.header = json_create_object()};
    if (metadata) {
        json_set(writer.header, METADATA_KEY, json_copy(metadata));
    }
    return writer;
}

void safetensors_add_tensor(SafetensorsWriter *writer, const char *name, int rank,
                            const int *shape) {
    Array tensor = describe_float_tensor(rank, shape);
    size_t end_offset = writer->data_bytes + array_get_byte_count(&tensor);
    double offsets[] = {(double)writer->data_bytes, (double)end_offset};
    Json *entry = json_add_object(writer->header, name);
    json_add_string(entry, "dtype", "F32");
    json_set(entry, "shape", json_from_ints(shape, rank));
    json_set(entry, "data_offsets", json_from_doubles(offsets, COUNT_OF(offsets)));
    writer->data_bytes = end_offset;
}

StringBuffer safetensors_finish(SafetensorsWriter *writer) {
    AUTO_FREE char *header_text = json_format(writer->header);
    uint64_t header_bytes = ROUND_UP(strlen(header_text), DATA_ALIGNMENT); // padded with spaces
    StringBuffer prefix = {};
    string_buffer_append(&prefix, (const char *)&header_bytes, sizeof header_bytes);
    string_buffer_append_format(&prefix, "%-*s", (int)header_bytes, header_text);
    json_destroy(writer->header);
    *writer = (SafetensorsWriter){};
    return prefix;
}
