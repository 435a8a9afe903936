#include "data/remote/download.h"

#include <math.h>
#include <unistd.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "data/remote/transfer.h"

// Both count consecutive attempts without progress. A busy server gets as many as the hub's own
// client gives it.
constexpr int MAX_ATTEMPT_COUNT = 4;
constexpr int MAX_BUSY_ATTEMPT_COUNT = 6;
constexpr double INITIAL_BACKOFF_SECONDS = 0.5;
// Above the hub's rate-limit window of five minutes.
constexpr double MAX_DELAY_SECONDS = 600;

static bool has_valid_checksum(const DownloadRequest *request, const TransferResult *transfer,
                               const StringBuffer *buffer) {
    ByteView content = {.data = buffer->data, .size = buffer->length};
    if (request->md5) {
        return string_equals(digest_compute(DIGEST_MD5, content).digits, request->md5);
    }
    // From a mirror that sends no hash, the file's parser still checks its size.
    return digest_matches_hub_hash(&transfer->hub_digest, content);
}

static bool is_server_busy(long http_status) {
    return http_status == HTTP_REQUEST_TIMEOUT || http_status == HTTP_TOO_MANY_REQUESTS ||
           http_status >= HTTP_INTERNAL_SERVER_ERROR;
}

// ERROR_SYSTEM marks the failures that a retry may avoid.
static ErrorCode classify_failure(const TransferResult *transfer) {
    if (transfer->http_status == HTTP_NOT_FOUND) {
        return ERROR_NOT_FOUND;
    }
    bool is_refused = transfer->http_status >= HTTP_BAD_REQUEST &&
                      !is_server_busy(transfer->http_status) && !transfer->is_partial_stale;
    return is_refused ? ERROR_INVALID_INPUT : ERROR_SYSTEM;
}

static const char *describe_failure(const TransferResult *transfer) {
    if (transfer->is_partial_stale) {
        return "the server's file does not continue the partial download";
    }
    if (transfer->code == CURLE_OK) {
        return "its checksum is wrong";
    }
    return *transfer->error_message ? transfer->error_message : curl_easy_strerror(transfer->code);
}

static const char *get_failure_hint(const DownloadRequest *request,
                                    const TransferResult *transfer) {
    if (transfer->code == CURLE_PEER_FAILED_VERIFICATION) {
        return ". To trust another certificate authority, set SSL_CERT_FILE to its PEM file";
    }
    if (transfer->http_status == HTTP_UNAUTHORIZED && !request->md5) {
        return ". The hub gives this status for a mistyped name too; a private model needs "
               "HF_TOKEN or `hf auth login`";
    }
    if (transfer->http_status == HTTP_FORBIDDEN && !request->md5) {
        return ". For a gated model, accept its terms on the hub";
    }
    return "";
}

static bool should_retry(const TransferResult *transfer, int failure_count) {
    if (classify_failure(transfer) != ERROR_SYSTEM ||
        transfer->code == CURLE_PEER_FAILED_VERIFICATION) {
        return false;
    }
    return failure_count <
           (is_server_busy(transfer->http_status) ? MAX_BUSY_ATTEMPT_COUNT : MAX_ATTEMPT_COUNT);
}

// Logs `error`, and waits for an exponential backoff or for the longer delay that the server asks.
static bool wait_before_retry(const TransferResult *transfer, int failure_count, Error *error) {
    constexpr useconds_t POLL_MICROSECONDS = 50'000;
    double seconds = fmax(ldexp(INITIAL_BACKOFF_SECONDS, failure_count - 1),
                          fmin((double)transfer->requested_delay_seconds, MAX_DELAY_SECONDS));
    log_info("%s; trying again in %g s", error->message, seconds);
    double end_seconds = clock_get_seconds() + seconds;
    while (clock_get_seconds() < end_seconds) {
        if (!context_check_not_canceled(error)) {
            return false;
        }
        usleep(POLL_MICROSECONDS);
    }
    return true;
}

bool download_file(const DownloadRequest *request, StringBuffer *content, Error *error) {
    *content = (StringBuffer){};
    [[gnu::cleanup(partial_download_deinit)]] PartialDownload partial;
    partial_download_init(&partial, request->url);
    size_t max_received_bytes = partial.content.length;
    int failure_count = 0;
    while (true) {
        TransferResult transfer = transfer_run(request, &partial);
        if (request->commit) {
            *request->commit = transfer.commit;
        }
        if (transfer.code == CURLE_OK) {
            *content = partial_download_take_content(&partial);
            if (has_valid_checksum(request, &transfer, content)) {
                return true;
            }
            string_buffer_deinit(content);
        }
        if (!context_check_not_canceled(error)) {
            return false;
        }
        error_set(error, classify_failure(&transfer), "cannot download %s: %s%s", request->url,
                  describe_failure(&transfer), get_failure_hint(request, &transfer));
        failure_count = partial.content.length > max_received_bytes ? 1 : failure_count + 1;
        max_received_bytes = MAX(max_received_bytes, partial.content.length);
        if (!should_retry(&transfer, failure_count) ||
            !wait_before_retry(&transfer, failure_count, error)) {
            return false;
        }
    }
}
