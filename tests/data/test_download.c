// Downloads of data sets, from a mock server.
#include <archive.h>
#include <archive_entry.h>

#include "data/datasets/digest.h"
#include "data/datasets/registry.h"
#include "data/remote/download.h"
#include "data/remote/fetch.h"
#include "data/remote/hub.h"
#include "tests/support/http_server.h"

// A file of zeros, or a symbolic link unless `link_target` is nullptr.
static void add_archive_entry(struct archive *writer, const char *path, const char *link_target,
                              size_t size_bytes) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_filetype(entry, link_target ? AE_IFLNK : AE_IFREG);
    archive_entry_set_symlink(entry, link_target);
    archive_entry_set_size(entry, (la_int64_t)size_bytes);
    archive_write_header(writer, entry);
    archive_write_data(writer, ALLOCATE(char, size_bytes), size_bytes);
    archive_entry_free(entry);
}

// It also has entries whose paths lead outside the output directory.
static ByteView create_cifar100_archive() {
    constexpr size_t CAPACITY_BYTES = 1 << 16;
    constexpr size_t RECORD_BYTES = 3074;
    char *bytes = ALLOCATE(char, CAPACITY_BYTES);
    size_t size_bytes;
    struct archive *writer = archive_write_new();
    archive_write_add_filter_gzip(writer);
    archive_write_set_format_ustar(writer);
    archive_write_open_memory(writer, bytes, CAPACITY_BYTES, &size_bytes);
    add_archive_entry(writer, "../../escaped", nullptr, 1);
    add_archive_entry(writer, "link", "..", 0);
    add_archive_entry(writer, "link/through", nullptr, 1);
    add_archive_entry(writer, "cifar-100-binary/train.bin", nullptr, RECORD_BYTES);
    add_archive_entry(writer, "cifar-100-binary/test.bin", nullptr, RECORD_BYTES);
    archive_write_free(writer);
    return (ByteView){.data = bytes, .size = size_bytes};
}

TEST(dataset_download_retries_transient_failures_and_writes_only_in_its_directory) {
    ByteView archive = create_cifar100_archive();
    MockResponse responses[] = {
        create_text_response("503 Busy", ""),
        {.head = "200 OK", .body = archive, .omitted_bytes = archive.size - 20},
        create_text_response("200 OK", "wrong"),
        create_text_response("302 Found\r\nLocation: /moved", ""),
        {.head = "200 OK", .body = archive},
    };
    MockServer server = start_mock_server(responses, COUNT_OF(responses));
    Digest md5 = digest_compute(DIGEST_MD5, archive);
    DatasetKind kind = *dataset_find_kind("cifar100");
    kind.download_source = (DownloadSource){
        .base_url = server.url,
        .files = {{.name = "c.tar.gz", .md5 = md5.digits}},
    };
    ASSERT_SUCCESS(dataset_download(&kind, nullptr, "a/data", &error));
    expect_all_responses_sent(server);
    assert_true(file_exists("a/data/cifar-100-binary/train.bin"));
    assert_false(file_exists("a/escaped"));
    assert_false(file_exists("a/data/through"));
    assert_false(file_exists("a/data/cifar-100-binary/link"));
    // The server has exited, so this succeeds only without a request.
    ASSERT_SUCCESS(dataset_download(&kind, nullptr, "a/data", &error));
}

TEST(dataset_download_without_source_fails) {
    assert_false(dataset_download(dataset_find_kind("imagenet50"), nullptr, ".", &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
}

TEST(download_of_absent_file_gives_not_found_without_retry) {
    MockResponse response = create_text_response("404 Not Found", "");
    MockServer server = start_mock_server(&response, 1);
    StringBuffer content;
    assert_false(download_file(&(DownloadRequest){.url = server.url}, &content, &error));
    assert_int_equal(error.code, ERROR_NOT_FOUND);
    expect_all_responses_sent(server);
}

static constexpr char CONTENT[] = "0123456789";

// The first four bytes of CONTENT, and then a broken connection.
static MockResponse create_interrupted_response(const char *headers) {
    MockResponse response = create_text_response(FORMAT("200 OK\r\n%s", headers), CONTENT);
    response.omitted_bytes = 6;
    return response;
}

static MockResponse create_range_response(const char *headers, int first_offset) {
    return create_text_response(
        FORMAT("206 Partial Content\r\nContent-Range: bytes %d-9/10\r\n%s", first_offset, headers),
        CONTENT + first_offset);
}

static void expect_download(MockServer server, const char *expected_content) {
    StringBuffer content;
    ASSERT_SUCCESS(download_file(&(DownloadRequest){.url = server.url}, &content, &error));
    assert_string_equal(allocation_list_add(&scratch, content.data), expected_content);
}

TEST(download_resumes_in_a_later_call_and_then_deletes_its_partial_copy) {
    static constexpr char VALIDATOR[] = "Last-Modified: Fri, 01 Jan 2027 00:00:00 GMT";
    MockResponse responses[] = {
        create_interrupted_response(VALIDATOR),
        create_text_response("403 Forbidden", ""),
        create_range_response(VALIDATOR, 4),
    };
    MockServer server = start_mock_server(responses, COUNT_OF(responses));
    assert_false(download_file(&(DownloadRequest){.url = server.url}, &(StringBuffer){}, &error));
    expect_download(server, CONTENT);
    expect_all_responses_sent(server);
    assert_int_equal(count_occurrences(read_text("requests"), "Range: bytes=4-\r"), 2);
    assert_int_equal(rmdir("cache/downloads"), 0);
}

TEST(download_restarts_if_the_response_does_not_continue_the_partial_content) {
    MockResponse second_responses[] = {
        create_range_response("ETag: \"second\"", 4),
        create_range_response("ETag: \"first\"", 2),
        create_text_response("416 Range Not Satisfiable", ""),
    };
    for (int index = 0; index < COUNT_OF(second_responses); index++) {
        MockResponse responses[] = {
            create_interrupted_response("ETag: \"first\""),
            second_responses[index],
            create_text_response("200 OK", "new"),
        };
        MockServer server = start_mock_server(responses, COUNT_OF(responses));
        expect_download(server, "new");
        expect_all_responses_sent(server);
        assert_int_equal(count_occurrences(read_text("requests"), "Range:"), 1);
    }
}

TEST(download_requests_a_range_only_with_a_validator_and_accepts_the_whole_file) {
    MockResponse responses[] = {
        create_interrupted_response("ETag: W/\"weak\""),
        create_interrupted_response("ETag: \"strong\""),
        create_text_response("200 OK\r\nETag: \"strong\"", CONTENT),
    };
    MockServer server = start_mock_server(responses, COUNT_OF(responses));
    expect_download(server, CONTENT);
    expect_all_responses_sent(server);
    assert_int_equal(count_occurrences(read_text("requests"), "Range:"), 1);
}

TEST(download_attempts_that_make_progress_are_not_limited) {
    MockResponse responses[6] = {create_interrupted_response("ETag: \"a\"")};
    for (int index = 1; index < COUNT_OF(responses); index++) {
        responses[index] = create_range_response("ETag: \"a\"", 3 + index);
        bool is_last = index == COUNT_OF(responses) - 1;
        responses[index].omitted_bytes = is_last ? 0 : responses[index].body.size - 1;
    }
    MockServer server = start_mock_server(responses, COUNT_OF(responses));
    expect_download(server, CONTENT);
    expect_all_responses_sent(server);
}

// Keeps the message, and cancels the download before its wait.
static void record_retry_message(void *message, LogLevel, const char *text) {
    *(const char **)message = FORMAT("%s", text);
}

static bool has_retry_message(void *message) {
    return *(const char **)message != nullptr;
}

TEST(download_delay_follows_the_rate_limit_headers) {
    static const char *const CASES[][2] = {
        {"429 Busy\r\nRateLimit: \"resolvers\";r=0;t=55\r\nRetry-After: 7", "in 56 s"},
        {"429 Busy\r\nratelimit: \"api\" ; r = 0 ; t = 300", "in 301 s"},
        {"429 Busy\r\nRateLimit: \"api\";r=3;t=55\r\nRetry-After: 7", "in 7 s"},
        {"503 Busy\r\nRateLimit: \"api\";r=0;t=55", "in 0.5 s"},
        {"503 Busy\r\nRetry-After: 99999", "in 600 s"},
        {"429 Busy\r\nRateLimit: malformed", "in 0.5 s"},
    };
    for (int index = 0; index < COUNT_OF(CASES); index++) {
        MockResponse response = create_text_response(CASES[index][0], "");
        MockServer server = start_mock_server(&response, 1);
        const char *message = nullptr;
        test_context.on_log = record_retry_message;
        test_context.is_canceled = has_retry_message;
        test_context.user_data = &message;
        assert_false(
            download_file(&(DownloadRequest){.url = server.url}, &(StringBuffer){}, &error));
        assert_int_equal(error.code, ERROR_CANCELED);
        EXPECT_CONTAINS(message, CASES[index][1]);
        expect_all_responses_sent(server);
    }
}

TEST(git_blob_digest_equals_that_of_git_hash_object) {
    assert_string_equal(digest_compute(DIGEST_GIT_BLOB, byte_view_from_string("{}")).digits,
                        "9e26dfeeb6e641a33dae4961196235bdb965b21b");
}

TEST(hub_name_excludes_paths) {
    assert_true(hub_is_name("facebook/dinov2-small"));
    assert_true(hub_is_name("a/b@refs/pr/1"));
    assert_false(hub_is_name("a/b@"));
    assert_false(hub_is_name("a/b@c/../../d"));
    assert_false(hub_is_name("a@b/c"));
    assert_false(hub_is_name("../model"));
    assert_false(hub_is_name("a/../b"));
    assert_false(hub_is_name("/etc"));
}

RUN_CASES(CASE(dataset_download_retries_transient_failures_and_writes_only_in_its_directory),
          CASE(dataset_download_without_source_fails),
          CASE(download_of_absent_file_gives_not_found_without_retry),
          CASE(download_resumes_in_a_later_call_and_then_deletes_its_partial_copy),
          CASE(download_restarts_if_the_response_does_not_continue_the_partial_content),
          CASE(download_requests_a_range_only_with_a_validator_and_accepts_the_whole_file),
          CASE(download_attempts_that_make_progress_are_not_limited),
          CASE(download_delay_follows_the_rate_limit_headers),
          CASE(git_blob_digest_equals_that_of_git_hash_object), CASE(hub_name_excludes_paths))
