#include "core/os/checksummed_file.h"

#include <assert.h>
#include <stdckdint.h>

#include "core/base/hash.h"
#include "core/base/memory.h"

constexpr uint32_t FORMAT_VERSION = 1;
constexpr char MAGIC[] = "albaseal";

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t part_count;
    uint64_t part_bytes[CHECKSUMMED_FILE_MAX_PART_COUNT];
    Hash checksum;
} Header;
static_assert(sizeof(Header) == CACHE_LINE_BYTES,
              "the first part follows the header without padding");

static Header compute_header(const ByteView *parts, int part_count) {
    Header header = {.version = FORMAT_VERSION, .part_count = (uint32_t)part_count};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    for (int i = 0; i < part_count; i++) {
        header.part_bytes[i] = parts[i].size;
        header.checksum = hash_bytes(header.checksum, parts[i].data, parts[i].size);
    }
    return header;
}

bool checksummed_file_write(const char *path, const ByteView *parts, int part_count, Error *error) {
    assert(part_count <= CHECKSUMMED_FILE_MAX_PART_COUNT);
    static constexpr char padding[CACHE_LINE_BYTES] = {};
    Header header = compute_header(parts, part_count);
    ByteView segments[1 + 2 * CHECKSUMMED_FILE_MAX_PART_COUNT] = {
        {.data = &header, .size = sizeof header}};
    size_t offset = sizeof header;
    for (int i = 0; i < part_count; i++) {
        size_t part_offset = ROUND_UP(offset, CACHE_LINE_BYTES);
        segments[1 + 2 * i] = (ByteView){.data = padding, .size = part_offset - offset};
        segments[2 + 2 * i] = parts[i];
        offset = part_offset + parts[i].size;
    }
    return file_write(path, segments, 1 + 2 * part_count, error);
}

// Finds the parts in `file->mapping`. Returns false if the file is corrupt.
static bool parse_parts(ChecksummedFile *file) {
    Header stored;
    if (file->mapping.size < sizeof stored) {
        return false;
    }
    memcpy(&stored, file->mapping.data, sizeof stored);
    if (stored.part_count > CHECKSUMMED_FILE_MAX_PART_COUNT) {
        return false;
    }
    file->part_count = (int)stored.part_count;
    size_t offset = sizeof stored;
    for (int i = 0; i < file->part_count; i++) {
        size_t part_offset = ROUND_UP(offset, CACHE_LINE_BYTES);
        if (ckd_add(&offset, part_offset, stored.part_bytes[i]) || offset > file->mapping.size) {
            return false;
        }
        file->parts[i] = (ByteView){.data = (const char *)file->mapping.data + part_offset,
                                    .size = stored.part_bytes[i]};
    }
    Header expected = compute_header(file->parts, file->part_count);
    return offset == file->mapping.size && memcmp(&stored, &expected, sizeof stored) == 0;
}

ChecksummedFileState checksummed_file_open(const char *path, ChecksummedFile *file, Error *error) {
    *file = (ChecksummedFile){};
    if (file_is_absent(path)) {
        return CHECKSUMMED_FILE_MISSING;
    }
    if (!file_map(path, &file->mapping, error)) {
        return CHECKSUMMED_FILE_UNREADABLE;
    }
    if (!parse_parts(file)) {
        checksummed_file_close(file);
        return CHECKSUMMED_FILE_DAMAGED;
    }
    return CHECKSUMMED_FILE_VALID;
}

void checksummed_file_close(ChecksummedFile *file) {
    file_unmap(&file->mapping);
    *file = (ChecksummedFile){};
}
