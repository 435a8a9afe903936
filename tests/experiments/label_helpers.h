// What the tests of label files share.
#pragma once

#include "data/datasets/registry.h"
#include "experiments/labeling/labels.h"
#include "tests/support/dataset_fixtures.h"

typedef enum {
    DESCRIBE_BY_ROW,
    DESCRIBE_BY_FILE
} LabelDescription;

static inline const char *describe_pool_labels(LabelRequest request, LabelDescription format) {
    [[gnu::cleanup(labels_deinit)]] Labels labels = {};
    if (!labels_read(request, &labels, &error)) {
        return FORMAT("%s", error.message);
    }
    const char *description = "";
    for (int index = 0; index < labels.pool.labeled_count; index++) {
        int row = labels.pool.indices[index];
        const char *file_path = request.dataset->images.file_paths[request.subset->pool_ids[row]];
        const char *image = format == DESCRIBE_BY_ROW ? FORMAT("%d", row) : file_path;
        const char *class_name = labels.classes.names[labels.pool.labels[index]];
        description = FORMAT("%s%s=%s ", description, image, class_name);
    }
    return description;
}

// Returns the pool's labels as "3=cat 5=dog " or "a.jpg=cat b.jpg=dog ", or the error message.
// `label_paths` is separated by spaces. `request` gives the classes and the column names.
static inline const char *describe_requested_labels(const char *directory, const char *label_paths,
                                                    LabelRequest request, LabelDescription format) {
    Dataset *dataset = dataset_open_directory(directory, LAYOUT_SPLITS, &error);
    ASSERT_SUCCESS(dataset);
    Subset subset = subset_split_dataset(dataset, &(SubsetRule){});
    int path_count = count_occurrences(label_paths, " ") + 1;
    const char **paths = ALLOCATE(const char *, path_count);
    char *remainder = FORMAT("%s", label_paths);
    for (int index = 0; index < path_count; index++) {
        paths[index] = strsep(&remainder, " ");
    }
    request.dataset = dataset;
    request.subset = &subset;
    request.label_paths = paths;
    request.label_path_count = path_count;
    const char *description = describe_pool_labels(request, format);
    subset_deinit(&subset);
    dataset_close(dataset);
    return description;
}

static inline const char *describe_labels(const char *directory, const char *label_paths,
                                          const char *class_list, LabelDescription format) {
    return describe_requested_labels(directory, label_paths,
                                     (LabelRequest){.class_list = class_list}, format);
}

// Tests write JSON and quoted cells with apostrophes.
static inline const char *replace_apostrophes(const char *content) {
    char *text = FORMAT("%s", content);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return text;
}

// Describes by row the labels that a file with `content` gives to the images in ./photos.
static inline const char *describe_label_file(const char *content) {
    write_text("labels", content);
    return describe_labels("photos", "labels", nullptr, DESCRIBE_BY_ROW);
}

// Six images in ./photos, whose names need escaping in CSV, HTML or a URL.
static inline void write_images_with_special_names(void) {
    static const char *const names[] = {
        "-minus.jpg",   "=sum.jpg", "a, \"b\" & <c>.jpg", "plain.jpg", "sub/caf\xc3\xa9 +#%20.jpg",
        "sub/plain.jpg"};
    for (int index = 0; index < COUNT_OF(names); index++) {
        write_color_jpeg(FORMAT("photos/%s", names[index]), index % 2, index);
    }
}
