#include "data/datasets/subset.h"

#include <math.h>

#include "core/base/sort.h"

// Reduces `ids` to a random sample of `requested_count`, unless that is 0.
static bool sample_ids(Rng rng, int *ids, int *id_count, int requested_count,
                       const char *option_name, Error *error) {
    if (requested_count > *id_count) {
        return error_set_invalid_input(
            error, "the data set's \"%s\" is %d, but there are only %d such images", option_name,
            requested_count, *id_count);
    }
    if (requested_count > 0) {
        rng_sample(&rng, ids, *id_count, requested_count);
        sort_ints(ids, requested_count);
        *id_count = requested_count;
    }
    return true;
}

// Moves quotas[c] random images of each class c to the front of `ids`, in ascending order, and
// returns their count. It overwrites `quotas`.
static int sample_by_class(const Dataset *dataset, Rng rng, int *ids, int id_count, int *quotas) {
    rng_sample(&rng, ids, id_count, id_count);
    int sampled_count = 0;
    for (int index = 0; index < id_count; index++) {
        int id = ids[index];
        int label = dataset->labels[id];
        if (label != NO_LABEL && quotas[label] > 0) {
            quotas[label]--;
            ids[index] = ids[sampled_count];
            ids[sampled_count] = id;
            sampled_count++;
        }
    }
    sort_ints(ids, sampled_count);
    return sampled_count;
}

// The caller frees the result.
static int *count_pool_classes(const Dataset *dataset, const Subset *subset) {
    int *class_counts = NEW(int, dataset->class_count);
    for (int index = 0; index < subset->pool_count; index++) {
        int label = dataset->labels[subset->pool_ids[index]];
        if (label != NO_LABEL) {
            class_counts[label]++;
        }
    }
    return class_counts;
}

// Moves a stratified sample from the pool to the test set. Each class keeps one pool image or more.
static void hold_out_test_set(const Dataset *dataset, double test_fraction, Subset *subset) {
    AUTO_FREE int *quotas = count_pool_classes(dataset, subset);
    for (int label = 0; label < dataset->class_count; label++) {
        quotas[label] = (int)fmin(round(test_fraction * quotas[label]), quotas[label] - 1);
    }
    Rng rng = rng_derive_by_name(rng_create(0), "held out");
    int *ids = subset->pool_ids;
    subset->test_count = sample_by_class(dataset, rng, ids, subset->pool_count, quotas);
    subset->pool_count -= subset->test_count;
    memcpy(subset->test_ids, ids, subset->test_count * sizeof *ids);
    memmove(ids, ids + subset->test_count, subset->pool_count * sizeof *ids);
    sort_ints(ids, subset->pool_count);
}

static bool sample_pool_by_class(const Dataset *dataset, const int *requested_counts, Rng rng,
                                 Subset *subset, Error *error) {
    AUTO_FREE int *available_counts = count_pool_classes(dataset, subset);
    for (int label = 0; label < dataset->class_count; label++) {
        if (requested_counts[label] > available_counts[label]) {
            return error_set_invalid_input(
                error, "\"class_counts\" asks for %d images of the class \"%s\", which has %d",
                requested_counts[label], dataset->class_names[label], available_counts[label]);
        }
    }
    AUTO_FREE int *quotas = copy_ints(requested_counts, dataset->class_count);
    subset->pool_count =
        sample_by_class(dataset, rng, subset->pool_ids, subset->pool_count, quotas);
    return true;
}

Subset subset_split_dataset(const Dataset *dataset, const SubsetRule *rule) {
    const ImageSet *images = &dataset->images;
    Subset subset = {
        .pool_ids = NEW(int, images->image_count),
        .test_ids = NEW(int, images->image_count),
    };
    for (int id = 0; id < images->image_count; id++) {
        bool is_training = id < images->train_count;
        // A competition's test directory has no labels.
        bool is_unlabeled_test = !is_training && dataset->labels[id] == NO_LABEL;
        if (is_unlabeled_test || dataset_get_original_id(dataset, id) != id) {
            continue;
        }
        if (is_training || rule->pool_includes_test) {
            subset.pool_ids[subset.pool_count++] = id;
        } else {
            subset.test_ids[subset.test_count++] = id;
        }
    }
    if (subset.test_count == 0 && !rule->pool_includes_test && rule->test_fraction > 0) {
        hold_out_test_set(dataset, rule->test_fraction, &subset);
    }
    return subset;
}

static int compare_ids(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

int subset_find_pool_row(const Subset *subset, int id) {
    const int *match = bsearch(&id, subset->pool_ids, subset->pool_count, sizeof id, compare_ids);
    return match ? (int)(match - subset->pool_ids) : -1;
}

static bool sample_subset(const Dataset *dataset, const SubsetRule *rule, uint64_t seed,
                          Subset *subset, Error *error) {
    if (subset->pool_count == 0) {
        return error_set_invalid_input(error,
                                       "every training image of %s is a copy of a test image or "
                                       "lies in several classes, so the pool is empty",
                                       dataset->images.root_directory);
    }
    Rng pool_rng = rng_derive_by_name(rng_create(seed), "pool");
    if (rule->class_counts &&
        !sample_pool_by_class(dataset, rule->class_counts, pool_rng, subset, error)) {
        return false;
    }
    if (!sample_ids(rng_derive_by_name(pool_rng, "size"), subset->pool_ids, &subset->pool_count,
                    rule->pool_size, "size", error)) {
        return false;
    }
    return sample_ids(rng_derive_by_name(rng_create(0), "test"), subset->test_ids,
                      &subset->test_count, rule->test_size, "test_size", error);
}

bool subset_draw(const Dataset *dataset, const SubsetRule *rule, uint64_t seed, Subset *subset,
                 Error *error) {
    *subset = subset_split_dataset(dataset, rule);
    if (!sample_subset(dataset, rule, seed, subset, error)) {
        subset_deinit(subset);
        return false;
    }
    return true;
}

void subset_deinit(Subset *subset) {
    free(subset->pool_ids);
    free(subset->test_ids);
    *subset = (Subset){};
}
