#include "core/os/cache.h"

#include "core/base/context.h"
#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/os/checksummed_file.h"

const char *cache_get_directory(void) {
    return context_get_current()->cache_directory;
}

char *cache_get_record_path(const char *kind, const char *directory, const char *record_name) {
    AUTO_FREE char *real_path = realpath(directory, nullptr);
    Hash key = hash_string((Hash){}, real_path ? real_path : directory);
    key = hash_string(key, record_name);
    return string_format("%s/%s/%s", cache_get_directory(), kind, hash_to_hex(key).digits);
}

void cache_write_record(const char *path, ByteView content) {
    // A missing record is recomputed, so a read-only or full cache stays usable.
    Error ignored;
    if (file_check_writable(path, &ignored)) {
        (void)checksummed_file_write(path, &content, 1, &ignored);
    }
}
