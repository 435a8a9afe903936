#include "core/os/path.h"

#include <libgen.h>

#include "core/base/memory.h"
#include "core/base/string_buffer.h"

char *path_join(const char *directory, const char *name) {
    return string_format("%s/%s", directory, name);
}

char *path_get_directory(const char *path) {
    AUTO_FREE char *copy = string_copy(path);
    return string_copy(dirname(copy));
}

char *path_get_real_name(const char *path) {
    AUTO_FREE char *real_path = realpath(path, nullptr);
    if (!real_path || string_equals(real_path, "/")) {
        return string_copy(path);
    }
    return string_copy(strrchr(real_path, '/') + 1);
}
