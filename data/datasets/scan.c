#include "data/datasets/scan.h"

#include <errno.h>
#include <fts.h>
#include <math.h>
#include <search.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "core/base/context.h"
#include "core/base/exception.h"
#include "core/base/progress.h"
#include "core/os/cache.h"
#include "core/os/checksummed_file.h"
#include "data/codecs/decode.h"
#include "data/datasets/image_set.h"

constexpr int VALIDATION_BLOCK_SIZE = 256;
// Nested directory links give exponentially many paths to one file. More than one visit is allowed
// for layouts such as a link to a directory of class links.
constexpr int MAX_LINK_VISIT_COUNT = 4;

typedef struct {
    Hash identity; // of the link's device and inode; first, for hash_compare
    int visit_count;
} DirectoryLink;

typedef struct {
    FTS *tree;
    void *links; // a tsearch tree of DirectoryLink
    int skipped_link_count;
} Traversal;

// "@eaDir" contains the thumbnails that a Synology NAS creates.
static bool is_hidden_entry(const FTSENT *entry) {
    return entry->fts_level != FTS_ROOTLEVEL &&
           (entry->fts_name[0] == '.' || string_equals(entry->fts_name, "@eaDir"));
}

// File systems round their timestamps: to a clock tick, or to as much as two seconds.
static bool is_recently_changed(const struct stat *status) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_seconds = (double)(now.tv_sec - status->st_ctim.tv_sec) +
                         1e-9 * (double)(now.tv_nsec - status->st_ctim.tv_nsec);
    double resolution_seconds = status->st_ctim.tv_nsec == 0 ? 2 : 0.02;
    return fabs(age_seconds) < resolution_seconds;
}

static void add_file(Scan *scan, AllocationList *allocations, const char *path,
                     const struct stat *status) {
    int64_t metadata[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                          status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    GROW_ARRAY(scan->files, scan->file_count);
    scan->files[scan->file_count++] = (ScannedFile){
        .path = allocation_list_add(allocations, string_copy(path)),
        .is_requested = true,
        .is_recent = is_recently_changed(status),
        .entry.metadata_hash = hash_bytes(hash_string((Hash){}, path), metadata, sizeof metadata),
    };
}

// Counts this visit if `entry` is a symbolic link to a directory, and returns the link's total.
// Returns 0 for any other entry.
static int count_link_visit(Traversal *traversal, const FTSENT *entry) {
    struct stat status;
    if (entry->fts_info != FTS_D || lstat(entry->fts_path, &status) != 0 ||
        !S_ISLNK(status.st_mode)) {
        return 0;
    }
    AUTO_FREE DirectoryLink *new_link = NEW(DirectoryLink, 1);
    new_link->identity =
        hash_number(hash_number((Hash){}, (int64_t)status.st_dev), (int64_t)status.st_ino);
    DirectoryLink **node = tsearch(new_link, &traversal->links, hash_compare);
    if (!node) {
        memory_report_exhaustion(0);
    }
    DirectoryLink *link = *node == new_link ? TAKE(new_link) : *node;
    link->visit_count++;
    return link->visit_count;
}

static void visit_entry(Traversal *traversal, FTSENT *entry, AllocationList *allocations,
                        Scan *scan) {
    if (entry->fts_info == FTS_DP) {
        return;
    }
    if (is_hidden_entry(entry)) {
        fts_set(traversal->tree, entry, FTS_SKIP);
        return;
    }
    if (count_link_visit(traversal, entry) > MAX_LINK_VISIT_COUNT) {
        if (traversal->skipped_link_count == 0) {
            log_warning("left out %s and any further paths through a symbolic link that was "
                        "already followed %d times",
                        entry->fts_path, MAX_LINK_VISIT_COUNT);
        }
        traversal->skipped_link_count++;
        fts_set(traversal->tree, entry, FTS_SKIP);
        return;
    }
    size_t prefix_length = strlen(scan->root_directory) + 1;
    switch (entry->fts_info) {
    case FTS_F:
        add_file(scan, allocations, entry->fts_path + prefix_length, entry->fts_statp);
        break;
    case FTS_SLNONE: // a dangling link is listed, so that its validation reports it
        add_file(scan, allocations, entry->fts_path + prefix_length, &(struct stat){});
        break;
    case FTS_DNR:
    case FTS_NS:
    case FTS_ERR:
        log_warning("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        break;
    default:
        break;
    }
}

static int compare_entry_names(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

// fts follows links, and does not enter a cycle. It sorts the entries, so that the skipped paths do
// not depend on the file system.
static bool list_subtree(const char *subpath, AllocationList *allocations, Scan *scan,
                         Error *error) {
    AUTO_FREE char *start_path = path_join(scan->root_directory, subpath);
    FTS *tree =
        fts_open((char *[]){start_path, nullptr}, FTS_LOGICAL | FTS_NOCHDIR, compare_entry_names);
    if (!tree) {
        return error_set_system(error, "cannot search %s: %s", start_path, strerror(errno));
    }
    Traversal traversal = {.tree = tree};
    while (scan->file_count <= DATASET_MAX_IMAGE_COUNT) {
        FTSENT *entry = fts_read(tree);
        if (!entry) {
            break;
        }
        visit_entry(&traversal, entry, allocations, scan);
    }
    fts_close(tree);
    tdestroy(traversal.links, free);
    if (scan->file_count > DATASET_MAX_IMAGE_COUNT) {
        return error_set_invalid_input(error, "%s contains more than the limit of %d files",
                                       scan->root_directory, DATASET_MAX_IMAGE_COUNT);
    }
    return true;
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(((const ScannedFile *)left)->path, ((const ScannedFile *)right)->path);
}

bool scan_list_files(const char *root_directory, const char *const *subpaths, int subpath_count,
                     AllocationList *allocations, Scan *scan, Error *error) {
    if (!file_is_directory(root_directory)) {
        return error_set_invalid_input(error, "%s is not a directory", root_directory);
    }
    *scan = (Scan){
        .root_directory = root_directory,
        .cache_name = subpath_count == 1 ? subpaths[0] : "",
    };
    for (int index = 0; index < subpath_count; index++) {
        if (!list_subtree(subpaths[index], allocations, scan, error)) {
            free(scan->files);
            *scan = (Scan){};
            return false;
        }
    }
    if (scan->files) {
        allocation_list_add(allocations, scan->files);
        qsort(scan->files, scan->file_count, sizeof *scan->files, compare_paths);
    }
    return true;
}

bool scan_has_image_extension(const char *path) {
    static const char *const EXTENSIONS[] = {
        ".jpg", ".jpeg", ".jpe", ".jfif", ".png",  ".gif",  ".bmp",  ".ppm", ".pgm",
        ".pbm", ".pnm",  ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif",
        ".jxl", ".jp2",  ".dng", ".cr2",  ".cr3",  ".nef",  ".arw"};
    const char *extension = strrchr(path, '.');
    if (!extension) {
        return false;
    }
    for (int index = 0; index < COUNT_OF(EXTENSIONS); index++) {
        if (strcasecmp(extension, EXTENSIONS[index]) == 0) {
            return true;
        }
    }
    return false;
}

static bool inspect_content(ByteView content, ScanCacheEntry *entry, Error *error) {
    if (content.size > IMAGE_MAX_FILE_BYTES) {
        return error_set_invalid_input(error, "it is larger than 1 GB");
    }
    if (!image_inspect(content, &entry->info, error)) {
        return false;
    }
    entry->file_hash = hash_bytes((Hash){}, content.data, content.size);
    return true;
}

// Returns why an image cannot be used, or nullptr for a valid image and for any other file. The
// caller frees the message.
static char *validate_file(const char *root_directory, ScannedFile *file) {
    AUTO_FREE char *path = path_join(root_directory, file->path);
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    Error error;
    if (file_map(path, &content, &error) && inspect_content(content, &file->entry, &error)) {
        file->is_image = true;
        return nullptr;
    }
    bool is_intended_as_image =
        scan_has_image_extension(file->path) || image_is_known_format(content);
    return is_intended_as_image ? string_copy(error.message) : nullptr;
}

// An unreadable cache is treated as empty, because the files give the same information.
static void read_cached_entries(const char *cache_path, Scan *scan) {
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile cache = {};
    Error ignored;
    if (checksummed_file_open(cache_path, &cache, &ignored) != CHECKSUMMED_FILE_VALID) {
        return;
    }
    size_t entry_count = cache.parts[0].size / sizeof(ScanCacheEntry);
    for (int index = 0; entry_count > 0 && index < scan->file_count; index++) {
        ScannedFile *file = &scan->files[index];
        const ScanCacheEntry *entry =
            bsearch(&file->entry, cache.parts[0].data, entry_count, sizeof *entry, hash_compare);
        if (entry) {
            file->entry = *entry;
            file->is_image = true;
        }
    }
}

static void write_cached_entries(const char *cache_path, const Scan *scan) {
    AUTO_FREE ScanCacheEntry *entries = NEW(ScanCacheEntry, scan->file_count);
    size_t entry_count = 0;
    for (int index = 0; index < scan->file_count; index++) {
        if (scan->files[index].is_image && !scan->files[index].is_recent) {
            entries[entry_count++] = scan->files[index].entry;
        }
    }
    qsort(entries, entry_count, sizeof *entries, hash_compare);
    cache_write_record(cache_path,
                       (ByteView){.data = entries, .size = entry_count * sizeof *entries});
}

// Validates and logs one block of files. Adds to the counts of valid and of rejected images that
// were not in the cache.
static void validate_block(Scan *scan, int first_index, int *valid_count, int *rejected_count) {
    ScannedFile *files = scan->files + first_index;
    int file_count = MIN(VALIDATION_BLOCK_SIZE, scan->file_count - first_index);
    char *messages[VALIDATION_BLOCK_SIZE] = {};
    int block_valid_count = 0;
    Exception exception = {};
#pragma omp parallel for schedule(dynamic) reduction(+ : block_valid_count)
    for (int index = 0; index < file_count; index++) {
        if (files[index].is_requested && !files[index].is_image) {
            CATCH_EXCEPTION(&exception,
                            messages[index] = validate_file(scan->root_directory, &files[index]));
            block_valid_count += files[index].is_image;
        }
    }
    exception_rethrow(&exception);
    *valid_count += block_valid_count;
    for (int index = 0; index < file_count; index++) {
        if (messages[index]) {
            log_warning("left out %s: %s", files[index].path, messages[index]);
            free(messages[index]);
            *rejected_count += 1;
        }
    }
}

bool scan_validate_images(Scan *scan, Error *error) {
    AUTO_FREE char *cache_path =
        cache_get_record_path("scans", scan->root_directory, scan->cache_name);
    read_cached_entries(cache_path, scan);
    int valid_count = 0;
    int rejected_count = 0;
    Progress progress = progress_start("checking", "files", 0, scan->file_count);
    for (int first = 0; first < scan->file_count; first += VALIDATION_BLOCK_SIZE) {
        if (!context_check_not_canceled(error)) {
            progress_finish();
            return false;
        }
        validate_block(scan, first, &valid_count, &rejected_count);
        progress_update(&progress, first);
    }
    progress_finish();
    if (valid_count > 0) {
        write_cached_entries(cache_path, scan);
    }
    // Only now, so that the cache keeps the entries of the files that were not requested.
    for (int index = 0; index < scan->file_count; index++) {
        scan->files[index].is_image &= scan->files[index].is_requested;
    }
    if (rejected_count > 0) {
        log_warning("left out %d broken or unsupported image%s of %s", rejected_count,
                    rejected_count > 1 ? "s" : "", scan->root_directory);
    }
    return true;
}
