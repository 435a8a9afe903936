// The file path within a URL that a label file gives for an image. Nothing is downloaded.
#pragma once

#include "core/base/memory.h"

typedef struct {
    // Both are nullptr for a string that is no URL. A remote URL's path starts with its host or
    // bucket.
    const char *path;
    const char *literal_path; // without percent-decoding, as in the keys of a bucket
    bool is_upload;           // to Label Studio; the path is then only a file name
} ImageUrl;

// Accepts Label Studio's local-files and upload URLs, and any "scheme://".
ImageUrl image_url_parse(const char *text, AllocationList *allocations);
