#include "data/datasets/verification.h"

#include <sys/stat.h>

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/os/cache.h"
#include "core/os/checksummed_file.h"
#include "data/datasets/digest.h"

constexpr int NO_FILE = -1;
static constexpr char MODIFIED_MARKER[] = "MODIFIED";

typedef struct {
    Hash metadata_hash; // of the size and the modification time
    Hash content_hash;
} FileRecord;

// The cache stores this for the last copy that passed.
typedef struct {
    FileRecord files[DATASET_MAX_FILE_COUNT];
} DatasetRecord;

static void discard_pages(const DatasetFile *file) {
    if (file->is_mapped) {
        file_discard_mapped_pages(file->content);
    }
}

static FileRecord create_file_record(const DatasetFile *file) {
    // The file has just been read. If stat fails now, the content hash still identifies it.
    struct stat status = {};
    stat(file->path, &status);
    int64_t metadata[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    FileRecord record = {
        .metadata_hash = hash_bytes((Hash){}, metadata, sizeof metadata),
        .content_hash = hash_bytes((Hash){}, file->content.data, file->content.size),
    };
    discard_pages(file);
    return record;
}

// An absent or unreadable record gives {}, so that the files are verified in full.
static DatasetRecord read_cached_record(const char *path) {
    DatasetRecord record = {};
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile file = {};
    Error ignored;
    ChecksummedFileState state = checksummed_file_open(path, &file, &ignored);
    if (state == CHECKSUMMED_FILE_VALID && file.parts[0].size == sizeof record) {
        memcpy(&record, file.parts[0].data, sizeof record);
    }
    return record;
}

// Returns how many files are as published. Sets `mismatch_index` to a file that has the published
// size but another checksum, if there is one.
static int count_published_files(const DatasetKind *kind, const DatasetFile *files, int file_count,
                                 int *mismatch_index) {
    int published_count = 0;
    for (int index = 0; index < file_count; index++) {
        const PublishedFile *published = &kind->published_files[index];
        if (!published->sha1 || files[index].content.size != published->size_bytes) {
            continue;
        }
        Digest digest = digest_compute(DIGEST_SHA1, files[index].content);
        discard_pages(&files[index]);
        if (string_equals(digest.digits, published->sha1)) {
            published_count++;
        } else {
            *mismatch_index = index;
        }
    }
    return published_count;
}

static int find_damaged_file(const DatasetKind *kind, const DatasetFile *files, int file_count,
                             const DatasetRecord *record, const DatasetRecord *previous_record) {
    int mismatch_index = NO_FILE;
    if (count_published_files(kind, files, file_count, &mismatch_index) >= file_count - 1) {
        return mismatch_index;
    }
    for (int index = 0; index < file_count; index++) {
        const FileRecord *current = &record->files[index];
        const FileRecord *previous = &previous_record->files[index];
        if (hash_equals(current->metadata_hash, previous->metadata_hash) &&
            !hash_equals(current->content_hash, previous->content_hash)) {
            return index;
        }
    }
    return NO_FILE;
}

bool dataset_verify_files(const DatasetKind *kind, const char *directory, const DatasetFile *files,
                          int file_count, Error *error) {
    AUTO_FREE char *marker_path = path_join(directory, MODIFIED_MARKER);
    if (file_exists(marker_path)) {
        return true;
    }
    DatasetRecord record = {};
    for (int index = 0; index < file_count; index++) {
        record.files[index] = create_file_record(&files[index]);
    }
    AUTO_FREE char *record_path = cache_get_record_path("datasets", directory, "");
    DatasetRecord previous_record = read_cached_record(record_path);
    if (memcmp(&record, &previous_record, sizeof record) == 0) {
        return true;
    }
    int damaged_index = find_damaged_file(kind, files, file_count, &record, &previous_record);
    if (damaged_index != NO_FILE) {
        return error_set_invalid_input(
            error,
            "%s is damaged: its checksum is wrong; restore it with " OPERATION_NAME(
                "fetch %s") ", or create the file %s if you changed it on purpose",
            files[damaged_index].path, kind->name, marker_path);
    }
    cache_write_record(record_path, (ByteView){.data = &record, .size = sizeof record});
    return true;
}
