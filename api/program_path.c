#include "api/program_path.h"

#include <dlfcn.h>
#include <limits.h>

#include "core/base/memory.h"
#include "core/os/file.h"

static char library_path[PATH_MAX];

// At load time, because the loader's path may be relative to the working directory.
[[gnu::constructor]] static void init_library_path(void) {
    Dl_info library;
    if (!dladdr(library_path, &library) || !realpath(library.dli_fname, library_path)) {
        library_path[0] = '\0';
    }
}

char *api_find_program_path(void) {
    // In a build directory or the Python package; in an installation.
    static const char *const RELATIVE_PATHS[] = {"alba", ALBA_LIBDIR_TO_BINDIR "/alba"};
    if (!library_path[0]) {
        return nullptr;
    }
    AUTO_FREE char *directory = path_get_directory(library_path);
    for (int i = 0; i < COUNT_OF(RELATIVE_PATHS); i++) {
        AUTO_FREE char *path = path_join(directory, RELATIVE_PATHS[i]);
        if (file_exists(path) && !file_is_directory(path)) {
            return realpath(path, nullptr);
        }
    }
    return nullptr;
}
