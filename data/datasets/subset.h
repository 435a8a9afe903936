// Selects the images of a data set that form an experiment's pool and its test set.
#pragma once

#include "core/base/random.h"
#include "data/datasets/dataset.h"

typedef struct [[gnu::designated_init]] {
    bool pool_includes_test;
    const int *class_counts; // the number of images to draw from each class, or nullptr
    int pool_size;           // the number of pool images to draw; 0 takes all
    int test_size;           // the number of test images to draw; 0 takes all
    double test_fraction;    // of each class; held out if the data set has no test images
} SubsetRule;

// Ids are ascending. Of the copies of an image, only the original is listed.
typedef struct {
    int *pool_ids;
    int *test_ids;
    int pool_count;
    int test_count;
} Subset;

// The pool depends on `seed`, and the test set does not. A failure leaves `*subset` as {}.
[[nodiscard]] bool subset_draw(const Dataset *dataset, const SubsetRule *rule, uint64_t seed,
                               Subset *subset, Error *error);
// The training images and the held-out images, before a sample is drawn from either.
Subset subset_split_dataset(const Dataset *dataset, const SubsetRule *rule);
// The index of `id` in `pool_ids`, or -1.
int subset_find_pool_row(const Subset *subset, int id);
void subset_deinit(Subset *subset);
