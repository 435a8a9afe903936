// A list of file names with the content that each stood for: the selected images of a round, or the
// rows of a label file when it was last imported.
#pragma once

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/memory.h"
#include "data/datasets/image_set.h"

// The manifest of a round, beside its selected images.
#define MANIFEST_FILE_NAME "picks.manifest.json"
#define PICKS_FILE_NAME "picks.csv"

typedef struct {
    const char *file;
    Hash content;
    bool is_validation; // only in a round
    // Only in an import.
    const char *label_key;
    Hash content_at_path; // differs from `content` if the image had moved; zero if there was none
} ManifestEntry;

typedef struct {
    ManifestEntry *entries;
    int entry_count;
    const char *path; // where it was read from
    // The number of training labels that a round was selected with. Neither an audit nor a round
    // of the first release has one.
    bool has_prior_label_count;
    int prior_label_count;
    // Only in an import.
    const char *label_file_path; // its real path
    Hash round_hash;             // of the manifest beside a picks.csv, else zero
    bool was_rewritten;          // so its names are not those of a round, even if they look so
} Manifest;

// The entries are allocated in `allocations`, and borrow from `images`.
Manifest manifest_from_images(const ImageSet *images, const int *image_ids, int image_count,
                              AllocationList *allocations);
bool manifest_has_validation_images(const Manifest *manifest);
// The caller frees the JSON text.
char *manifest_format(const Manifest *manifest);
// The entries are allocated in `allocations`.
[[nodiscard]] bool manifest_read(const char *path, AllocationList *allocations, Manifest *manifest,
                                 Error *error);
// Of the files, their content and their validation flags, in order.
Hash manifest_compute_hash(const Manifest *manifest);

// Equal for the Unicode forms of one name.
Hash manifest_compute_name_key(const char *file);
// Returns false unless `text` is 32 hexadecimal digits, not all zero.
bool manifest_parse_hash(const char *text, Hash *hash);

static inline bool manifest_is_hash_set(Hash hash) {
    return !hash_equals(hash, (Hash){});
}
