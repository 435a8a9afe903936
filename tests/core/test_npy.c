#include "core/formats/npy.h"
#include "tests/support/support.h"

// A version 2 file.
static ByteView create_npy_file(const char *header, const void *data, size_t data_bytes) {
    uint32_t header_length = (uint32_t)strlen(header);
    StringBuffer file = {};
    string_buffer_append(&file, "\x93NUMPY\x02\x00", 8);
    string_buffer_append(&file, (const char *)&header_length, sizeof header_length);
    string_buffer_append_string(&file, header);
    string_buffer_append(&file, data, data_bytes);
    return (ByteView){.data = allocation_list_add(&scratch, file.data), .size = file.length};
}

static bool parse_npy(ByteView file, Array *array) {
    return npy_parse(file, array, &error);
}

static void expect_values(const char *type, const char *fortran_order, const void *data,
                          size_t data_bytes, const double *expected) {
    const char *header =
        FORMAT("{'shape': (2, 3), 'fortran_order': %s, 'descr': '%s'}\n", fortran_order, type);
    Array array;
    ASSERT_SUCCESS(parse_npy(create_npy_file(header, data, data_bytes), &array));
    float actual[6];
    array_to_floats(&array, 0, COUNT_OF(actual), actual);
    EXPECT(compute_relative_error(actual, expected, COUNT_OF(actual)) == 0,
           "the values of type %s differ", type);
}

TEST(parse_with_each_type_and_order_gives_the_same_values) {
    const double expected[] = {0, 1, -2, 3, 4, 200};
    expect_values("<f4", "False", (float[]){0, 1, -2, 3, 4, 200}, 24, expected);
    expect_values("<f8", "True", (double[]){0, 3, 1, 4, -2, 200}, 48, expected);
    expect_values("<i8", "False", (int64_t[]){0, 1, -2, 3, 4, 200}, 48, expected);
    expect_values("<i4", "True", (int32_t[]){0, 3, 1, 4, -2, 200}, 24, expected);
    expect_values(">i2", "False", "\0\0\0\1\xff\xfe\0\3\0\4\0\xc8", 12, expected);
    expect_values("<f2", "False", (uint16_t[]){0, 0x3c00, 0xc000, 0x4200, 0x4400, 0x5a40}, 12,
                  expected);
    expect_values(">f4", "False",
                  "\0\0\0\0\x3f\x80\0\0\xc0\0\0\0\x40\x40\0\0\x40\x80\0\0\x43\x48\0\0", 24,
                  expected);
    expect_values("|u1", "False", (uint8_t[]){0, 1, 2, 3, 4, 200}, 6,
                  (double[]){0, 1, 2, 3, 4, 200});
}

TEST(float16_with_subnormal_and_nonfinite_values_converts_exactly) {
    uint16_t bits[] = {0x0001, 0x83ff, 0x7bff, 0xfc00, 0x7e00};
    Array array = {.data = bits,
                   .kind = NUMBER_FLOAT,
                   .element_bytes = 2,
                   .rank = 1,
                   .shape = {COUNT_OF(bits)}};
    assert_true(array_get_element(&array, 0) == 0x1p-24);
    assert_true(array_get_element(&array, 1) == -1023 * 0x1p-24);
    assert_true(array_get_element(&array, 2) == 65504);
    assert_true(array_get_element(&array, 3) == -INFINITY);
    assert_true(isnan(array_get_element(&array, 4)));
}

TEST(parse_with_invalid_header_fails) {
    static const char *const cases[][2] = {
        {"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "pickled"},
        {"{'descr': '<c8', 'fortran_order': False, 'shape': (1,)}", "not supported"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}", "truncated"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (2000000000, 2000000000, 2000000000)}",
         "too large"},
    };
    Array array;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(npy_parse(create_npy_file(cases[i][0], "12345678", 8), &array, &error));
        EXPECT_CONTAINS(error.message, cases[i][1]);
    }
}

RUN_CASES(CASE(parse_with_each_type_and_order_gives_the_same_values),
          CASE(float16_with_subnormal_and_nonfinite_values_converts_exactly),
          CASE(parse_with_invalid_header_fails))
