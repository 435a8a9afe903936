// Tiny ImageNet in its published layout: wnids.txt lists the classes, train/<class>/images/ has the
// training images, and val/val_annotations.txt labels those of val/images/. The images of test/
// have no published labels, and are not read.
#include "data/datasets/directory.h"
#include "data/datasets/identity.h"
#include "data/datasets/readers.h"

static constexpr size_t MAX_LIST_BYTES = 1 << 24;
static constexpr char WHITESPACE[] = " \t\r\n";
static constexpr char TRAINING_SUBPATH[] = "train";
static constexpr char TEST_SUBPATH[] = "val/images";
static constexpr char CLASS_LIST_NAME[] = "wnids.txt";
static constexpr char ANNOTATIONS_NAME[] = "val/val_annotations.txt";

// The data set owns the text. nullptr if the file cannot be read.
static char *read_list(Dataset *dataset, const char *directory, const char *name, Error *error) {
    AUTO_FREE char *path = path_join(directory, name);
    StringBuffer content = {};
    if (!file_read(path, MAX_LIST_BYTES, &content, error)) {
        return nullptr;
    }
    return allocation_list_add(&dataset->allocations, content.data);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

// Labels follow the sorted WordNet ids, as in torchvision's ImageFolder.
static void set_class_names(Dataset *dataset, char *text) {
    dataset->class_names =
        ALLOCATION_LIST_NEW(&dataset->allocations, const char *, strlen(text) + 1);
    char *cursor;
    for (char *name = strtok_r(text, WHITESPACE, &cursor); name;
         name = strtok_r(nullptr, WHITESPACE, &cursor)) {
        dataset->class_names[dataset->class_count++] = name;
    }
    qsort(dataset->class_names, dataset->class_count, sizeof *dataset->class_names, compare_names);
}

static bool set_label(Dataset *dataset, int id, const char *class_name, Error *error) {
    const char **match = bsearch(&class_name, dataset->class_names, dataset->class_count,
                                 sizeof *dataset->class_names, compare_names);
    if (!match) {
        return error_set_invalid_input(error, "%s/%s has the class \"%s\", which is not in %s",
                                       dataset->images.root_directory,
                                       dataset->images.file_paths[id], class_name, CLASS_LIST_NAME);
    }
    dataset->labels[id] = (int)(match - dataset->class_names);
    return true;
}

static bool label_training_images(Dataset *dataset, Error *error) {
    AUTO_FREE int *class_counts = NEW(int, dataset->class_count);
    for (int id = 0; id < dataset->images.train_count; id++) {
        const char *subpath = dataset->images.file_paths[id] + strlen(TRAINING_SUBPATH) + 1;
        AUTO_FREE char *class_name = string_format("%.*s", (int)strcspn(subpath, "/"), subpath);
        if (!set_label(dataset, id, class_name, error)) {
            return false;
        }
        class_counts[dataset->labels[id]]++;
    }
    for (int label = 0; label < dataset->class_count; label++) {
        if (class_counts[label] == 0) {
            return error_set_invalid_input(error, "%s/%s has no image of the class %s",
                                           dataset->images.root_directory, TRAINING_SUBPATH,
                                           dataset->class_names[label]);
        }
    }
    return true;
}

// A line has a file name, its class and a bounding box.
static bool apply_annotation(Dataset *dataset, char *line, Error *error) {
    char *cursor;
    const char *file_name = strtok_r(line, WHITESPACE, &cursor);
    if (!file_name) {
        return true;
    }
    const char *class_name = strtok_r(nullptr, WHITESPACE, &cursor);
    AUTO_FREE char *path = path_join(TEST_SUBPATH, file_name);
    int id = image_set_find_file(&dataset->images, path);
    if (id == NO_IMAGE) {
        return error_set_invalid_input(error, "%s/%s is missing or damaged, but %s lists it",
                                       dataset->images.root_directory, path, ANNOTATIONS_NAME);
    }
    return set_label(dataset, id, class_name ? class_name : "", error);
}

static bool label_test_images(Dataset *dataset, char *annotations, Error *error) {
    while (annotations) {
        if (!apply_annotation(dataset, strsep(&annotations, "\n"), error)) {
            return false;
        }
    }
    const ImageSet *images = &dataset->images;
    for (int id = images->train_count; id < images->image_count; id++) {
        if (dataset->labels[id] == NO_LABEL) {
            return error_set_invalid_input(error, "%s/%s has no line for %s",
                                           images->root_directory, ANNOTATIONS_NAME,
                                           images->file_paths[id]);
        }
    }
    return true;
}

bool tiny_imagenet_read_dataset(Dataset *dataset, const char *directory, Error *error) {
    char *class_list = read_list(dataset, directory, CLASS_LIST_NAME, error);
    if (!class_list) {
        return false;
    }
    set_class_names(dataset, class_list);
    char *annotations = read_list(dataset, directory, ANNOTATIONS_NAME, error);
    if (!annotations ||
        !directory_read_splits(dataset, directory, TRAINING_SUBPATH, TEST_SUBPATH, error) ||
        !label_training_images(dataset, error) || !label_test_images(dataset, annotations, error)) {
        return false;
    }
    dataset_link_copies(dataset);
    return true;
}
