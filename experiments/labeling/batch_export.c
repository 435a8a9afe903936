#include "experiments/labeling/batch_export.h"

#include "core/formats/markup.h"
#include "core/os/file.h"
#include "core/os/output_file.h"
#include "experiments/labeling/audit_export.h"
#include "experiments/labeling/history.h"
#include "experiments/labeling/label_file.h"
#include "experiments/labeling/label_studio.h"

// In the order of writing: picks.csv never exists without its manifest.
typedef enum {
    FILE_CONFIG,
    FILE_TASKS,
    FILE_PAGE,
    FILE_MANIFEST,
    FILE_PICKS,
    FILE_COUNT
} RoundFile;

static const char *const FILE_NAMES[FILE_COUNT] = {
    [FILE_CONFIG] = "label-studio-config.xml",
    [FILE_TASKS] = "label-studio-tasks.json",
    [FILE_PAGE] = PAGE_FILE_NAME,
    [FILE_MANIFEST] = MANIFEST_FILE_NAME,
    [FILE_PICKS] = PICKS_FILE_NAME,
};

static const char *format_path(const char *output_directory, RoundFile file,
                               AllocationList *allocations) {
    return allocation_list_add(allocations, path_join(output_directory, FILE_NAMES[file]));
}

static const char *format_picks_csv(const Manifest *round, AllocationList *allocations) {
    bool has_split_column = manifest_has_validation_images(round);
    StringBuffer csv = {};
    string_buffer_append_format(&csv, "file,label%s\n", has_split_column ? "," SPLIT_COLUMN : "");
    for (int index = 0; index < round->entry_count; index++) {
        const ManifestEntry *entry = &round->entries[index];
        markup_append_csv(&csv, entry->file);
        string_buffer_append_format(&csv, ",%s%s\n", has_split_column ? "," : "",
                                    entry->is_validation ? VALIDATION_SPLIT : "");
    }
    return label_file_add_byte_order_mark(allocation_list_add(allocations, csv.data), allocations);
}

static bool reject_existing_round(const char *picks_path, Error *error) {
    return error_set_invalid_input(
        error, "%s is already there and may hold labels; name a new directory with %s", picks_path,
        PARAMETER_NAME("out"));
}

// An unedited picks.csv is exactly what its own file names would be formatted as.
static bool check_picks_csv_unedited(const char *path, int image_count, AllocationList *allocations,
                                     Error *error) {
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    if (!file_map(path, &content, error)) {
        return false;
    }
    LabelFile file = {.allocations = allocations, .path = path};
    if (!label_file_read(&file, error) || file.record_count != image_count) {
        return reject_existing_round(path, error);
    }
    Manifest round = {.entries = ALLOCATION_LIST_NEW(allocations, ManifestEntry, image_count),
                      .entry_count = image_count};
    for (int index = 0; index < image_count; index++) {
        round.entries[index].file = file.records[index].image;
        round.entries[index].is_validation = *file.records[index].split != '\0';
    }
    const char *expected = format_picks_csv(&round, allocations);
    if (strlen(expected) != content.size || memcmp(expected, content.data, content.size) != 0) {
        return reject_existing_round(path, error);
    }
    return true;
}

bool batch_export_check_directory(const char *output_directory, int image_count, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const char *picks_path = format_path(output_directory, FILE_PICKS, &allocations);
    const char *manifest_path = format_path(output_directory, FILE_MANIFEST, &allocations);
    AUTO_FREE char *audit_path = path_join(output_directory, AUDIT_FILE_NAME);
    if (file_exists(audit_path)) {
        return error_set_invalid_input(error, "%s holds an audit; name a new directory with %s",
                                       output_directory, PARAMETER_NAME("out"));
    }
    bool has_picks_csv = file_exists(picks_path);
    if (has_picks_csv && !check_picks_csv_unedited(picks_path, image_count, &allocations, error)) {
        return false;
    }
    // The cache has no receipts for a round without a manifest, or one written with another cache.
    Error ignored; // the loop below reports a path that cannot be written
    bool has_receipts =
        file_exists(manifest_path) && output_file_check_replaceable(manifest_path, &ignored);
    for (RoundFile file = 0; file < FILE_COUNT; file++) {
        const char *path = format_path(output_directory, file, &allocations);
        bool skips_receipt = has_picks_csv && (file == FILE_PICKS || !has_receipts);
        bool is_accepted = skips_receipt ? file_check_writable(path, error)
                                         : output_file_check_replaceable(path, error);
        if (!is_accepted) {
            return false;
        }
    }
    return true;
}

static bool check_same_round(const char *output_directory, const Manifest *round,
                             AllocationList *allocations, Error *error) {
    const char *manifest_path = format_path(output_directory, FILE_MANIFEST, allocations);
    const char *picks_path = format_path(output_directory, FILE_PICKS, allocations);
    if (!file_exists(picks_path) || file_is_absent(manifest_path)) {
        return true;
    }
    Manifest existing;
    if (!manifest_read(manifest_path, allocations, &existing, error)) {
        return false;
    }
    if (!hash_equals(manifest_compute_hash(&existing), manifest_compute_hash(round))) {
        return reject_existing_round(picks_path, error);
    }
    return true;
}

static Manifest create_manifest(const BatchExportRequest *request, AllocationList *allocations) {
    int image_count = request->image_count;
    Manifest round =
        manifest_from_images(request->images, request->image_ids, image_count, allocations);
    round.has_prior_label_count = true;
    round.prior_label_count = request->prior_label_count;
    for (int index = image_count - request->validation_count; index < image_count; index++) {
        round.entries[index].is_validation = true;
    }
    return round;
}

bool batch_export_write_files(const BatchExportRequest *request, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const char *output_directory = request->output_directory;
    const ImageSet *images = request->images;
    Manifest round = create_manifest(request, &allocations);
    PageRequest page_request = {
        .images = images,
        .image_ids = request->image_ids,
        .manifest = &round,
        .output_directory = output_directory,
        .classes = request->classes,
        .suggestions = request->suggestions,
        .command = request->command,
    };
    AUTO_FREE char *page = labeling_page_format(&page_request, error);
    // The files may have been edited during the selection.
    if (!page || !batch_export_check_directory(output_directory, request->image_count, error) ||
        !check_same_round(output_directory, &round, &allocations, error)) {
        return false;
    }
    AUTO_FREE char *tasks = label_studio_format_tasks(images, request->image_ids, &round, error);
    if (!tasks) {
        return false;
    }
    const char *texts[FILE_COUNT] = {
        [FILE_CONFIG] =
            allocation_list_add(&allocations, label_studio_format_config(request->classes)),
        [FILE_TASKS] = tasks,
        [FILE_PAGE] = page,
        [FILE_MANIFEST] = allocation_list_add(&allocations, manifest_format(&round)),
        [FILE_PICKS] = format_picks_csv(&round, &allocations),
    };
    for (RoundFile file = 0; file < FILE_COUNT; file++) {
        ByteView content = byte_view_from_string(texts[file]);
        if (!output_file_write(format_path(output_directory, file, &allocations), content, nullptr,
                               error)) {
            return false;
        }
    }
    history_add_round(images->root_directory, &round);
    return true;
}
