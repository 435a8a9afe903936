// The reading functions of file.h.
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "core/os/file.h"
#include "core/os/file_internal.h"

static bool read_to_end(int descriptor, const char *path, size_t max_bytes, StringBuffer *content,
                        Error *error) {
    while (content->length <= max_bytes) {
        char chunk[1 << 16];
        ssize_t read_bytes = read(descriptor, chunk, sizeof chunk);
        if (read_bytes < 0) {
            return error_set_from_errno(error, "read", path);
        }
        // Appending nothing gives an empty file its terminator.
        string_buffer_append(content, chunk, (size_t)read_bytes);
        if (read_bytes == 0) {
            return true;
        }
    }
    return error_set_invalid_input(error, "%s is larger than the limit of %zu MB", path,
                                   max_bytes >> 20);
}

bool file_read(const char *path, size_t max_bytes, StringBuffer *content, Error *error) {
    *content = (StringBuffer){};
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return error_set_from_errno(error, "read", path);
    }
    if (!read_to_end(descriptor, path, max_bytes, content, error)) {
        string_buffer_deinit(content);
        return false;
    }
    return true;
}

// Sets `*descriptor`, which the caller closes even after a failure.
static bool open_regular_file(const char *path, int *descriptor, struct stat *status,
                              Error *error) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0 || fstat(*descriptor, status) != 0) {
        return error_set_from_errno(error, "read", path);
    }
    if (!S_ISREG(status->st_mode)) {
        return error_set_invalid_input(error, "%s is not a regular file", path);
    }
    return true;
}

static bool is_modified_since(int descriptor, const struct stat *previous) {
    struct stat status;
    return fstat(descriptor, &status) != 0 || status.st_size != previous->st_size ||
           status.st_mtim.tv_sec != previous->st_mtim.tv_sec ||
           status.st_mtim.tv_nsec != previous->st_mtim.tv_nsec;
}

bool file_read_snapshot(const char *path, void **content, size_t *size_bytes, Error *error) {
    AUTO_CLOSE int descriptor = -1;
    struct stat status = {};
    if (!open_regular_file(path, &descriptor, &status, error)) {
        return false;
    }
    *size_bytes = (size_t)status.st_size;
    AUTO_FREE char *bytes = memory_allocate_aligned(*size_bytes);
    size_t offset = 0;
    ssize_t read_bytes = 1;
    while (offset < *size_bytes && read_bytes > 0) {
        read_bytes = read(descriptor, bytes + offset, *size_bytes - offset);
        if (read_bytes < 0) {
            return error_set_from_errno(error, "read", path);
        }
        offset += (size_t)read_bytes;
    }
    if (offset < *size_bytes || is_modified_since(descriptor, &status)) {
        return error_set_system(error, "%s changed while it was being read; try again", path);
    }
    *content = TAKE(bytes);
    return true;
}

bool file_map(const char *path, ByteView *mapping, Error *error) {
    *mapping = byte_view_from_string("");
    AUTO_CLOSE int descriptor = -1;
    struct stat status = {};
    if (!open_regular_file(path, &descriptor, &status, error)) {
        return false;
    }
    if (status.st_size == 0) {
        return true;
    }
    void *data = mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) {
        return error_set_from_errno(error, "read", path);
    }
    *mapping = (ByteView){.data = data, .size = (size_t)status.st_size};
    return true;
}

void file_unmap(ByteView *mapping) {
    if (mapping->size > 0) {
        munmap((void *)mapping->data, mapping->size);
    }
    *mapping = (ByteView){};
}

void file_discard_mapped_pages(ByteView part) {
    size_t page_offset = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)part.data - page_offset, part.size + page_offset, MADV_DONTNEED);
}
