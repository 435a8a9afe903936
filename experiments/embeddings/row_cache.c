#include "experiments/embeddings/row_cache.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/base/sort.h"
#include "core/os/cache.h"
#include "core/os/checksummed_file.h"
#include "core/os/file.h"
#include "nn/math/matrix.h"

// The parts of a pack's checksummed file.
typedef enum {
    PACK_HASHES,
    PACK_ROWS,
    PACK_PART_COUNT,
} PackPart;

typedef struct {
    Hash image_hash; // first, for hash_compare
    int row_index;
    bool is_found;
} RowLookup;

typedef struct {
    RowLookup *lookups; // sorted by hash
    int lookup_count;
    size_t dimension;
    float *rows; // or nullptr
} PackReader;

// Copies of an image have the same hash, so one cached row may serve several lookups.
static void copy_cached_row(const PackReader *reader, Hash image_hash, const void *cached_row) {
    RowLookup *match =
        bsearch(&image_hash, reader->lookups, reader->lookup_count, sizeof *match, hash_compare);
    if (!match || match->is_found) {
        return;
    }
    while (match > reader->lookups && hash_equals(match[-1].image_hash, image_hash)) {
        match--;
    }
    const RowLookup *end = reader->lookups + reader->lookup_count;
    for (; match < end && hash_equals(match->image_hash, image_hash); match++) {
        match->is_found = true;
        if (reader->rows) {
            memcpy(reader->rows + match->row_index * reader->dimension, cached_row,
                   reader->dimension * sizeof(float));
        }
    }
}

static bool read_pack(const PackReader *reader, const char *path, Error *error) {
    [[gnu::cleanup(checksummed_file_close)]] ChecksummedFile pack = {};
    ChecksummedFileState state = checksummed_file_open(path, &pack, error);
    if (state == CHECKSUMMED_FILE_UNREADABLE) {
        return false;
    }
    if (state == CHECKSUMMED_FILE_DAMAGED && reader->rows) {
        log_warning("%s is damaged; its images will be embedded again", path);
        (void)remove(path); // a pack that stays is skipped again
    }
    if (state != CHECKSUMMED_FILE_VALID) {
        return true;
    }
    size_t row_count = pack.parts[PACK_HASHES].size / sizeof(Hash);
    size_t row_bytes = reader->dimension * sizeof(float);
    if (pack.parts[PACK_ROWS].size != row_count * row_bytes) {
        return true;
    }
    const Hash *hashes = pack.parts[PACK_HASHES].data;
    const char *rows = pack.parts[PACK_ROWS].data;
    for (size_t i = 0; i < row_count; i++) {
        copy_cached_row(reader, hashes[i], rows + i * row_bytes);
    }
    return true;
}

static int is_pack(const struct dirent *entry) {
    return string_ends_with(entry->d_name, ".pack");
}

static bool read_packs(const PackReader *reader, const char *directory, Error *error) {
    if (file_is_absent(directory)) {
        return true;
    }
    struct dirent **entries;
    int entry_count = scandir(directory, &entries, is_pack, alphasort);
    if (entry_count < 0) {
        return error_set_system(error, "cannot read %s: %s", directory, strerror(errno));
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    allocation_list_add(&allocations, entries);
    for (int index = 0; index < entry_count; index++) {
        allocation_list_add(&allocations, entries[index]);
    }
    for (int index = 0; index < entry_count; index++) {
        AUTO_FREE char *path = path_join(directory, entries[index]->d_name);
        if (!read_pack(reader, path, error)) {
            return false;
        }
    }
    return true;
}

bool row_cache_open(RowCacheRequest request, float *rows, RowCache *cache, Error *error) {
    int row_count = request.image_count;
    *cache = (RowCache){
        .directory = string_format("%s/embeddings/%s", cache_get_directory(),
                                   hash_to_hex(request.cache_key).digits),
        .dimension = request.dimension,
        .image_hashes = NEW(Hash, row_count),
        .missing_indices = NEW(int, row_count),
    };
    AUTO_FREE RowLookup *lookups = NEW(RowLookup, row_count);
    for (int row = 0; row < row_count; row++) {
        cache->image_hashes[row] = image_set_hash_image(request.images, request.image_ids[row]);
        lookups[row] = (RowLookup){.image_hash = cache->image_hashes[row], .row_index = row};
    }
    qsort(lookups, row_count, sizeof *lookups, hash_compare);
    PackReader reader = {
        .lookups = lookups,
        .lookup_count = row_count,
        .dimension = request.dimension,
        .rows = rows,
    };
    if (!read_packs(&reader, cache->directory, error)) {
        row_cache_close(cache);
        return false;
    }
    for (int index = 0; index < row_count; index++) {
        if (!lookups[index].is_found) {
            cache->missing_indices[cache->missing_count++] = lookups[index].row_index;
        }
    }
    sort_ints(cache->missing_indices, cache->missing_count);
    return true;
}

bool row_cache_add(const RowCache *cache, const float *rows, const int *row_indices, int row_count,
                   Error *error) {
    AUTO_FREE Hash *hashes = NEW(Hash, row_count);
    for (int i = 0; i < row_count; i++) {
        hashes[i] = cache->image_hashes[row_indices[i]];
    }
    Matrix all_rows = {.data = rows, .column_count = cache->dimension};
    AUTO_FREE float *pack_rows = matrix_gather_rows(all_rows, row_indices, row_count);
    ByteView parts[PACK_PART_COUNT] = {
        [PACK_HASHES] = {.data = hashes, .size = row_count * sizeof *hashes},
        [PACK_ROWS] = {.data = pack_rows, .size = sizeof(float) * row_count * cache->dimension},
    };
    Hash pack_hash = hash_bytes((Hash){}, hashes, parts[PACK_HASHES].size);
    AUTO_FREE char *path =
        string_format("%s/%s.pack", cache->directory, hash_to_hex(pack_hash).digits);
    if (!file_create_directory(cache->directory, error) ||
        !checksummed_file_write(path, parts, PACK_PART_COUNT, error)) {
        return error_add_context(error, "the cache (set ALBA_CACHE to move it)");
    }
    return true;
}

void row_cache_close(RowCache *cache) {
    free(cache->directory);
    free(cache->image_hashes);
    free(cache->missing_indices);
    *cache = (RowCache){};
}
