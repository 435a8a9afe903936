// The copy is the validator, then the content. A restart replaces the file and never truncates it,
// so processes that share one write equal bytes at equal offsets, and need no lock. The copy only
// saves time, so a failure to read or write it is not reported.
#include "data/remote/partial_download.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/os/cache.h"

static void close_copy(PartialDownload *partial) {
    if (partial->descriptor >= 0) {
        close(partial->descriptor);
    }
    partial->descriptor = -1;
}

// Leaves the file offset at the end of the content.
static void read_copy(PartialDownload *partial) {
    char block[1 << 16];
    if (read(partial->descriptor, &partial->validator, sizeof(Hash)) != sizeof(Hash)) {
        partial->validator = (Hash){};
        return;
    }
    while (true) {
        ssize_t byte_count = read(partial->descriptor, block, sizeof block);
        if (byte_count <= 0) {
            return;
        }
        string_buffer_append(&partial->content, block, (size_t)byte_count);
    }
}

static void write_copy(PartialDownload *partial, const void *bytes, size_t byte_count) {
    if (partial->descriptor >= 0 &&
        write(partial->descriptor, bytes, byte_count) != (ssize_t)byte_count) {
        close_copy(partial);
    }
}

void partial_download_init(PartialDownload *partial, const char *url) {
    *partial = (PartialDownload){.path = cache_get_record_path("downloads", url, "")};
    partial->descriptor = open(partial->path, O_RDWR | O_CLOEXEC);
    if (partial->descriptor >= 0) {
        read_copy(partial);
    }
}

void partial_download_deinit(PartialDownload *partial) {
    close_copy(partial);
    string_buffer_deinit(&partial->content);
    free(partial->path);
}

void partial_download_restart(PartialDownload *partial, Hash validator) {
    close_copy(partial);
    unlink(partial->path);
    string_buffer_deinit(&partial->content);
    partial->validator = validator;
    Error ignored;
    if (!hash_equals(validator, (Hash){}) && file_check_writable(partial->path, &ignored)) {
        partial->descriptor = open(partial->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        write_copy(partial, &validator, sizeof validator);
    }
}

void partial_download_append(PartialDownload *partial, ByteView bytes) {
    string_buffer_append(&partial->content, bytes.data, bytes.size);
    write_copy(partial, bytes.data, bytes.size);
}

StringBuffer partial_download_take_content(PartialDownload *partial) {
    StringBuffer content = partial->content;
    partial->content = (StringBuffer){};
    partial_download_restart(partial, (Hash){});
    // An empty file has non-null data too.
    string_buffer_append(&content, "", 0);
    return content;
}
