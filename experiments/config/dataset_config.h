// The "dataset" setting: which images, and which of them form the pool and the test set.
#pragma once

#include "core/options/options.h"
#include "data/datasets/subset.h"

typedef enum : int {
    POOL_SPLITS_TRAIN,
    POOL_SPLITS_TRAIN_AND_TEST,
} PoolSplits;

// Strings borrow from `json`.
typedef struct {
    const DatasetKind *kind;
    const char *path; // of an image directory; nullptr for a built-in data set
    const char *label;
    PoolSplits pool_splits;
    int *class_counts; // images to draw of each class; nullptr to draw by `pool_size`
    int class_count;   // the length of `class_counts`
    int pool_size;     // 0 for all images
    int test_size;     // 0 for all test images
    double test_fraction;
    Json *json; // canonical, for files and hashing; always has a "label"
} DatasetConfig;

extern const Option DATASET_OPTIONS[];

// `user_options` is a name, a directory's path or an object.
[[nodiscard]] bool dataset_config_init(DatasetConfig *config, const Json *user_options,
                                       Error *error);
// Accepts {}.
void dataset_config_deinit(DatasetConfig *config);
// Extends `key` by the options but for the label and the path; a fingerprint identifies the images.
Hash dataset_config_extend_key(const DatasetConfig *config, Hash key);
// DatasetKind.is_file_backed of a canonical object that is not validated, as in a plan.json.
bool dataset_json_is_file_backed(const Json *json);

// The subdirectories of a directory are its splits and classes.
[[nodiscard]] Dataset *dataset_config_open_dataset(const DatasetConfig *config,
                                                   const char *data_directory, Error *error);
// The images that pretraining may see, as the pool, and those that it may not, as the test set.
Subset dataset_config_split_images(const DatasetConfig *config, const Dataset *dataset);
// The pool and the test set of one seed.
[[nodiscard]] bool dataset_config_draw_subset(const DatasetConfig *config, const Dataset *dataset,
                                              uint64_t seed, Subset *subset, Error *error);
