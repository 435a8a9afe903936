// One attempt at a download: an HTTP request, its redirects, and what the response headers mean.
#pragma once

#include <curl/curl.h>

#include "data/remote/download.h"
#include "data/remote/partial_download.h"

typedef enum {
    HTTP_PARTIAL_CONTENT = 206,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_RANGE_NOT_SATISFIABLE = 416,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_SERVER_ERROR = 500,
} HttpStatus;

constexpr size_t TRANSFER_MAX_CONTENT_BYTES = (size_t)4 << 30;

typedef struct {
    CURLcode code;
    long http_status;
    char error_message[CURL_ERROR_SIZE];
    bool is_partial_stale; // the response did not continue the partial content, which is now empty
    Digest hub_digest;     // of the whole file; empty if the server sent none
    Digest commit;
    int64_t requested_delay_seconds; // before another request; 0 if the server asked for none
} TransferResult;

// Requests the bytes that `partial` lacks, and appends them to it.
TransferResult transfer_run(const DownloadRequest *request, PartialDownload *partial);
