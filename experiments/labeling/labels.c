#include "experiments/labeling/labels.h"

#include <strings.h>

#include "core/base/progress.h"
#include "core/base/sort.h"
#include "core/os/output_file.h"
#include "experiments/labeling/class_names.h"
#include "experiments/labeling/identity.h"
#include "experiments/labeling/label_key.h"
#include "experiments/labeling/round_usage.h"

constexpr int MAX_LOGGED_COUNT = 20;

typedef struct {
    AllocationList allocations;
    LabelRequest request;
    const ImageSet *images;
    ImageResolver resolver;
    LabelFile *files;
    ImageResolution *resolutions;
    int file_count;
    int record_count;
    LabelUse *uses; // the labeled records that have an image
    int use_count;
} LabelImport;

// A model that is trained or tested on its own predictions only confirms them.
static bool check_predictions_edited(const LabelFile *file, Error *error) {
    if (!file->has_predictions) {
        return true;
    }
    Error ignored; // a failure means that the file has been edited
    if (file_is_replaced_by_write(file->path) &&
        output_file_check_replaceable(file->path, &ignored)) {
        return error_set_invalid_input(error,
                                       "%s holds predictions as %s wrote them; correct them, or "
                                       "delete the column \"%s\" if all are right",
                                       file->path, OPERATION_NAME("predict"), PREDICTIONS_COLUMN);
    }
    log_warning("%s holds predictions; every row of it is read as a label", file->path);
    return true;
}

// A column that no file has is a mistake, even if other columns could be inferred.
static bool check_requested_columns(const LabelImport *import, Error *error) {
    LabelColumnNames absent = import->request.column_names;
    const LabelFile *listed_file = nullptr;
    for (int index = import->file_count - 1; index >= 0; index--) {
        const LabelFile *file = &import->files[index];
        absent.file = file->has_requested_file_column ? nullptr : absent.file;
        absent.label = file->has_requested_label_column ? nullptr : absent.label;
        listed_file = file->column_list ? file : listed_file;
    }
    if (listed_file && absent.file) {
        return label_file_reject_column_name(listed_file, PARAMETER_NAME("file-column"),
                                             absent.file, error);
    }
    if (listed_file && absent.label) {
        return label_file_reject_column_name(listed_file, PARAMETER_NAME("label-column"),
                                             absent.label, error);
    }
    return true;
}

static bool read_files(LabelImport *import, Error *error) {
    int path_count = import->request.label_path_count;
    import->files = ALLOCATION_LIST_NEW(&import->allocations, LabelFile, path_count);
    import->resolutions = ALLOCATION_LIST_NEW(&import->allocations, ImageResolution, path_count);
    import->resolver.allocations = &import->allocations;
    if (path_count > 0 &&
        !image_resolver_init(&import->resolver, import->images, &import->allocations, error)) {
        return false;
    }
    for (int index = 0; index < path_count; index++) {
        LabelFile *file = &import->files[index];
        ImageResolution *resolution = &import->resolutions[index];
        *file = (LabelFile){.allocations = &import->allocations,
                            .path = import->request.label_paths[index],
                            .requested_columns = import->request.column_names};
        if (!label_file_read(file, error) || !check_predictions_edited(file, error) ||
            !image_resolver_resolve(&import->resolver, file, resolution, error)) {
            return false;
        }
        import->file_count++;
        import->record_count += file->record_count;
    }
    return check_requested_columns(import, error);
}

typedef struct {
    HashMap names;
    int image_count;
    int label_count; // without "?" and missing values
    int replaced_count;
    const char *first_replaced_name;
} UnmatchedImages;

static void add_unmatched_image(LabelImport *import, const LabelRecord *record, ResolvedImage image,
                                UnmatchedImages *unmatched) {
    int index = unmatched->image_count;
    if (*hash_map_add(&unmatched->names, hash_string((Hash){}, image.name), index) != index) {
        return;
    }
    const char *key = label_key_compute(record->label, &import->allocations);
    bool is_missing = label_key_is_missing(key) && !label_key_is_ambiguous_marker(key);
    unmatched->image_count++;
    unmatched->label_count += !is_missing && !label_key_is_skip(key);
    unmatched->replaced_count += image.is_replaced;
    if (image.is_replaced && !unmatched->first_replaced_name) {
        unmatched->first_replaced_name = image.name;
    }
    if (index >= MAX_LOGGED_COUNT) {
        return;
    }
    if (image.is_replaced) {
        log_warning("%s: the content of \"%s\" has changed since it was labelled", record->location,
                    image.name);
    } else {
        log_warning("%s: there is no image \"%s\" in %s", record->location, image.name,
                    import->images->root_directory);
    }
}

static bool report_unmatched_images(const LabelImport *import, const UnmatchedImages *unmatched,
                                    Error *error) {
    static constexpr char REPLACEMENT_HINT[] =
        "to keep a label for the changed image at its path, set the column \"" CONTENT_HASH_COLUMN
        "\" to \"" CURRENT_CONTENT "\" in its row of the CSV file";
    const char *root_directory = import->images->root_directory;
    if (unmatched->image_count == 0) {
        return true;
    }
    if (import->use_count == 0 && unmatched->replaced_count > 0) {
        return error_set_invalid_input(
            error,
            "none of the %d labelled images is in %s, where %s has other content; "
            "name the directory that the labels were made for or, %s",
            unmatched->image_count, root_directory, unmatched->first_replaced_name,
            REPLACEMENT_HINT);
    }
    if (import->use_count == 0) {
        return error_set_invalid_input(
            error,
            "none of the %d labelled files is in %s; is it the directory that the "
            "labels were made for? If another column names the files, give it "
            "with " PARAMETER_NAME("file-column"),
            unmatched->image_count, root_directory);
    }
    log_warning("left out %d label%s without an image", unmatched->image_count,
                unmatched->image_count > 1 ? "s" : "");
    if (unmatched->replaced_count > 0) {
        log_warning("a changed image is unlabelled; %s", REPLACEMENT_HINT);
    }
    return true;
}

static bool collect_uses(LabelImport *import, Labels *labels, Error *error) {
    import->uses = ALLOCATION_LIST_NEW(&import->allocations, LabelUse, import->record_count);
    UnmatchedImages unmatched = {.names =
                                     hash_map_create(import->record_count, &import->allocations)};
    for (int file_index = 0; file_index < import->file_count; file_index++) {
        const LabelFile *file = &import->files[file_index];
        bool has_labels = false;
        for (int index = 0; index < file->record_count; index++) {
            const LabelRecord *record = &file->records[index];
            ResolvedImage image = import->resolutions[file_index].images[index];
            if (!*record->label) {
                continue;
            }
            has_labels = true;
            if (image.id < 0) {
                add_unmatched_image(import, record, image, &unmatched);
                continue;
            }
            import->uses[import->use_count++] = (LabelUse){
                .spelling = record->label,
                .location = record->location,
                .image_id = image.id,
                .image_path = import->images->file_paths[image.id],
                .file_index = file_index,
            };
        }
        if (!has_labels) {
            log_warning("%s holds no labels yet", file->path);
        }
    }
    labels->unmatched_count = unmatched.label_count;
    return report_unmatched_images(import, &unmatched, error);
}

static bool reject_conflicting_labels(const LabelUse *first, const LabelUse *second, Error *error) {
    if (first->image_id == second->image_id) {
        return error_set_invalid_input(error, "%s is \"%s\" in %s, but \"%s\" in %s; keep one",
                                       first->image_path, first->spelling, first->location,
                                       second->spelling, second->location);
    }
    return error_set_invalid_input(
        error, "%s is \"%s\" in %s, but its copy %s is \"%s\" in %s; keep one", first->image_path,
        first->spelling, first->location, second->image_path, second->spelling, second->location);
}

// Finds the deciding use of each original image among those of the file. A class outranks "?".
static bool merge_file_uses(const LabelImport *import, int file_index, const LabelUse **uses_by_id,
                            Error *error) {
    for (const LabelUse *use = import->uses; use < import->uses + import->use_count; use++) {
        if (use->file_index != file_index || use->class_index == CLASS_MISSING) {
            continue;
        }
        int id = dataset_get_original_id(import->request.dataset, use->image_id);
        const LabelUse *previous_use = uses_by_id[id];
        if (!previous_use || previous_use->class_index == CLASS_SKIPPED) {
            uses_by_id[id] = use;
        } else if (use->class_index >= 0 && use->class_index != previous_use->class_index) {
            return reject_conflicting_labels(previous_use, use, error);
        }
    }
    return true;
}

// A corrected label keeps the file index, and so the round, of the label that it replaces.
static bool apply_corrections(LabelImport *import, int file_index, const LabelUse **uses_by_id,
                              Error *error) {
    int image_count = import->images->image_count;
    AUTO_FREE const LabelUse **corrections = NEW(const LabelUse *, image_count);
    if (!merge_file_uses(import, file_index, corrections, error)) {
        return false;
    }
    int replaced_count = 0;
    for (int id = 0; id < image_count; id++) {
        if (!uses_by_id[id]) {
            uses_by_id[id] = corrections[id];
        } else if (corrections[id] && corrections[id]->class_index != uses_by_id[id]->class_index) {
            LabelUse *corrected = ALLOCATION_LIST_NEW(&import->allocations, LabelUse, 1);
            *corrected = *corrections[id];
            corrected->file_index = uses_by_id[id]->file_index;
            uses_by_id[id] = corrected;
            replaced_count++;
        }
    }
    log_info("%s replaces %d label%s of other files", import->files[file_index].path,
             replaced_count, replaced_count == 1 ? "" : "s");
    return true;
}

static bool merge_uses(LabelImport *import, const LabelUse **uses_by_id, Error *error) {
    for (int index = 0; index < import->file_count; index++) {
        if (!import->files[index].has_corrections &&
            !merge_file_uses(import, index, uses_by_id, error)) {
            return false;
        }
    }
    for (int index = 0; index < import->file_count; index++) {
        if (import->files[index].has_corrections &&
            !apply_corrections(import, index, uses_by_id, error)) {
            return false;
        }
    }
    return true;
}

// In ascending order of precedence.
typedef enum : char {
    MARKER_NOT_LISTED,
    MARKER_EMPTY,
    MARKER_TRAINING,
    MARKER_VALIDATION
} SplitMarker;

static bool parse_marker(LabelImport *import, const LabelRecord *record, SplitMarker *marker,
                         Error *error) {
    if (strcasecmp(record->split, VALIDATION_SPLIT) == 0) {
        *marker = MARKER_VALIDATION;
        return true;
    }
    if (strcasecmp(record->split, TRAINING_SPLIT) == 0) {
        *marker = MARKER_TRAINING;
        return true;
    }
    // pandas and R write a missing-value marker into empty cells.
    const char *key = label_key_compute(record->split, &import->allocations);
    if (key && label_key_is_missing(key)) {
        *marker = MARKER_EMPTY;
        return true;
    }
    return error_set_invalid_input(error,
                                   "%s: " SPLIT_COLUMN " is \"%s\"; it must be \"" VALIDATION_SPLIT
                                   "\", \"" TRAINING_SPLIT "\" or empty",
                                   record->location, record->split);
}

static bool read_markers(LabelImport *import, SplitMarker *markers_by_id, Error *error) {
    for (int file_index = 0; file_index < import->file_count; file_index++) {
        const LabelFile *file = &import->files[file_index];
        for (int index = 0; index < file->record_count; index++) {
            SplitMarker marker;
            if (!parse_marker(import, &file->records[index], &marker, error)) {
                return false;
            }
            int id = import->resolutions[file_index].images[index].id;
            if (id >= 0) {
                id = dataset_get_original_id(import->request.dataset, id);
                markers_by_id[id] = MAX(markers_by_id[id], marker);
            }
        }
    }
    return true;
}

// A marker overrides the records of the rounds.
static bool find_round_usage(LabelImport *import, RoundUsage *usage, Error *error) {
    int image_count = import->images->image_count;
    AUTO_FREE SplitMarker *markers = NEW(SplitMarker, image_count);
    if (!read_markers(import, markers, error)) {
        return false;
    }
    AUTO_FREE bool *is_listed = NEW(bool, image_count);
    for (int id = 0; id < image_count; id++) {
        is_listed[id] = markers[id] != MARKER_NOT_LISTED;
    }
    *usage = round_usage_compute(&import->resolver, import->request.dataset, is_listed);
    int unmarked_count = 0;
    for (int id = 0; id < image_count; id++) {
        unmarked_count += markers[id] == MARKER_EMPTY && usage->is_validation[id];
        if (markers[id] > MARKER_EMPTY) {
            usage->is_validation[id] = markers[id] == MARKER_VALIDATION;
        }
    }
    if (unmarked_count > 0) {
        log_info("holding out %d unmarked image%s that a round drew for validation", unmarked_count,
                 unmarked_count > 1 ? "s" : "");
    }
    return true;
}

static void split_labels(LabelRequest request, const LabelUse **uses_by_id,
                         const bool *is_validation, Labels *labels) {
    for (int id = 0; id < request.dataset->images.image_count; id++) {
        const LabelUse *use = uses_by_id[id];
        if (!use && !is_validation[id]) {
            continue;
        }
        int pool_row = subset_find_pool_row(request.subset, id);
        if (pool_row < 0) {
            if (use && use->class_index >= 0) {
                labeled_set_append(&labels->test, id, use->class_index);
            }
        } else if (!use) {
            labels->pending_rows[labels->pending_count++] = pool_row;
        } else if (use->class_index < 0) {
            labels->skipped_rows[labels->skipped_count++] = pool_row;
        } else {
            labeled_set_append(is_validation[id] ? &labels->validation : &labels->pool, pool_row,
                               use->class_index);
        }
    }
}

static void assign_rounds(const LabelImport *import, const LabelUse **uses_by_id,
                          const int *prior_label_counts, Labels *labels) {
    int labeled_count = labels->pool.labeled_count;
    AUTO_FREE double *negated_keys = NEW(double, labeled_count);
    for (int index = 0; index < labeled_count; index++) {
        int id = import->request.subset->pool_ids[labels->pool.indices[index]];
        negated_keys[index] = prior_label_counts[id] == UNKNOWN_LABEL_COUNT
                                  ? import->file_count - uses_by_id[id]->file_index
                                  : -prior_label_counts[id];
    }
    AUTO_FREE int *order = argsort_descending(negated_keys, labeled_count);
    for (int rank = 0; rank < labeled_count; rank++) {
        labels->round_count +=
            rank == 0 || negated_keys[order[rank]] != negated_keys[order[rank - 1]];
        labels->round_indices[order[rank]] = labels->round_count - 1;
    }
}

// A class that only held-out images have would change the learner and the selection. One whose
// labels have all been corrected is dropped.
static void separate_held_out_classes(Labels *labels) {
    ClassList classes = labels->classes;
    const char **names =
        ALLOCATION_LIST_NEW(&labels->allocations, const char *, classes.class_count);
    AUTO_FREE bool *is_used = NEW(bool, classes.class_count);
    AUTO_FREE bool *is_added = NEW(bool, classes.class_count);
    AUTO_FREE int *new_labels = NEW(int, classes.class_count);
    int added_count = 0;
    LabeledSet *sets[] = {&labels->pool, &labels->validation, &labels->test};
    for (int set_index = 0; set_index < COUNT_OF(sets); set_index++) {
        LabeledSet *set = sets[set_index];
        for (int index = 0; index < set->labeled_count; index++) {
            is_used[set->labels[index]] = true;
        }
        for (int label = 0; label < classes.class_count; label++) {
            if (is_used[label] && !is_added[label]) {
                is_added[label] = true;
                new_labels[label] = added_count;
                names[added_count] = classes.names[label];
                added_count++;
            }
        }
        for (int index = 0; index < set->labeled_count; index++) {
            set->labels[index] = new_labels[set->labels[index]];
        }
        if (set == &labels->pool) {
            labels->classes = (ClassList){.names = names, .class_count = added_count};
        }
    }
    labels->all_classes = (ClassList){.names = names, .class_count = added_count};
}

static bool import_labels(LabelImport *import, Labels *labels, Error *error) {
    LabelRequest request = import->request;
    const LabelUse **uses_by_id = ALLOCATION_LIST_NEW(&import->allocations, const LabelUse *,
                                                      request.dataset->images.image_count);
    RoundUsage usage;
    if (!read_files(import, error) || !collect_uses(import, labels, error) ||
        !class_names_assign(import->uses, import->use_count, request.class_list,
                            &labels->allocations, &labels->classes, error) ||
        !merge_uses(import, uses_by_id, error) || !find_round_usage(import, &usage, error)) {
        return false;
    }
    split_labels(request, uses_by_id, usage.is_validation, labels);
    assign_rounds(import, uses_by_id, usage.prior_label_counts, labels);
    labels->all_classes = labels->classes;
    if (!request.class_list) {
        separate_held_out_classes(labels);
    }
    for (int index = 0; index < import->file_count; index++) {
        image_resolver_commit(&import->resolver, &import->resolutions[index]);
    }
    return true;
}

bool labels_read(LabelRequest request, Labels *labels, Error *error) {
    int image_count = request.dataset->images.image_count;
    *labels = (Labels){};
    AllocationList *allocations = &labels->allocations;
    labels->pool = labeled_set_allocate(image_count, allocations);
    labels->validation = labeled_set_allocate(image_count, allocations);
    labels->test = labeled_set_allocate(image_count, allocations);
    labels->round_indices = ALLOCATION_LIST_NEW(allocations, int, image_count);
    labels->skipped_rows = ALLOCATION_LIST_NEW(allocations, int, image_count);
    labels->pending_rows = ALLOCATION_LIST_NEW(allocations, int, image_count);
    LabelImport import = {.request = request, .images = &request.dataset->images};
    bool is_read = import_labels(&import, labels, error);
    allocation_list_deinit(&import.allocations);
    if (!is_read) {
        labels_deinit(labels);
        return false;
    }
    return true;
}

void labels_deinit(Labels *labels) {
    allocation_list_deinit(&labels->allocations);
    *labels = (Labels){};
}

LabeledSet labeled_set_allocate(int capacity, AllocationList *allocations) {
    return (LabeledSet){.indices = ALLOCATION_LIST_NEW(allocations, int, capacity),
                        .labels = ALLOCATION_LIST_NEW(allocations, int, capacity)};
}

void labeled_set_append(LabeledSet *set, int index, int label) {
    set->indices[set->labeled_count] = index;
    set->labels[set->labeled_count] = label;
    set->labeled_count++;
}
