#include "data/datasets/identity.h"

#include "core/base/progress.h"
#include "core/base/sort.h"

constexpr int MAX_LOGGED_CONFLICT_COUNT = 20;

typedef struct {
    Hash content_hash; // first, for hash_compare
    int id;
} HashedImage;

// Images with one content hash, by ascending id.
typedef struct {
    const HashedImage *copies;
    int copy_count;
} CopyGroup;

static int compare_hashed_images(const void *left, const void *right) {
    int order = hash_compare(left, right);
    return order ? order : ((const HashedImage *)left)->id - ((const HashedImage *)right)->id;
}

static CopyGroup get_first_group(const HashedImage *sorted_images, int image_count) {
    int copy_count = 1;
    while (copy_count < image_count &&
           hash_equals(sorted_images[copy_count].content_hash, sorted_images[0].content_hash)) {
        copy_count++;
    }
    return (CopyGroup){.copies = sorted_images, .copy_count = copy_count};
}

// A test copy represents the group, so that the pool loses the image and the test set is complete.
// An unlabeled test image of a labeled data set is never tested on, so it represents nothing.
static int select_original(const Dataset *dataset, CopyGroup group) {
    for (int index = 0; index < group.copy_count; index++) {
        int id = group.copies[index].id;
        if (id >= dataset->images.train_count &&
            (dataset->labels[id] != NO_LABEL || dataset->class_count == 0)) {
            return id;
        }
    }
    return group.copies[0].id;
}

static int find_conflicting_copy(const Dataset *dataset, int original_id, CopyGroup group) {
    for (int index = 0; index < group.copy_count; index++) {
        int label = dataset->labels[group.copies[index].id];
        if (label != NO_LABEL && label != dataset->labels[original_id]) {
            return group.copies[index].id;
        }
    }
    return NO_IMAGE;
}

void dataset_link_copies(Dataset *dataset) {
    const ImageSet *images = &dataset->images;
    int image_count = images->image_count;
    AUTO_FREE HashedImage *sorted_images = NEW(HashedImage, image_count);
    for (int id = 0; id < image_count; id++) {
        sorted_images[id] = (HashedImage){.content_hash = images->content_hashes[id], .id = id};
    }
    qsort(sorted_images, image_count, sizeof *sorted_images, compare_hashed_images);
    dataset->original_ids = ALLOCATION_LIST_NEW(&dataset->allocations, int, image_count);
    int conflict_count = 0;
    int duplicate_count = 0;
    int group_offset = 0;
    while (group_offset < image_count) {
        CopyGroup group = get_first_group(sorted_images + group_offset, image_count - group_offset);
        int original_id = select_original(dataset, group);
        int conflicting_id = find_conflicting_copy(dataset, original_id, group);
        if (conflicting_id != NO_IMAGE) {
            if (conflict_count < MAX_LOGGED_CONFLICT_COUNT) {
                log_warning("%s and %s are the same image in different classes",
                            images->file_paths[original_id], images->file_paths[conflicting_id]);
            }
            conflict_count++;
            original_id = NO_IMAGE;
        }
        for (int index = 0; index < group.copy_count; index++) {
            dataset->original_ids[group.copies[index].id] = original_id;
        }
        duplicate_count += group.copy_count - 1;
        group_offset += group.copy_count;
    }
    if (duplicate_count > 0) {
        log_info("%s: %d of %d files are copies of another image; each image counts once",
                 images->root_directory, duplicate_count, image_count);
    }
    if (conflict_count > 0) {
        log_warning("%d image%s with conflicting classes will be neither trained nor tested on",
                    conflict_count, conflict_count > 1 ? "s" : "");
    }
}

// One depth for the directory keeps a dark frame darker than a bright one. A minority of full-range
// files, as from a saturated pixel, does not reduce the contrast of all others.
static int compute_common_bit_depth(const ImageSet *images) {
    int full_range_count = 0;
    int partial_range_count = 0;
    int max_partial_depth = 0;
    for (int id = 0; id < images->image_count; id++) {
        int bit_depth = images->image_infos[id].bit_depth;
        if (bit_depth == FULL_BIT_DEPTH) {
            full_range_count++;
        } else if (bit_depth > 0) {
            partial_range_count++;
            max_partial_depth = MAX(max_partial_depth, bit_depth);
        }
    }
    if (full_range_count > 0 && full_range_count >= partial_range_count) {
        return FULL_BIT_DEPTH;
    }
    return max_partial_depth;
}

void image_set_measure_images(ImageSet *images) {
    AUTO_FREE int *short_sides = NEW(int, images->image_count);
    images->has_square_images = true;
    for (int id = 0; id < images->image_count; id++) {
        const ImageInfo *info = &images->image_infos[id];
        short_sides[id] = MIN(info->height, info->width);
        images->has_square_images &= info->height == info->width;
    }
    sort_ints(short_sides, images->image_count);
    images->image_size = short_sides[images->image_count / 2];
    images->bit_depth = compute_common_bit_depth(images);
}
