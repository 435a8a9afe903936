// The bytes received so far, with a copy in the cache from which a later process resumes.
#pragma once

#include "core/base/hash.h"
#include "core/os/file.h"

typedef struct {
    StringBuffer content;
    Hash validator; // identifies the version of the remote file; {} if nothing does
    char *path;
    int descriptor; // -1 while there is no copy
} PartialDownload;

// Starts with what an earlier download of `url` left in the cache.
void partial_download_init(PartialDownload *partial, const char *url);
// Keeps the copy in the cache.
void partial_download_deinit(PartialDownload *partial);

// Empties the content. The copy is kept only under a `validator` other than {}.
void partial_download_restart(PartialDownload *partial, Hash validator);
void partial_download_append(PartialDownload *partial, ByteView bytes);
// Deletes the copy, and moves the content to the caller.
StringBuffer partial_download_take_content(PartialDownload *partial);
