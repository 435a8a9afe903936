#include "data/remote/transfer.h"

#include <stdio.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "core/base/progress.h"

typedef struct {
    CURL *curl;
    const DownloadRequest *request;
    PartialDownload *partial;
    size_t offset; // of the response's body in the file
    bool has_body;
    Progress progress;
    TransferResult result;
} Transfer;

// The header's value in the last response, or "".
static const char *get_final_header(CURL *curl, const char *name) {
    struct curl_header *header;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                   : "";
}

// Reads the hexadecimal value, quoted or not, of the last response in the redirect chain that has
// the header. Any other value gives an empty digest.
static Digest read_digest_header(CURL *curl, const char *name) {
    Digest digest = {};
    for (int request_index = 0;; request_index++) {
        struct curl_header *header;
        CURLHcode code = curl_easy_header(curl, name, 0, CURLH_HEADER, request_index, &header);
        if (code == CURLHE_MISSING) {
            continue;
        }
        if (code != CURLHE_OK) {
            return digest;
        }
        const char *digits = header->value + strspn(header->value, "W/\"");
        AUTO_FREE char *value = string_format("%.*s", (int)strcspn(digits, "\""), digits);
        digest = digest_parse_hub_hash(value);
    }
}

// The hub's redirect has the file's hash in X-Linked-Etag. The ETag of the storage server behind it
// may be some other value.
static Digest read_hub_digest(CURL *curl) {
    Digest digest = read_digest_header(curl, "X-Linked-Etag");
    return *digest.digits ? digest : read_digest_header(curl, "ETag");
}

// A weak ETag does not promise equal bytes.
static Hash read_validator(const Transfer *transfer) {
    Digest hub_digest = read_hub_digest(transfer->curl);
    const char *value = transfer->request->md5 ? transfer->request->md5 : hub_digest.digits;
    if (!*value) {
        value = get_final_header(transfer->curl, "ETag");
    }
    if (!*value || string_starts_with(value, "W/")) {
        value = get_final_header(transfer->curl, "Last-Modified");
    }
    return *value ? hash_string((Hash){}, value) : (Hash){};
}

// As in huggingface_hub, a 429 whose RateLimit has no requests left takes precedence over
// Retry-After, and one second is added to its time for rounding.
static int64_t read_requested_delay(CURL *curl, long http_status) {
    char remaining_count[16];
    char reset_seconds[16];
    if (http_status == HTTP_TOO_MANY_REQUESTS &&
        sscanf(get_final_header(curl, "RateLimit"), "\"%*[^\"]\" ; r = %15[0-9] ; t = %15[0-9]",
               remaining_count, reset_seconds) == 2 &&
        strtoll(remaining_count, nullptr, 10) == 0) {
        return strtoll(reset_seconds, nullptr, 10) + 1;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    return seconds;
}

// Returns false if the body neither is the whole file nor continues the partial content. The
// validator is compared here, because storage servers may ignore If-Range.
static bool begin_body(Transfer *transfer) {
    transfer->has_body = true;
    long http_status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &http_status);
    Hash validator = read_validator(transfer);
    if (http_status != HTTP_PARTIAL_CONTENT) {
        transfer->offset = 0;
        partial_download_restart(transfer->partial, validator);
        return true;
    }
    AUTO_FREE char *expected_range = string_format("bytes %zu-", transfer->offset);
    transfer->result.is_partial_stale =
        !hash_equals(validator, transfer->partial->validator) ||
        !string_starts_with(get_final_header(transfer->curl, "Content-Range"), expected_range);
    return !transfer->result.is_partial_stale;
}

// libcurl's element size is always 1.
static size_t append_content(char *bytes, size_t, size_t byte_count, void *context) {
    Transfer *transfer = context;
    if ((!transfer->has_body && !begin_body(transfer)) ||
        transfer->partial->content.length + byte_count > TRANSFER_MAX_CONTENT_BYTES) {
        return 0;
    }
    partial_download_append(transfer->partial, (ByteView){.data = bytes, .size = byte_count});
    return byte_count;
}

// A result other than 0 aborts the transfer. download_file then reports the cancellation.
static int report_progress(void *context, curl_off_t total_bytes, curl_off_t received_bytes,
                           curl_off_t, curl_off_t) {
    Transfer *transfer = context;
    if (transfer->has_body && total_bytes >> 10 > 0) {
        transfer->progress.initial_count = (int64_t)(transfer->offset >> 10);
        transfer->progress.total_count = transfer->progress.initial_count + (total_bytes >> 10);
        progress_update(&transfer->progress,
                        transfer->progress.initial_count + (received_bytes >> 10));
    }
    Error ignored;
    return !context_check_not_canceled(&ignored);
}

// The curl program and Python read these variables, but libcurl does not. A user may have set
// each for another tool, so the certificates of both are trusted.
static void configure_certificates(CURL *curl) {
    static const char *const VARIABLES[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer bundle = {};
    for (int index = 0; index < COUNT_OF(VARIABLES); index++) {
        const char *path = getenv(VARIABLES[index]);
        if (!path || !*path) {
            continue;
        }
        [[gnu::cleanup(file_unmap)]] ByteView content = {};
        Error error;
        if (file_map(path, &content, &error)) {
            string_buffer_append(&bundle, content.data, content.size);
            string_buffer_append_string(&bundle, "\n");
        } else {
            log_warning("%s is ignored: %s", VARIABLES[index], error.message);
        }
    }
    if (bundle.data) {
        struct curl_blob blob = {
            .data = bundle.data, .len = bundle.length, .flags = CURL_BLOB_COPY};
        curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
    }
}

static void configure_request(Transfer *transfer) {
    CURL *curl = transfer->curl;
    const DownloadRequest *request = transfer->request;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "alba/" ALBA_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 120L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->result.error_message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_content);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    configure_certificates(curl);
    // libcurl does not send the token to the other hosts of a redirect.
    if (request->bearer_token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, (long)CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->bearer_token);
    }
    // Unlike CURLOPT_RESUME_FROM, this accepts the whole file from a server that has no ranges.
    if (transfer->offset > 0) {
        AUTO_FREE char *range = string_format("%zu-", transfer->offset);
        curl_easy_setopt(curl, CURLOPT_RANGE, range);
    }
}

TransferResult transfer_run(const DownloadRequest *request, PartialDownload *partial) {
    CURL *curl = curl_easy_init();
    if (!curl) {
        return (TransferResult){.code = CURLE_FAILED_INIT};
    }
    if (hash_equals(partial->validator, (Hash){})) {
        partial_download_restart(partial, (Hash){});
    }
    Transfer transfer = {
        .curl = curl,
        .request = request,
        .partial = partial,
        .offset = partial->content.length,
        .progress = progress_start("downloading", "kB", 0, 0),
    };
    configure_request(&transfer);
    TransferResult *result = &transfer.result;
    result->code = curl_easy_perform(curl);
    progress_finish();
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &result->http_status);
    result->is_partial_stale |= result->http_status == HTTP_RANGE_NOT_SATISFIABLE;
    if (result->is_partial_stale || (result->code == CURLE_OK && !transfer.has_body)) {
        partial_download_restart(partial, (Hash){});
    }
    result->hub_digest = read_hub_digest(curl);
    result->commit = read_digest_header(curl, "X-Repo-Commit");
    result->requested_delay_seconds = read_requested_delay(curl, result->http_status);
    curl_easy_cleanup(curl);
    return *result;
}
