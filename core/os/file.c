#include "core/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "core/os/file_internal.h"

constexpr int MAX_OPEN_DIRECTORY_COUNT = 16;

static ErrorCode classify_errno(int error_number) {
    switch (error_number) {
    case ENOENT:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EEXIST:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
    case EROFS:
        return ERROR_INVALID_INPUT; // another path would succeed
    default:
        return ERROR_SYSTEM;
    }
}

void file_set_errno_error(Error *error, const char *action, const char *path) {
    int error_number = errno;
    bool is_disk_full = error_number == ENOSPC || error_number == EDQUOT;
    const char *hint = is_disk_full ? "; free some space and run the same command again" : "";
    error_set(error, classify_errno(error_number), "cannot %s %s: %s%s", action, path,
              strerror(error_number), hint);
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_is_absent(const char *path) {
    struct stat status;
    return lstat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

bool file_is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool create_single_directory(const char *path, Error *error) {
    if (file_is_directory(path) || mkdir(path, 0777) == 0) {
        return true;
    }
    // Another process may have created it between the two calls above.
    if (errno == EEXIST && file_is_directory(path)) {
        return true;
    }
    return error_set_from_errno(error, "create the directory", path);
}

bool file_create_directory(const char *path, Error *error) {
    AUTO_FREE char *prefix = string_format("%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!create_single_directory(prefix, error)) {
            return false;
        }
        *slash = '/';
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

void file_remove_tree(const char *path) {
    nftw(path, remove_entry, MAX_OPEN_DIRECTORY_COUNT, FTW_DEPTH | FTW_PHYS);
}

int file_lock(const char *path) {
    int lock = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (lock >= 0) {
        flock(lock, LOCK_EX);
    }
    return lock;
}

void file_unlock(const int *lock) {
    if (*lock >= 0) {
        flock(*lock, LOCK_UN);
        close(*lock);
    }
}
