// Finds the images of a directory by their relative paths, and by shorter names for them.
#pragma once

#include "core/base/hash_map.h"
#include "data/datasets/image_set.h"

// A name that several distinct images have.
constexpr int AMBIGUOUS_IMAGE = -2;

typedef struct {
    AllocationList *allocations;
    const ImageSet *images;
    const char *root_path;      // "/home/me/photos/"
    const char *root_component; // "/photos/"
    bool has_top_level_images;
    // Built on first use.
    HashMap ids_by_stem;
    HashMap ids_by_base_name;
    HashMap ids_by_base_stem;
    HashMap ids_by_upload_name;
} PathIndex;

PathIndex path_index_create(const ImageSet *images, AllocationList *allocations);

// Each returns an image id, NO_IMAGE or AMBIGUOUS_IMAGE.

// "cats/1.jpg" for that path, in either Unicode form.
int path_index_find_path(const PathIndex *index, const char *path);
// "cats/1" for "cats/1.jpg".
int path_index_find_stem(PathIndex *index, const char *stem);
// "1.jpg" or "1" for "cats/1.jpg".
int path_index_find_base_name(PathIndex *index, const char *name);
// The base name of `path`, as Label Studio rewrites it for an upload.
int path_index_find_upload(PathIndex *index, const char *path);

// Whether a file exists at `path` on this machine, and is neither the image `id` nor a copy of it.
bool path_index_is_other_file(const PathIndex *index, const char *path, int id);
