// A file is the magic string, two version bytes, the header's length, the header (a Python dict
// literal), and the data.
#include "core/formats/npy.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/base/memory.h"

constexpr char MAGIC[] = "\x93NUMPY";
constexpr size_t MAGIC_BYTES = sizeof MAGIC - 1;
constexpr size_t LENGTH_OFFSET = MAGIC_BYTES + 2;
constexpr size_t MAX_HEADER_BYTES = 1 << 16;
constexpr size_t DATA_ALIGNMENT = 64;
constexpr size_t MAX_QUOTED_TYPE_LENGTH = 40;

// Returns the text after "'key': ", or "".
static const char *find_header_value(const char *header, const char *key) {
    const char *cursor = strstr(header, key);
    if (!cursor) {
        return "";
    }
    cursor += strlen(key);
    cursor += strspn(cursor, "'\"");
    return cursor + strspn(cursor, ": ");
}

// `descriptor` starts with a quoted byte order, type code and size, such as '<f4'.
static bool is_supported_type(const char *descriptor) {
    if (strlen(descriptor) < 5 || !strchr("'\"", descriptor[0]) || descriptor[4] != descriptor[0]) {
        return false;
    }
    const char *supported_sizes = descriptor[2] == 'f' ? "248" : "1248";
    return strchr("<>|=", descriptor[1]) && strchr("fiub", descriptor[2]) &&
           strchr(supported_sizes, descriptor[3]);
}

static NumberKind get_number_kind(char type_code) {
    switch (type_code) {
    case 'f':
        return NUMBER_FLOAT;
    case 'i':
        return NUMBER_SIGNED;
    default:
        return NUMBER_UNSIGNED;
    }
}

static bool parse_type(const char *descriptor, Array *array, Error *error) {
    if (strlen(descriptor) > 3 && descriptor[2] == 'O') {
        return error_set_invalid_input(error, "it holds pickled Python objects; save a numeric "
                                              "array, such as np.asarray(x, np.float32)");
    }
    if (!is_supported_type(descriptor)) {
        size_t length = strcspn(descriptor, ",");
        return error_set_invalid_input(error,
                                       "its type %.*s is not supported; save floats or integers",
                                       (int)MIN(length, MAX_QUOTED_TYPE_LENGTH), descriptor);
    }
    array->is_big_endian = descriptor[1] == '>';
    array->kind = get_number_kind(descriptor[2]);
    array->element_bytes = descriptor[3] - '0';
    return true;
}

static bool parse_shape(const char *tuple, Array *array) {
    constexpr char SEPARATORS[] = ", L"; // Python 2 wrote "3L"
    if (*tuple != '(') {
        return false;
    }
    const char *cursor = tuple + 1 + strspn(tuple + 1, SEPARATORS);
    while (isdigit((unsigned char)*cursor)) {
        char *digits_end;
        long long extent = strtoll(cursor, &digits_end, 10);
        if (array->rank == ARRAY_MAX_RANK || extent > INT32_MAX) {
            return false;
        }
        array->shape[array->rank] = extent;
        array->rank++;
        cursor = digits_end + strspn(digits_end, SEPARATORS);
    }
    return *cursor == ')' && array_get_element_count(array) >= 0;
}

static bool parse_header(ByteView header_bytes, Array *array, Error *error) {
    AUTO_FREE char *header = NEW(char, header_bytes.size + 1);
    memcpy(header, header_bytes.data, header_bytes.size);
    if (!parse_type(find_header_value(header, "descr"), array, error)) {
        return false;
    }
    const char *fortran_order = find_header_value(header, "fortran_order");
    array->is_column_major = string_starts_with(fortran_order, "True");
    if (!array->is_column_major && !string_starts_with(fortran_order, "False")) {
        return error_set_invalid_input(error, "its header is damaged");
    }
    if (!parse_shape(find_header_value(header, "shape"), array)) {
        return error_set_invalid_input(error, "its shape is damaged or too large");
    }
    return true;
}

bool npy_has_magic(ByteView file) {
    return file.size >= MAGIC_BYTES && memcmp(file.data, MAGIC, MAGIC_BYTES) == 0;
}

static bool split_file(ByteView file, ByteView *header, ByteView *data, Error *error) {
    const unsigned char *bytes = file.data;
    if (file.size >= 2 && memcmp(bytes, "PK", 2) == 0) {
        return error_set_invalid_input(
            error, "this is a zip archive (.npz or a PyTorch file); save one array with np.save");
    }
    if (file.size < LENGTH_OFFSET + sizeof(uint32_t) || !npy_has_magic(file)) {
        return error_set_invalid_input(error,
                                       "this is not a .npy file; save the array with np.save");
    }
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3) {
        return error_set_invalid_input(error, ".npy version %d is not supported", version);
    }
    size_t length_field_bytes = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    size_t header_offset = LENGTH_OFFSET + length_field_bytes;
    size_t header_length = 0;
    memcpy(&header_length, bytes + LENGTH_OFFSET, length_field_bytes);
    if (header_length > MAX_HEADER_BYTES || header_length > file.size - header_offset) {
        return error_set_invalid_input(error, "its header is truncated or damaged");
    }
    size_t data_offset = header_offset + header_length;
    *header = (ByteView){.data = bytes + header_offset, .size = header_length};
    *data = (ByteView){.data = bytes + data_offset, .size = file.size - data_offset};
    return true;
}

bool npy_parse(ByteView file, Array *array, Error *error) {
    *array = (Array){};
    ByteView header;
    ByteView data;
    if (!split_file(file, &header, &data, error) || !parse_header(header, array, error)) {
        return false;
    }
    size_t expected_bytes = array_get_byte_count(array);
    if (data.size != expected_bytes) {
        const char *cause =
            data.size < expected_bytes ? "it is truncated" : "it holds more than one array";
        return error_set_invalid_input(error, "%s: its shape %s takes %zu bytes, and it holds %zu",
                                       cause, array_format_shape(array).text, expected_bytes,
                                       data.size);
    }
    array->data = data.data;
    return true;
}

// Padded so that the data is aligned in a version 1 file.
static StringBuffer format_header(const Array *array) {
    StringBuffer header = {};
    string_buffer_append_format(&header, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (",
                                array->kind == NUMBER_FLOAT ? 'f' : 'i', array->element_bytes);
    for (int axis = 0; axis < array->rank; axis++) {
        string_buffer_append_format(&header, "%" PRId64 ",", array->shape[axis]);
    }
    string_buffer_append_string(&header, "), }");
    size_t unpadded_end = LENGTH_OFFSET + sizeof(uint16_t) + header.length + strlen("\n");
    int padding_length = (int)(ROUND_UP(unpadded_end, DATA_ALIGNMENT) - unpadded_end);
    string_buffer_append_format(&header, "%*s\n", padding_length, "");
    return header;
}

bool npy_write(const char *path, const Array *array, Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer header = format_header(array);
    uint8_t version[] = {1, 0};
    uint16_t header_length = (uint16_t)header.length;
    ByteView parts[] = {
        {.data = MAGIC, .size = MAGIC_BYTES},
        {.data = version, .size = sizeof version},
        {.data = &header_length, .size = sizeof header_length},
        {.data = header.data, .size = header.length},
        {.data = array->data, .size = array_get_byte_count(array)},
    };
    return file_write(path, parts, COUNT_OF(parts), error);
}
