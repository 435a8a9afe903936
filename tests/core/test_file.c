#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/support.h"

TEST(write_through_symbolic_link_keeps_link_and_permissions) {
    assert_int_equal(symlink("target", "link"), 0);
    ASSERT_SUCCESS(file_write_text_in(".", "link", "first, while the link dangles", &error));
    assert_int_equal(chmod("target", 0600), 0);
    ASSERT_SUCCESS(file_write_text_in(".", "link", "second", &error));
    struct stat status;
    assert_true(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat("target", &status) == 0 && (status.st_mode & 0777) == 0600);
    assert_string_equal(read_text("target"), "second");
}

TEST(write_to_redirected_standard_output_appends) {
    write_text("target", "first");
    assert_int_equal(symlink("/proc/self/fd/1", "output"), 0);
    fflush(stdout);
    int saved_descriptor = dup(STDOUT_FILENO);
    int target_descriptor = open("target", O_WRONLY | O_APPEND);
    dup2(target_descriptor, STDOUT_FILENO);
    bool is_written = file_write_text_in(".", "output", ", second", &error);
    dup2(saved_descriptor, STDOUT_FILENO);
    close(saved_descriptor);
    close(target_descriptor);
    ASSERT_SUCCESS(is_written);
    assert_string_equal(read_text("target"), "first, second");
}

TEST(read_with_absent_or_oversized_file_sets_the_error_code) {
    StringBuffer content;
    assert_false(file_read("absent", 4, &content, &error));
    assert_int_equal(error.code, ERROR_NOT_FOUND);
    write_text("five", "12345");
    assert_false(file_read("five", 4, &content, &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    assert_null(content.data);
    ASSERT_SUCCESS(file_read("five", 5, &content, &error));
    string_buffer_deinit(&content);
}

TEST(read_with_empty_file_gives_an_empty_string) {
    write_text("empty", "");
    assert_string_equal(read_text("empty"), "");
}

RUN_CASES(CASE(write_through_symbolic_link_keeps_link_and_permissions),
          CASE(write_to_redirected_standard_output_appends),
          CASE(read_with_absent_or_oversized_file_sets_the_error_code),
          CASE(read_with_empty_file_gives_an_empty_string))
