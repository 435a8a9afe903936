// Which image of a directory is at the path that a label record names. Content is not considered.
#pragma once

#include "experiments/labeling/label_file.h"
#include "experiments/labeling/path_index.h"

typedef struct {
    int id; // or NO_IMAGE, or AMBIGUOUS_IMAGE
    // The relative path that the record denotes, whether or not it exists. For an id, an upload or
    // a path outside the directory, what the record has, so that it survives a renaming.
    const char *name;
} PathMatch;

// Returns one match for each record, allocated in the index's allocation list.
PathMatch *matching_match_records(PathIndex *index, const LabelFile *file);
