// The writing functions of file.h.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "core/os/file.h"
#include "core/os/file_internal.h"

constexpr int CREATE_FLAGS = O_WRONLY | O_CREAT | O_CLOEXEC;
constexpr mode_t CREATE_MODE = 0666;

typedef struct {
    const char *path; // the destination, which error messages name
    const ByteView *parts;
    int part_count;
    bool flushes_to_disk;
} WriteRequest;

static bool is_special_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool is_symbolic_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool is_standard_output(const char *path) {
    struct stat path_status;
    struct stat output_status;
    return stat(path, &path_status) == 0 && fstat(STDOUT_FILENO, &output_status) == 0 &&
           path_status.st_dev == output_status.st_dev && path_status.st_ino == output_status.st_ino;
}

bool file_is_replaced_by_write(const char *path) {
    return file_exists(path) && !is_special_file(path) && !is_standard_output(path);
}

bool file_check_writable(const char *path, Error *error) {
    if (file_is_directory(path)) {
        return error_set_invalid_input(error, "%s is a directory; name a file", path);
    }
    if (is_standard_output(path)) {
        return true;
    }
    AUTO_FREE char *directory = path_get_directory(path);
    bool is_special = is_special_file(path);
    if (!is_special && !file_create_directory(directory, error)) {
        return false;
    }
    if (access(is_special ? path : directory, W_OK) != 0) {
        return error_set_from_errno(error, "write", path);
    }
    return true;
}

// A failure sets errno.
static bool write_part(int descriptor, ByteView part) {
    size_t offset = 0;
    while (offset < part.size) {
        ssize_t written_bytes =
            write(descriptor, (const char *)part.data + offset, part.size - offset);
        if (written_bytes >= 0) {
            offset += (size_t)written_bytes;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

// A failure sets errno.
static bool write_parts(int descriptor, WriteRequest request) {
    for (int i = 0; i < request.part_count; i++) {
        if (!write_part(descriptor, request.parts[i])) {
            return false;
        }
    }
    return !request.flushes_to_disk || fsync(descriptor) == 0;
}

// `descriptor` may be the -1 of a failed call. The result of close is checked, because NFS reports
// write errors there.
static bool write_and_close(int descriptor, WriteRequest request, Error *error) {
    if (descriptor < 0) {
        return error_set_from_errno(error, "write", request.path);
    }
    if (!write_parts(descriptor, request)) {
        file_set_errno_error(error, "write", request.path);
        close(descriptor);
        return false;
    }
    if (close(descriptor) != 0) {
        return error_set_from_errno(error, "write", request.path);
    }
    return true;
}

// Returns -1 where the file system has no O_TMPFILE, as NFS, or link_anonymous_file would fail.
static int open_anonymous_file(const char *path) {
    if (!file_is_directory("/proc/self/fd")) {
        return -1;
    }
    AUTO_FREE char *directory = path_get_directory(path);
    return open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, CREATE_MODE);
}

static bool link_anonymous_file(int descriptor, const char *path) {
    char descriptor_path[32];
    snprintf(descriptor_path, sizeof descriptor_path, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, descriptor_path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

// The file has no name until it is complete, so that a killed process leaves no partial copy.
static bool write_temporary_file(const char *temporary_path, WriteRequest request, Error *error) {
    AUTO_CLOSE int descriptor = open_anonymous_file(request.path);
    bool is_anonymous = descriptor >= 0;
    if (!is_anonymous) {
        descriptor = open(temporary_path, CREATE_FLAGS | O_EXCL, CREATE_MODE);
    }
    if (descriptor < 0) {
        return error_set_from_errno(error, "write", request.path);
    }
    struct stat previous_status;
    if (stat(request.path, &previous_status) == 0) {
        fchmod(descriptor, previous_status.st_mode & 0777);
    }
    if (!write_and_close(dup(descriptor), request, error)) {
        return false;
    }
    if (is_anonymous && !link_anonymous_file(descriptor, temporary_path)) {
        return error_set_from_errno(error, "write", request.path);
    }
    return true;
}

static bool replace_file(WriteRequest request, Error *error) {
    // Process ids repeat across the machines that share a directory, so the suffix is random.
    uint64_t suffix;
    if (getrandom(&suffix, sizeof suffix, 0) != sizeof suffix) {
        return error_set_from_errno(error, "write", request.path);
    }
    AUTO_FREE char *temporary_path = string_format("%s.%016" PRIx64 ".tmp", request.path, suffix);
    if (!write_temporary_file(temporary_path, request, error)) {
        unlink(temporary_path);
        return false;
    }
    if (rename(temporary_path, request.path) != 0) {
        file_set_errno_error(error, "write", request.path);
        unlink(temporary_path);
        return false;
    }
    return true;
}

bool file_write(const char *path, const ByteView *parts, int part_count, Error *error) {
    WriteRequest request = {.path = path, .parts = parts, .part_count = part_count};
    // Standard output may be a file in append mode, which opening `path` would overwrite.
    if (is_standard_output(path)) {
        return write_and_close(dup(STDOUT_FILENO), request, error);
    }
    bool is_link = is_symbolic_link(path);
    AUTO_FREE char *link_target = is_link ? realpath(path, nullptr) : nullptr;
    bool is_dangling_link = is_link && !link_target;
    if (is_special_file(path) || is_dangling_link) {
        return write_and_close(open(path, CREATE_FLAGS, CREATE_MODE), request, error);
    }
    request.path = is_link ? link_target : path;
    request.flushes_to_disk = true;
    return replace_file(request, error);
}

bool file_write_in(const char *directory, const char *name, ByteView content, Error *error) {
    AUTO_FREE char *path = path_join(directory, name);
    return file_create_directory(directory, error) && file_write(path, &content, 1, error);
}

bool file_write_text_in(const char *directory, const char *name, const char *text, Error *error) {
    return file_write_in(directory, name, byte_view_from_string(text), error);
}

void file_create_marker(const char *path) {
    // By contract, a failure is not reported.
    Error ignored;
    if (!file_exists(path) && file_check_writable(path, &ignored)) {
        write_and_close(open(path, CREATE_FLAGS, CREATE_MODE), (WriteRequest){.path = path},
                        &ignored);
    }
}
