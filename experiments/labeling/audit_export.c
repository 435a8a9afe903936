#include "experiments/labeling/audit_export.h"

#include "core/formats/markup.h"
#include "core/os/output_file.h"
#include "experiments/labeling/history.h"
#include "experiments/labeling/label_file.h"

bool audit_export_check_directory(const char *output_directory, Error *error) {
    AUTO_FREE char *picks_path = path_join(output_directory, PICKS_FILE_NAME);
    if (file_exists(picks_path)) {
        return error_set_invalid_input(
            error, "%s holds a round of labelling; name a new directory with %s", output_directory,
            PARAMETER_NAME("out"));
    }
    AUTO_FREE char *csv_path = path_join(output_directory, AUDIT_FILE_NAME);
    AUTO_FREE char *page_path = path_join(output_directory, PAGE_FILE_NAME);
    return output_file_check_replaceable(csv_path, error) &&
           output_file_check_replaceable(page_path, error);
}

static const char *format_csv(const AuditExportRequest *request, AllocationList *allocations) {
    StringBuffer csv = {};
    string_buffer_append_string(&csv, "file,label," SUGGESTED_LABEL_COLUMN ",score\n");
    for (int index = 0; index < request->image_count; index++) {
        const char *fields[] = {
            request->images->file_paths[request->image_ids[index]],
            request->classes.names[request->labels[index]],
            request->classes.names[request->suggested_labels[index]],
        };
        for (int column = 0; column < COUNT_OF(fields); column++) {
            markup_append_csv(&csv, fields[column]);
            string_buffer_append_string(&csv, ",");
        }
        string_buffer_append_format(&csv, "%.6f\n", request->scores[index]);
    }
    return label_file_add_byte_order_mark(allocation_list_add(allocations, csv.data), allocations);
}

bool audit_export_write_files(const AuditExportRequest *request, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Manifest audited = manifest_from_images(request->images, request->image_ids,
                                            request->image_count, &allocations);
    Manifest shown = {.entries = audited.entries, .entry_count = request->page_image_count};
    PageRequest page_request = {
        .images = request->images,
        .image_ids = request->image_ids,
        .manifest = &shown,
        .output_directory = request->output_directory,
        .classes = request->classes,
        .suggestions = request->suggestions,
        .current_labels = request->labels,
        .command = request->command,
    };
    AUTO_FREE char *page = labeling_page_format(&page_request, error);
    AUTO_FREE char *page_path = path_join(request->output_directory, PAGE_FILE_NAME);
    AUTO_FREE char *csv_path = path_join(request->output_directory, AUDIT_FILE_NAME);
    const char *csv = format_csv(request, &allocations);
    if (!page || !output_file_write(page_path, byte_view_from_string(page), nullptr, error) ||
        !output_file_write(csv_path, byte_view_from_string(csv), nullptr, error)) {
        return false;
    }
    // With this record, an edited audit.csv follows renamed images.
    history_add_round(request->images->root_directory, &audited);
    return true;
}
