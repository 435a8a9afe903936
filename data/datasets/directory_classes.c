#include "data/datasets/directory_classes.h"

#include "core/base/progress.h"
#include "data/datasets/splits.h"

// nullptr for a path without a directory. The caller frees it.
static char *copy_first_directory(const char *path) {
    const char *slash = strchr(path, '/');
    return slash ? string_format("%.*s", (int)(slash - path), path) : nullptr;
}

static int find_class(const Dataset *dataset, const char *name) {
    const char **match = bsearch(&name, dataset->class_names, dataset->class_count, sizeof name,
                                 string_compare_pointers);
    return match ? (int)(match - dataset->class_names) : NO_LABEL;
}

// A wrapper is a directory that contains only the class directories, as images/ in
// train/images/cat/. Returns the length of its name and slash, or 0 if `paths` start with none.
static size_t get_wrapper_length(const Dataset *dataset, const char *const *paths, int path_count) {
    if (path_count == 0) {
        return 0;
    }
    AUTO_FREE char *name = copy_first_directory(paths[0]);
    if (!name || find_class(dataset, name) != NO_LABEL) {
        return 0;
    }
    size_t length = strlen(name) + 1;
    for (int index = 0; index < path_count; index++) {
        if (strncmp(paths[index], paths[0], length) != 0 || !strchr(paths[index] + length, '/')) {
            return 0;
        }
    }
    return length;
}

static void strip_wrapper_directories(const Dataset *dataset, const char **paths, int path_count) {
    while (true) {
        size_t length = get_wrapper_length(dataset, paths, path_count);
        if (length == 0) {
            return;
        }
        for (int index = 0; index < path_count; index++) {
            paths[index] += length;
        }
    }
}

// The classes are the sorted names of the training images' first directories.
static bool collect_classes(Dataset *dataset, const char *const *class_paths, Error *error) {
    const ImageSet *images = &dataset->images;
    const char **names =
        ALLOCATION_LIST_NEW(&dataset->allocations, const char *, images->train_count);
    int name_count = 0;
    for (int id = 0; id < images->train_count; id++) {
        AUTO_FREE char *name = copy_first_directory(class_paths[id]);
        if (name && (name_count == 0 || !string_equals(name, names[name_count - 1]))) {
            names[name_count++] = allocation_list_add(&dataset->allocations, TAKE(name));
        }
    }
    qsort(names, name_count, sizeof *names, string_compare_pointers);
    int class_count = 0;
    for (int index = 0; index < name_count; index++) {
        if (class_count == 0 || !string_equals(names[index], names[class_count - 1])) {
            names[class_count++] = names[index];
        }
    }
    if (class_count > DATASET_MAX_CLASS_COUNT) {
        return error_set_invalid_input(error, "%s has %d class directories; the limit is %d",
                                       images->root_directory, class_count,
                                       DATASET_MAX_CLASS_COUNT);
    }
    dataset->class_names = names;
    dataset->class_count = class_count;
    return true;
}

// Whether all test images are in one directory, as in val/images/ or test/unknown/.
static bool has_single_test_directory(const ImageSet *images, const char *const *class_paths) {
    const char *first_path = class_paths[images->train_count];
    size_t length = strcspn(first_path, "/") + 1;
    for (int id = images->train_count; id < images->image_count; id++) {
        if (strncmp(class_paths[id], first_path, length) != 0) {
            return false;
        }
    }
    return true;
}

static bool assign_labels(Dataset *dataset, const char *const *class_paths, bool requires_labels,
                          Error *error) {
    const ImageSet *images = &dataset->images;
    if (dataset->class_count == 0) {
        return true;
    }
    int unknown_id = NO_IMAGE;
    for (int id = 0; id < images->image_count; id++) {
        AUTO_FREE char *name = copy_first_directory(class_paths[id]);
        dataset->labels[id] = name ? find_class(dataset, name) : NO_LABEL;
        if (name && dataset->labels[id] == NO_LABEL && unknown_id == NO_IMAGE) {
            unknown_id = id;
        }
    }
    if (unknown_id == NO_IMAGE) {
        return true;
    }
    AUTO_FREE char *name = copy_first_directory(class_paths[unknown_id]);
    // Beside other classes, it may be a misspelled one, whose omission would bias the accuracy.
    if (requires_labels && !has_single_test_directory(images, class_paths)) {
        return error_set_invalid_input(
            error, "%s/%s is of the class \"%s\", which has no training images",
            images->root_directory, images->file_paths[unknown_id], name);
    }
    log_warning(
        "%s: \"%s\" is not a class of the training split, so files such as %s are unlabelled",
        images->root_directory, name, images->file_paths[unknown_id]);
    return true;
}

// train/ with images directly in it is the class of trains; with only directories, it is a split.
static bool is_split_directory(const Dataset *dataset, const char *const *class_paths, int label) {
    const char *name = dataset->class_names[label];
    if (!splits_is_generic_name(name) || string_equals(name, "valid")) {
        return false;
    }
    for (int id = 0; id < dataset->images.image_count; id++) {
        if (dataset->labels[id] == label && !strchr(class_paths[id] + strlen(name) + 1, '/')) {
            return false;
        }
    }
    return true;
}

static bool check_classes_are_not_splits(const Dataset *dataset, const char *const *class_paths,
                                         Error *error) {
    for (int label = 0; label < dataset->class_count; label++) {
        if (is_split_directory(dataset, class_paths, label)) {
            const char *name = dataset->class_names[label];
            return error_set_invalid_input(
                error,
                "%s/%s looks like a split, but there is no pair of a training and a test split; "
                "name the splits train/ and test/, or rename %s if it is a class",
                dataset->images.root_directory, name, name);
        }
    }
    return true;
}

static void remove_classes(Dataset *dataset) {
    dataset->class_count = 0;
    for (int id = 0; id < dataset->images.image_count; id++) {
        dataset->labels[id] = NO_LABEL;
    }
}

bool directory_assign_classes(Dataset *dataset, const char **class_paths, bool requires_labels,
                              Error *error) {
    int train_count = dataset->images.train_count;
    strip_wrapper_directories(dataset, class_paths, train_count);
    if (!collect_classes(dataset, class_paths, error)) {
        return false;
    }
    strip_wrapper_directories(dataset, class_paths + train_count,
                              dataset->images.image_count - train_count);
    if (!assign_labels(dataset, class_paths, requires_labels, error)) {
        return false;
    }
    if (!check_classes_are_not_splits(dataset, class_paths, error)) {
        remove_classes(dataset);
        return !requires_labels;
    }
    return true;
}
