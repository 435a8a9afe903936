// Recognizes training and test splits in the paths of an image directory.
#pragma once

typedef enum {
    SPLIT_ROLE_TRAINING,   // in a training split, or where there are no splits
    SPLIT_ROLE_TEST,       // in the split that is tested on: val/ if there is one, else test/
    SPLIT_ROLE_SPARE_TEST, // in another test split
    SPLIT_ROLE_UNSORTED,   // beside the splits, in none of them
} SplitRole;

// The path's component that names the split is path[name_offset .. name_offset + name_length),
// with its slash. The length is 0 where there is none.
typedef struct {
    SplitRole role;
    int name_offset;
    int name_length;
} SplitAssignment;

// `paths` are relative and sorted bytewise. The caller frees the result, one entry for each.
SplitAssignment *splits_assign_paths(const char *const *paths, int path_count);

// Whether a directory name consists of a split keyword and generic words, as "test_set" does.
bool splits_is_generic_name(const char *name);
