// Label Studio's full JSON export. Predictions, drafts and task data are never labels.
#include "core/base/progress.h"
#include "experiments/labeling/column_names.h"
#include "experiments/labeling/column_selection.h"
#include "experiments/labeling/json_table.h"
#include "experiments/labeling/label_studio.h"
#include "experiments/labeling/label_value.h"

static const Json *get_results(const Json *annotation) {
    return json_get_bool(annotation, "was_cancelled") ? nullptr : json_get(annotation, "result");
}

static const char *get_control(const Json *result) {
    return json_get_string(result, "from_name");
}

static bool uses_control(const Json *tasks, const char *control) {
    JSON_EACH (task, tasks) {
        JSON_EACH (annotation, json_get(task, "annotations")) {
            JSON_EACH (result, get_results(annotation)) {
                if (string_equals(get_control(result), control)) {
                    return true;
                }
            }
        }
    }
    return false;
}

// Beside the selected `control`, any other one asks another question, such as the image's quality.
// If it is nullptr, every control counts.
static bool is_class_result(const Json *result, const char *control) {
    const Json *value = json_get(result, "value");
    return (json_get(value, "choices") || json_get(value, "taxonomy")) &&
           (!control || !*get_control(result) || string_equals(get_control(result), control));
}

static bool add_annotation(LabelFile *file, const Json *annotation, const char *control,
                           LabelRecord record, Error *error) {
    const char *previous_control = "";
    JSON_EACH (result, get_results(annotation)) {
        if (!is_class_result(result, control)) {
            continue;
        }
        if (*previous_control && !string_equals(get_control(result), previous_control)) {
            return error_set_invalid_input(
                error,
                "%s: either \"%s\" or \"%s\" could hold the labels; name the control "
                "with " PARAMETER_NAME("label-column"),
                record.location, previous_control, get_control(result));
        }
        previous_control = get_control(result);
        record.label = label_value_from_json(json_get(result, "value"), record.location,
                                             file->allocations, error);
        if (!record.label) {
            return false;
        }
        label_file_add_record(file, record);
    }
    return true;
}

static bool add_task(LabelFile *file, const Json *task, const char *control, LabelRecord record,
                     Error *error) {
    if (!*record.image && !*record.item_id) {
        return error_set_invalid_input(
            error, "%s names no image; this is not a Label Studio export of images",
            record.location);
    }
    int previous_count = file->record_count;
    JSON_EACH (annotation, json_get(task, "annotations")) {
        if (!add_annotation(file, annotation, control, record, error)) {
            return false;
        }
    }
    if (file->record_count == previous_count) {
        label_file_add_record(file, record);
    }
    return true;
}

// Another control usually accompanies the selected one. Alone, it may hold a label that is lost.
static void log_ignored_controls(const LabelFile *file, const Json *tasks, const char *control) {
    int ignored_count = 0;
    const char *ignored_control = nullptr;
    JSON_EACH (task, tasks) {
        JSON_EACH (annotation, json_get(task, "annotations")) {
            const char *other_control = nullptr;
            bool has_label = false;
            JSON_EACH (result, get_results(annotation)) {
                has_label |= is_class_result(result, control);
                other_control =
                    is_class_result(result, nullptr) ? get_control(result) : other_control;
            }
            if (other_control && !has_label) {
                ignored_count++;
                ignored_control = other_control;
            }
        }
    }
    if (ignored_count > 0) {
        log_warning(
            "%s: left out %d annotation%s with a choice in the control \"%s\", but none in \"%s\"",
            file->path, ignored_count, ignored_count > 1 ? "s" : "", ignored_control, control);
    }
}

static const char *select_control(LabelFile *file, const Json *tasks) {
    const char *requested_control = file->requested_columns.label;
    file->has_requested_label_column = requested_control && uses_control(tasks, requested_control);
    if (file->has_requested_label_column) {
        return requested_control;
    }
    return uses_control(tasks, LABEL_STUDIO_CONTROL) ? LABEL_STUDIO_CONTROL : nullptr;
}

bool label_file_add_tasks(LabelFile *file, const Json *tasks, Error *error) {
    JsonTable data = json_table_create(file, json_get_length(tasks));
    data.table.is_export = true;
    JSON_EACH (task, tasks) {
        if (!json_table_add_row(&data, json_get(task, "data"), "task", error)) {
            return false;
        }
    }
    LabelColumns columns;
    if (!column_selection_find_image(&data.table, file, &columns, error)) {
        return false;
    }
    // "image" is the key that Label Studio's templates display.
    int displayed_column = column_find_by_name(data.table.header, "image");
    if (displayed_column >= 0 && !file->has_requested_file_column) {
        columns.image = displayed_column;
    }
    const char *control = select_control(file, tasks);
    log_ignored_controls(file, tasks, control);
    const LabelRow *row = data.table.rows;
    JSON_EACH (task, tasks) {
        if (!add_task(file, task, control, label_row_create_record(*row, columns), error)) {
            return false;
        }
        row++;
    }
    return true;
}
