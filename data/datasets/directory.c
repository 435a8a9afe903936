#include "data/datasets/directory.h"

#include "core/base/progress.h"
#include "data/codecs/decode.h"
#include "data/datasets/directory_classes.h"
#include "data/datasets/identity.h"
#include "data/datasets/scan.h"
#include "data/datasets/splits.h"

// The data set's allocations own its arrays.
typedef struct {
    Scan scan;
    SplitAssignment *splits; // one for each scanned file
    bool omits_spare_test_images;
    const char **class_paths; // for each added image, its path without the split directory
} Listing;

static bool is_test_role(SplitRole role) {
    return role == SPLIT_ROLE_TEST || role == SPLIT_ROLE_SPARE_TEST;
}

static bool list_files(Dataset *dataset, const char *root_directory, const char *const *subpaths,
                       int subpath_count, DirectoryLayout layout, Listing *listing, Error *error) {
    AllocationList *allocations = &dataset->allocations;
    *listing = (Listing){};
    dataset->images.root_directory = allocation_list_add(allocations, string_copy(root_directory));
    if (!scan_list_files(dataset->images.root_directory, subpaths, subpath_count, allocations,
                         &listing->scan, error)) {
        return false;
    }
    int file_count = listing->scan.file_count;
    if (layout == LAYOUT_FLAT) {
        listing->splits = ALLOCATION_LIST_NEW(allocations, SplitAssignment, file_count);
        return true;
    }
    AUTO_FREE const char **paths = NEW(const char *, file_count);
    for (int index = 0; index < file_count; index++) {
        paths[index] = listing->scan.files[index].path;
    }
    listing->splits = allocation_list_add(allocations, splits_assign_paths(paths, file_count));
    return true;
}

static void allocate_image_arrays(Dataset *dataset, Listing *listing) {
    AllocationList *allocations = &dataset->allocations;
    ImageSet *images = &dataset->images;
    int capacity = listing->scan.file_count;
    dataset->labels = NEW(int, capacity);
    images->file_paths = ALLOCATION_LIST_NEW(allocations, const char *, capacity);
    images->file_hashes = ALLOCATION_LIST_NEW(allocations, Hash, capacity);
    images->content_hashes = ALLOCATION_LIST_NEW(allocations, Hash, capacity);
    images->image_infos = ALLOCATION_LIST_NEW(allocations, ImageInfo, capacity);
    listing->class_paths = ALLOCATION_LIST_NEW(allocations, const char *, capacity);
}

// Appends either the test images or all others, without labels.
static void append_split_images(Dataset *dataset, Listing *listing, bool is_test) {
    ImageSet *images = &dataset->images;
    for (int index = 0; index < listing->scan.file_count; index++) {
        const ScannedFile *file = &listing->scan.files[index];
        SplitAssignment split = listing->splits[index];
        bool is_omitted = listing->omits_spare_test_images && split.role == SPLIT_ROLE_SPARE_TEST;
        if (!file->is_image || is_test_role(split.role) != is_test || is_omitted) {
            continue;
        }
        int id = images->image_count++;
        dataset->labels[id] = NO_LABEL;
        images->file_paths[id] = file->path;
        images->file_hashes[id] = file->entry.file_hash;
        images->content_hashes[id] = file->entry.info.content_hash;
        images->image_infos[id] = file->entry.info;
        char *class_path = string_format("%.*s%s", split.name_offset, file->path,
                                         file->path + split.name_offset + split.name_length);
        listing->class_paths[id] = allocation_list_add(&dataset->allocations, class_path);
    }
}

static bool add_images(Dataset *dataset, Listing *listing, Error *error) {
    if (!scan_validate_images(&listing->scan, error)) {
        return false;
    }
    ImageSet *images = &dataset->images;
    allocate_image_arrays(dataset, listing);
    append_split_images(dataset, listing, false);
    images->train_count = images->image_count;
    append_split_images(dataset, listing, true);
    if (images->image_count == 0) {
        const char *subpath = listing->scan.cache_name;
        return error_set_invalid_input(error, "%s%s%s holds no %s image", images->root_directory,
                                       *subpath ? "/" : "", subpath, IMAGE_FORMAT_NAMES);
    }
    if (images->train_count == 0) {
        return error_set_invalid_input(error, "the training split of %s holds no image",
                                       images->root_directory);
    }
    images->channel_count = 3;
    image_set_measure_images(images);
    return true;
}

// Whether the root has exactly one subdirectory, such as train/, and no test split.
static bool has_only_training_split(const Listing *listing) {
    const char *first_path = nullptr;
    for (int index = 0; index < listing->scan.file_count; index++) {
        const char *path = listing->scan.files[index].path;
        if (!strchr(path, '/')) {
            continue;
        }
        if (!first_path) {
            first_path = path;
        }
        if (!splits_is_generic_name(path) || is_test_role(listing->splits[index].role) ||
            strncmp(path, first_path, strcspn(first_path, "/") + 1) != 0) {
            return false;
        }
    }
    return first_path != nullptr;
}

// Without a test split, images beside train/ itself belong to no class, and are not read.
static void exclude_files_beside_only_split(Listing *listing) {
    if (!has_only_training_split(listing)) {
        return;
    }
    for (int index = 0; index < listing->scan.file_count; index++) {
        if (!strchr(listing->scan.files[index].path, '/')) {
            listing->splits[index].role = SPLIT_ROLE_UNSORTED;
        }
    }
}

// Spare test images are still validated, so that their copies in the training split are found.
static void exclude_unused_splits(Listing *listing) {
    const char *excluded_path = nullptr;
    listing->omits_spare_test_images = true;
    for (int index = 0; index < listing->scan.file_count; index++) {
        SplitRole role = listing->splits[index].role;
        if (role == SPLIT_ROLE_UNSORTED || role == SPLIT_ROLE_SPARE_TEST) {
            listing->scan.files[index].is_requested = role == SPLIT_ROLE_SPARE_TEST;
            excluded_path = listing->scan.files[index].path;
        }
    }
    if (excluded_path) {
        log_info("%s: reading only the training split and one test split, not files such as %s",
                 listing->scan.root_directory, excluded_path);
    }
}

// A model may later be tested on the spare split, so it must not have seen those images either.
static void exclude_copies_of_spare_test_images(Dataset *dataset, const Listing *listing) {
    AUTO_FREE Hash *hashes = NEW(Hash, listing->scan.file_count);
    size_t hash_count = 0;
    for (int index = 0; index < listing->scan.file_count; index++) {
        const ScannedFile *file = &listing->scan.files[index];
        if (file->is_image && listing->splits[index].role == SPLIT_ROLE_SPARE_TEST) {
            hashes[hash_count++] = file->entry.info.content_hash;
        }
    }
    qsort(hashes, hash_count, sizeof *hashes, hash_compare);
    const ImageSet *images = &dataset->images;
    for (int id = 0; id < images->train_count; id++) {
        if (bsearch(&images->content_hashes[id], hashes, hash_count, sizeof *hashes,
                    hash_compare)) {
            dataset->original_ids[id] = NO_IMAGE;
        }
    }
}

static bool read_labeled_images(Dataset *dataset, const char *root_directory,
                                const char *const *subpaths, int subpath_count,
                                DirectoryLayout layout, Error *error) {
    Listing listing;
    if (!list_files(dataset, root_directory, subpaths, subpath_count, layout, &listing, error)) {
        return false;
    }
    exclude_files_beside_only_split(&listing);
    exclude_unused_splits(&listing);
    if (!add_images(dataset, &listing, error) ||
        !directory_assign_classes(dataset, listing.class_paths, layout == LAYOUT_CLASSES, error)) {
        return false;
    }
    dataset_link_copies(dataset);
    exclude_copies_of_spare_test_images(dataset, &listing);
    return true;
}

static bool read_unlabeled_images(Dataset *dataset, const char *root_directory, const char *subpath,
                                  DirectoryLayout layout, Error *error) {
    Listing listing;
    if (!list_files(dataset, root_directory, &subpath, 1, layout, &listing, error) ||
        !add_images(dataset, &listing, error)) {
        return false;
    }
    dataset_link_copies(dataset);
    return true;
}

bool directory_read_dataset(Dataset *dataset, const char *path, DirectoryLayout layout,
                            Error *error) {
    if (layout == LAYOUT_CLASSES || layout == LAYOUT_OPTIONAL_CLASSES) {
        return read_labeled_images(dataset, path, (const char *[]){""}, 1, layout, error);
    }
    if (!file_exists(path) || file_is_directory(path)) {
        return read_unlabeled_images(dataset, path, "", layout, error);
    }
    AUTO_FREE char *parent_directory = path_get_directory(path);
    const char *slash = strrchr(path, '/');
    return read_unlabeled_images(dataset, parent_directory, slash ? slash + 1 : path, layout,
                                 error);
}

bool directory_read_splits(Dataset *dataset, const char *directory, const char *training_subpath,
                           const char *test_subpath, Error *error) {
    const char *subpaths[] = {training_subpath, test_subpath};
    Listing listing;
    if (!list_files(dataset, directory, subpaths, COUNT_OF(subpaths), LAYOUT_FLAT, &listing,
                    error)) {
        return false;
    }
    for (int index = 0; index < listing.scan.file_count; index++) {
        if (string_starts_with(listing.scan.files[index].path, test_subpath)) {
            listing.splits[index].role = SPLIT_ROLE_TEST;
        }
    }
    return add_images(dataset, &listing, error);
}

bool imagenet_read_subset(Dataset *dataset, const char *directory, Error *error) {
    static const char *const SPLIT_NAMES[] = {"train", "val"};
    AllocationList *allocations = &dataset->allocations;
    int expected_class_count = dataset->class_count;
    AUTO_FREE const char **subpaths =
        NEW(const char *, COUNT_OF(SPLIT_NAMES) * expected_class_count);
    int subpath_count = 0;
    for (int label = 0; label < expected_class_count; label++) {
        for (int split = 0; split < COUNT_OF(SPLIT_NAMES); split++) {
            const char *subpath = allocation_list_add(
                allocations, path_join(SPLIT_NAMES[split], dataset->class_names[label]));
            AUTO_FREE char *path = path_join(directory, subpath);
            if (!file_is_directory(path)) {
                return error_set_invalid_input(error,
                                               "%s is missing; ImageNet's train/ and val/ must "
                                               "each contain a directory for each WordNet id",
                                               path);
            }
            subpaths[subpath_count++] = subpath;
        }
    }
    if (!read_labeled_images(dataset, directory, subpaths, subpath_count, LAYOUT_CLASSES, error)) {
        return false;
    }
    if (dataset->class_count != expected_class_count) {
        return error_set_invalid_input(error, "%s/train has images for only %d of the %d classes",
                                       directory, dataset->class_count, expected_class_count);
    }
    return true;
}
