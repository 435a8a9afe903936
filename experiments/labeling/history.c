#include "experiments/labeling/history.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/progress.h"
#include "core/os/cache.h"
#include "core/os/checksummed_file.h"
#include "core/os/file.h"

// A renamed directory keeps its inode and its time of creation.
static char *format_alias_path(const char *image_directory, AllocationList *allocations) {
    struct statx status = {};
    if (statx(AT_FDCWD, image_directory, 0, STATX_INO | STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME)) {
        return nullptr;
    }
    int64_t identity[] = {(int64_t)status.stx_ino, status.stx_btime.tv_sec,
                          status.stx_btime.tv_nsec};
    HashHex name = hash_to_hex(hash_bytes((Hash){}, identity, sizeof identity));
    return allocation_list_add(
        allocations, string_format("%s/labels/aliases/%s", cache_get_directory(), name.digits));
}

// The history is named by the path that the directory had when it was first seen.
static HashHex resolve_history_name(const char *image_directory, AllocationList *allocations) {
    const char *real_path = allocation_list_add(allocations, realpath(image_directory, nullptr));
    Hash name = hash_string((Hash){}, real_path ? real_path : image_directory);
    const char *alias_path = format_alias_path(image_directory, allocations);
    if (alias_path) {
        [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile alias = {};
        Error ignored; // an unreadable alias is rewritten like a missing one
        if (checksummed_file_open(alias_path, &alias, &ignored) == CHECKSUMMED_FILE_VALID &&
            alias.parts[0].size == sizeof name) {
            memcpy(&name, alias.parts[0].data, sizeof name);
        } else {
            cache_write_record(alias_path, (ByteView){.data = &name, .size = sizeof name});
        }
    }
    return hash_to_hex(name);
}

static char *format_directory(const char *image_directory, const char *kind,
                              AllocationList *allocations) {
    HashHex name = resolve_history_name(image_directory, allocations);
    return allocation_list_add(
        allocations, string_format("%s/labels/%s/%s", cache_get_directory(), name.digits, kind));
}

static char *format_path(const char *directory, Hash key, AllocationList *allocations) {
    return allocation_list_add(allocations,
                               string_format("%s/%s.json", directory, hash_to_hex(key).digits));
}

static char *format_shared_round_path(Hash names_key, AllocationList *allocations) {
    const char *directory =
        allocation_list_add(allocations, string_format("%s/labels/rounds", cache_get_directory()));
    return format_path(directory, names_key, allocations);
}

static int is_manifest_name(const struct dirent *entry) {
    return string_ends_with(entry->d_name, ".json");
}

static bool read_manifests(const char *directory, AllocationList *allocations, ManifestList *list,
                           Error *error) {
    struct dirent **entries;
    int entry_count = scandir(directory, &entries, is_manifest_name, alphasort);
    if (entry_count < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        return true;
    }
    if (entry_count < 0) {
        return error_set_system(error, "cannot read %s: %s", directory, strerror(errno));
    }
    allocation_list_add(allocations, entries);
    for (int index = 0; index < entry_count; index++) {
        allocation_list_add(allocations, entries[index]);
    }
    list->manifests = ALLOCATION_LIST_NEW(allocations, Manifest, entry_count);
    for (int index = 0; index < entry_count; index++) {
        char *path = allocation_list_add(allocations, path_join(directory, entries[index]->d_name));
        if (manifest_read(path, allocations, &list->manifests[list->manifest_count], error)) {
            list->manifest_count++;
        } else if (!file_is_absent(path)) { // another process may have superseded it
            return false;
        }
    }
    return true;
}

bool history_read(const char *image_directory, AllocationList *allocations, History *history,
                  Error *error) {
    *history = (History){};
    const char *rounds_directory = format_directory(image_directory, "rounds", allocations);
    const char *imports_directory = format_directory(image_directory, "imports", allocations);
    return read_manifests(rounds_directory, allocations, &history->rounds, error) &&
           read_manifests(imports_directory, allocations, &history->imports, error);
}

bool history_find_round(Hash names_key, AllocationList *allocations, Manifest *round,
                        Error *error) {
    *round = (Manifest){};
    const char *path = format_shared_round_path(names_key, allocations);
    return file_is_absent(path) || manifest_read(path, allocations, round, error);
}

static bool write_history_file(const char *path, const char *text) {
    Error error;
    ByteView content = byte_view_from_string(text);
    if (file_check_writable(path, &error) && file_write(path, &content, 1, &error)) {
        return true;
    }
    log_warning("%s; labels that have no content hash will not follow renamed images",
                error.message);
    return false;
}

void history_add_round(const char *image_directory, const Manifest *round) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const char *text = allocation_list_add(&allocations, manifest_format(round));
    const char *directory = format_directory(image_directory, "rounds", &allocations);
    Hash names_key = {};
    for (int index = 0; index < round->entry_count; index++) {
        names_key = hash_join(names_key, manifest_compute_name_key(round->entries[index].file));
    }
    if (write_history_file(format_path(directory, manifest_compute_hash(round), &allocations),
                           text)) {
        write_history_file(format_shared_round_path(names_key, &allocations), text);
    }
}

void history_add_import(const char *image_directory, const Manifest *import,
                        const Manifest *superseded) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const char *text = allocation_list_add(&allocations, manifest_format(import));
    const char *directory = format_directory(image_directory, "imports", &allocations);
    const char *path = format_path(directory, hash_string((Hash){}, text), &allocations);
    if (!file_exists(path) && !write_history_file(path, text)) {
        return;
    }
    if (superseded && !string_equals(superseded->path, path)) {
        unlink(superseded->path);
    }
}
