#include "experiments/workflows/arguments.h"

#include "core/options/assignment.h"

bool arguments_apply_assignments(StringArray assignments, Json *settings, Error *error) {
    for (int i = 0; i < assignments.item_count; i++) {
        if (!options_apply_assignment(settings, assignments.items[i], error)) {
            return false;
        }
    }
    return true;
}

const char *arguments_get_data_directory(const char *data_directory) {
    return data_directory ? data_directory : dataset_get_default_directory();
}

Dataset *arguments_open_images(const char *images, DirectoryLayout layout,
                               const char *data_directory, Error *error) {
    const DatasetKind *kind = dataset_find_kind(images);
    if (kind && !file_exists(images)) {
        return dataset_open(kind, arguments_get_data_directory(data_directory), error);
    }
    return dataset_open_directory(images, layout, error);
}
