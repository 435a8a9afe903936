// Which image each label record means, after images have been renamed, moved or replaced.
#pragma once

#include "experiments/labeling/history.h"
#include "experiments/labeling/matching.h"

// The value of CONTENT_HASH_COLUMN for whichever image is at the row's path.
#define CURRENT_CONTENT "current"

typedef struct {
    AllocationList *allocations;
    const ImageSet *images;
    PathIndex paths;
    HashMap ids_by_content;
    History history;
    ManifestList file_rounds; // those found by way of the resolved files, which `history` may lack
} ImageResolver;

typedef struct {
    int id;           // of any copy of the image, or NO_IMAGE
    const char *name; // as in PathMatch
    bool is_replaced; // the image is gone, and another has its name
} ResolvedImage;

typedef struct {
    ResolvedImage *images; // one for each record
    Manifest import;       // what image_resolver_commit stores
    const Manifest *superseded_import;
} ImageResolution;

// Everything is allocated in `allocations`.
[[nodiscard]] bool image_resolver_init(ImageResolver *resolver, const ImageSet *images,
                                       AllocationList *allocations, Error *error);
// Fails where a labeled row could mean either of two images.
[[nodiscard]] bool image_resolver_resolve(ImageResolver *resolver, const LabelFile *file,
                                          ImageResolution *resolution, Error *error);
// Records the content that the file's rows stand for, for later commands.
void image_resolver_commit(const ImageResolver *resolver, const ImageResolution *resolution);
