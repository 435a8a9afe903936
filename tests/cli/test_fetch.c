// `alba fetch` and the cache of hub models, with a mock server.
#include "core/base/progress.h"
#include "data/datasets/digest.h"
#include "data/remote/hub.h"
#include "tests/support/http_server.h"
#include "tests/support/model_fixtures.h"
#include "tests/support/program.h"

static constexpr char CACHED_CONFIG_PATH[] = "cache/models/some/model/config.json";
static constexpr char CACHED_WEIGHTS_PATH[] = "cache/models/some/model/model.safetensors";

static MockServer start_mock_hub(const MockResponse *responses, int response_count) {
    MockServer server = start_mock_server(responses, response_count);
    setenv("HF_ENDPOINT", server.url, 1);
    return server;
}

TEST(fetch_with_wrong_checksum_leaves_no_file) {
    MockResponse response = create_text_response("200 OK", "wrong");
    MockResponse responses[] = {response, response, response, response};
    MockServer server = start_mock_server(responses, COUNT_OF(responses));
    ProcessResult result = RUN_ALBA("fetch mnist --mirror %s", server.url);
    expect_all_responses_sent(server);
    assert_int_equal(result.exit_status, 1);
    EXPECT_CONTAINS(result.error_output, "its checksum is wrong");
    EXPECT_CONTAINS(read_text("requests"), "GET /mnist/train-images-idx3-ubyte.gz");
    assert_false(file_exists("mnist"));
}

TEST(fetch_of_hub_model_verifies_the_etags) {
    ByteView config = byte_view_from_string("{}");
    ByteView weights = {.data = "\2\0\0\0\0\0\0\0{}", .size = 10};
    ByteView damaged_weights = {.data = "\2\0\0\0\0\0\0\0[]", .size = 10};
    Digest config_digest = digest_compute(DIGEST_GIT_BLOB, config);
    Digest weights_digest = digest_compute(DIGEST_SHA256, weights);
    MockResponse redirect = create_text_response(
        FORMAT("302 Found\r\nLocation: /store\r\nX-Linked-Etag: \"%s\"", weights_digest.digits),
        "");
    const char *head_with_unrelated_etag = FORMAT("200 OK\r\nETag: \"%064d\"", 0);
    const char *config_head = FORMAT("200 OK\r\nETag: W/\"%s\"", config_digest.digits);
    MockResponse responses[] = {
        create_text_response(config_head, "[]"),
        {.head = config_head, .body = config},
        create_text_response("404 Not Found", ""),
        redirect,
        {.head = head_with_unrelated_etag, .body = damaged_weights},
        redirect,
        {.head = head_with_unrelated_etag, .body = weights},
    };
    MockServer server = start_mock_hub(responses, COUNT_OF(responses));
    RUN_EXPECT_USAGE_ERROR("HF_HUB_OFFLINE", "fetch some/model");
    unsetenv("HF_HUB_OFFLINE");
    RUN_EXPECT_SUCCESS("fetch some/model");
    expect_all_responses_sent(server);
    EXPECT_CONTAINS(read_text("requests"), "GET /some/model/resolve/main/model.safetensors");
    assert_string_equal(read_text(CACHED_CONFIG_PATH), "{}");
    assert_memory_equal(read_text(CACHED_WEIGHTS_PATH), weights.data, weights.size);
}

TEST(fetch_waits_for_retry_after_and_explains_status_401) {
    MockResponse responses[] = {
        create_text_response("429 Too Many Requests\r\nRetry-After: 1", ""),
        create_text_response("401 Unauthorized", ""),
    };
    MockServer server = start_mock_hub(responses, COUNT_OF(responses));
    unsetenv("HF_HUB_OFFLINE");
    double start_seconds = clock_get_seconds();
    RUN_EXPECT_USAGE_ERROR("a mistyped name", "fetch some/model");
    assert_true(clock_get_seconds() - start_seconds >= 1);
    expect_all_responses_sent(server);
}

// The mock hub serves one download of the weights in ./hub.
static ProcessResult fetch_from_mock_hub() {
    MockResponse responses[] = {
        create_text_response("200 OK", "{}"),
        create_text_response("404 Not Found", ""),
        {.head = "200 OK", .body = read_bytes("hub/model.safetensors")},
    };
    MockServer server = start_mock_hub(responses, COUNT_OF(responses));
    unsetenv("HF_HUB_OFFLINE");
    ProcessResult result = RUN_EXPECT_SUCCESS("fetch some/model");
    expect_all_responses_sent(server);
    setenv("HF_HUB_OFFLINE", "1", 1);
    return result;
}

TEST(damaged_cached_model_is_refused_offline_and_downloaded_again_online) {
    write_tiny_transformer("hub", nullptr);
    fetch_from_mock_hub();
    flip_last_bit(CACHED_WEIGHTS_PATH);
    RUN_EXPECT_USAGE_ERROR("model.safetensors is damaged", "fetch some/model");
    ModelFiles files;
    assert_false(model_files_open("cache/models/some/model", &files, &error));
    EXPECT_CONTAINS(error.message, "model.safetensors is damaged");
    const char *log = fetch_from_mock_hub().error_output;
    EXPECT_CONTAINS(log, "model.safetensors is damaged");
    assert_true(files_are_equal(CACHED_WEIGHTS_PATH, "hub/model.safetensors"));

    write_text(CACHED_CONFIG_PATH, "{\"layer_norm_eps\": 1}");
    RUN_EXPECT_USAGE_ERROR("config.json is damaged", "fetch some/model");
    assert_int_equal(remove(CACHED_CONFIG_PATH), 0);
    RUN_EXPECT_USAGE_ERROR("config.json is damaged", "fetch some/model");
    write_text("cache/models/some/model/preprocessor_config.json", "{}");
    fetch_from_mock_hub();
    RUN_EXPECT_SUCCESS("fetch some/model");
}

TEST(cached_model_without_checksums_is_used_and_verified_afterwards) {
    write_tiny_transformer("cache/models/some/model", nullptr);
    ModelFiles files;
    ASSERT_SUCCESS(model_files_open("some/model", &files, &error));
    ByteView weights = read_bytes(CACHED_WEIGHTS_PATH);
    Hash expected_hash = hash_bytes((Hash){}, weights.data, weights.size);
    assert_true(hash_equals(model_files_hash(&files), expected_hash));
    model_files_close(&files);
    flip_last_bit(CACHED_WEIGHTS_PATH);
    RUN_EXPECT_USAGE_ERROR("model.safetensors is damaged", "fetch some/model");
}

static constexpr char COMMIT[] = "0123456789abcdef0123456789abcdef01234567";

// Returns the requests of `alba fetch name`, from a hub that reports COMMIT.
static const char *fetch_and_read_requests(const char *name) {
    write_tiny_transformer("hub", nullptr);
    MockResponse responses[] = {
        create_text_response(FORMAT("200 OK\r\nX-Repo-Commit: %s", COMMIT), "{}"),
        create_text_response("404 Not Found", ""),
        {.head = "200 OK", .body = read_bytes("hub/model.safetensors")},
    };
    MockServer server = start_mock_hub(responses, COUNT_OF(responses));
    unsetenv("HF_HUB_OFFLINE");
    ProcessResult result = RUN_EXPECT_SUCCESS("fetch %s", name);
    EXPECT_CONTAINS(result.error_output, COMMIT);
    expect_all_responses_sent(server);
    setenv("HF_HUB_OFFLINE", "1", 1);
    return read_text("requests");
}

TEST(revision_has_its_own_directory_and_files_of_one_commit) {
    const char *requests = fetch_and_read_requests("some/model@refs/pr/1");
    EXPECT_CONTAINS(requests, "GET /some/model/resolve/refs%2Fpr%2F1/config.json");
    EXPECT_CONTAINS(requests, FORMAT("GET /some/model/resolve/%s/model.safetensors", COMMIT));
    EXPECT_CONTAINS(read_text("cache/models/some/model@refs%2Fpr%2F1/alba-checksums.json"), COMMIT);
    RUN_EXPECT_SUCCESS("fetch some/model@refs/pr/1");
    RUN_EXPECT_USAGE_ERROR("is not in the cache", "fetch some/model");
}

TEST(default_branch_is_found_by_its_name_and_by_its_commit) {
    fetch_and_read_requests("some/model");
    RUN_EXPECT_SUCCESS("fetch some/model@main some/model@%s", COMMIT);
    RUN_EXPECT_USAGE_ERROR("is not in the cache", "fetch some/model@%040d", 0);
}

TEST(token_comes_from_the_variable_or_else_from_the_token_file) {
    assert_null(strstr(fetch_and_read_requests("some/public"), "Authorization"));
    write_text("huggingface/token", "file-token\r\n");
    EXPECT_CONTAINS(fetch_and_read_requests("some/first"), "Bearer file-token\r\nUser-Agent");
    setenv("HF_TOKEN", "variable-token", 1);
    EXPECT_CONTAINS(fetch_and_read_requests("some/second"), "Bearer variable-token\r\n");
}

RUN_CASES(CASE(revision_has_its_own_directory_and_files_of_one_commit),
          CASE(default_branch_is_found_by_its_name_and_by_its_commit),
          CASE(token_comes_from_the_variable_or_else_from_the_token_file),
          CASE(fetch_with_wrong_checksum_leaves_no_file),
          CASE(fetch_of_hub_model_verifies_the_etags),
          CASE(fetch_waits_for_retry_after_and_explains_status_401),
          CASE(damaged_cached_model_is_refused_offline_and_downloaded_again_online),
          CASE(cached_model_without_checksums_is_used_and_verified_afterwards))
