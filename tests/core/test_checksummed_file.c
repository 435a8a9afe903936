#include "core/os/checksummed_file.h"
#include "tests/support/support.h"

static ChecksummedFileState get_file_state(const char *path) {
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile file = {};
    return checksummed_file_open(path, &file, &error);
}

TEST(open_with_absent_path_reports_missing) {
    assert_int_equal(get_file_state("item"), CHECKSUMMED_FILE_MISSING);
}

TEST(open_after_write_gives_aligned_parts) {
    ByteView parts[] = {byte_view_from_string("first"), byte_view_from_string(""),
                        byte_view_from_string("third")};
    ASSERT_SUCCESS(checksummed_file_write("item", parts, COUNT_OF(parts), &error));
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile file = {};
    assert_int_equal(checksummed_file_open("item", &file, &error), CHECKSUMMED_FILE_VALID);
    assert_int_equal(file.part_count, COUNT_OF(parts));
    for (int i = 0; i < COUNT_OF(parts); i++) {
        assert_int_equal(file.parts[i].size, parts[i].size);
        assert_memory_equal(file.parts[i].data, parts[i].data, parts[i].size);
        assert_int_equal((uintptr_t)file.parts[i].data % CACHE_LINE_BYTES, 0);
    }
}

TEST(open_after_any_bit_flip_or_truncation_reports_damage) {
    // The first part fills its cache line, because the checksum does not cover padding.
    char first_part[CACHE_LINE_BYTES];
    memset(first_part, 7, sizeof first_part);
    ByteView parts[] = {{.data = first_part, .size = sizeof first_part},
                        byte_view_from_string("second")};
    ASSERT_SUCCESS(checksummed_file_write("item", parts, COUNT_OF(parts), &error));
    assert_int_equal(get_file_state("item"), CHECKSUMMED_FILE_VALID);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    ASSERT_SUCCESS(file_read("item", SIZE_MAX, &content, &error));
    for (size_t offset = 0; offset < content.length; offset++) {
        content.data[offset] ^= 1;
        write_bytes("item", content.data, content.length);
        assert_int_equal(get_file_state("item"), CHECKSUMMED_FILE_DAMAGED);
        content.data[offset] ^= 1;
        write_bytes("item", content.data, offset);
        assert_int_equal(get_file_state("item"), CHECKSUMMED_FILE_DAMAGED);
    }
}

RUN_CASES(CASE(open_with_absent_path_reports_missing), CASE(open_after_write_gives_aligned_parts),
          CASE(open_after_any_bit_flip_or_truncation_reports_damage))
