// Downloads on libcurl, which honors the proxy variables and follows redirects.
#pragma once

#include "data/datasets/digest.h"

typedef struct [[gnu::designated_init]] {
    const char *url;
    const char *md5;          // nullptr to verify against the hash that a hub sends as the ETag
    const char *bearer_token; // or nullptr
    Digest *commit;           // optional; receives the commit that a hub reports, also with a 404
} DownloadRequest;

// Retries transient failures: broken connections, busy servers and wrong checksums. It resumes
// after the bytes of an earlier attempt or process. Status 404 gives ERROR_NOT_FOUND. The limit is
// 4 GB. On success, the caller releases `content`.
[[nodiscard]] bool download_file(const DownloadRequest *request, StringBuffer *content,
                                 Error *error);
