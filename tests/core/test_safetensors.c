#include "core/formats/safetensors.h"
#include "tests/support/support.h"

static ByteView create_safetensors_file(void) {
    SafetensorsWriter writer = safetensors_begin(nullptr);
    safetensors_add_tensor(&writer, "a", 1, (int[]){1});
    safetensors_add_tensor(&writer, "b", 2, (int[]){1, 2});
    StringBuffer file = safetensors_finish(&writer);
    string_buffer_append(&file, (const char *)(float[]){1, 2, 3}, 12);
    return (ByteView){.data = allocation_list_add(&scratch, file.data), .size = file.length};
}

TEST(read_floats_returns_written_values_only_for_their_shape) {
    [[gnu::cleanup(safetensors_deinit)]] Safetensors tensors = {};
    ASSERT_SUCCESS(safetensors_parse(create_safetensors_file(), &tensors, &error));
    AUTO_FREE float *actual = safetensors_read_floats(&tensors, "b", 2, (int[]){1, 2}, &error);
    float expected[] = {2, 3};
    assert_memory_equal(actual, expected, sizeof expected);
    assert_null(safetensors_read_floats(&tensors, "b", 2, (int[]){2, 1}, &error));
}

TEST(parse_with_truncated_file_fails) {
    ByteView file = create_safetensors_file();
    Safetensors tensors;
    for (size_t size = 0; size < file.size; size++) {
        ByteView truncated = {.data = file.data, .size = size};
        assert_false(safetensors_parse(truncated, &tensors, &error));
    }
    ByteView oversized_header = byte_view_from_string("\xff\xff\xff\xff\xff\xff\xff\x7f{}");
    assert_false(safetensors_parse(oversized_header, &tensors, &error));
}

RUN_CASES(CASE(read_floats_returns_written_values_only_for_their_shape),
          CASE(parse_with_truncated_file_fails))
