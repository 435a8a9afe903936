#include "experiments/store/outputs.h"

#include <dirent.h>
#include <stdio.h>

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/os/file.h"
#include "core/os/output_file.h"

// The report's files, then plan.json, which a run writes before it has any result.
static const char *const ARCHIVED_FILE_NAMES[] = {
    "report.html", "tables.md",   "tables.tex",  "tables.csv", "picks.jsonl",
    "run.json",    "results.csv", "summary.csv", "plan.json",
};
static constexpr int ARCHIVED_FILE_COUNT = COUNT_OF(ARCHIVED_FILE_NAMES);
static constexpr int REPORT_FILE_COUNT = ARCHIVED_FILE_COUNT - 1;

// An absent file maps to 0 bytes.
static bool map_file(const char *directory, const char *name, ByteView *content, Error *error) {
    AUTO_FREE char *path = path_join(directory, name);
    *content = (ByteView){};
    return file_map(path, content, error) || file_is_absent(path);
}

static ByteView map_file_if_readable(const char *directory, const char *name) {
    ByteView content;
    Error ignored_error;
    return map_file(directory, name, &content, &ignored_error) ? content : (ByteView){};
}

static void remove_file(const char *directory, const char *name) {
    AUTO_FREE char *path = path_join(directory, name);
    remove(path);
}

static bool write_bytes(const char *output_directory, const char *name, ByteView content,
                        Error *error) {
    AUTO_FREE char *path = path_join(output_directory, name);
    AUTO_FREE char *backup_directory = path_join(output_directory, "earlier");
    return output_file_write(path, content, backup_directory, error);
}

bool outputs_write(const char *output_directory, const char *name, const char *text, Error *error) {
    return write_bytes(output_directory, name, byte_view_from_string(text), error);
}

bool outputs_write_plot(const char *output_directory, const char *name, PlotContents contents,
                        Error *error) {
    AUTO_FREE char *svg_name = string_format("plots/%s.svg", name);
    AUTO_FREE char *pdf_name = string_format("plots/%s.pdf", name);
    AUTO_FREE char *png_name = string_format("plots/%s.png", name);
    return write_bytes(output_directory, svg_name, contents.svg, error) &&
           write_bytes(output_directory, pdf_name, contents.pdf, error) &&
           write_bytes(output_directory, png_name, contents.png, error);
}

bool outputs_write_json(const char *output_directory, const char *name, const Json *json,
                        Error *error) {
    AUTO_FREE char *formatted = json_format_indented(json);
    AUTO_FREE char *text = string_format("%s\n", formatted);
    return outputs_write(output_directory, name, text, error);
}

typedef struct {
    ByteView contents[ARCHIVED_FILE_COUNT];
} MappedOutputs;

static void mapped_outputs_deinit(MappedOutputs *outputs) {
    for (int index = 0; index < ARCHIVED_FILE_COUNT; index++) {
        file_unmap(&outputs->contents[index]);
    }
}

static bool copy_outputs(const MappedOutputs *outputs, const char *archive_directory,
                         Error *error) {
    for (int index = 0; index < ARCHIVED_FILE_COUNT; index++) {
        ByteView content = outputs->contents[index];
        if (content.size == 0) {
            continue;
        }
        if (!file_write_in(archive_directory, ARCHIVED_FILE_NAMES[index], content, error)) {
            return false;
        }
        // The file now has a copy, so it needs no second backup when it is replaced.
        output_file_record_content(content);
    }
    return true;
}

bool outputs_archive(const char *output_directory, const Json *config, const char *reason,
                     Error *error) {
    [[gnu::cleanup(mapped_outputs_deinit)]] MappedOutputs outputs = {};
    Hash hash = {};
    bool needs_archive = false;
    for (int index = 0; index < ARCHIVED_FILE_COUNT; index++) {
        ByteView *content = &outputs.contents[index];
        if (!map_file(output_directory, ARCHIVED_FILE_NAMES[index], content, error)) {
            return false;
        }
        hash = hash_bytes(hash, content->data, content->size);
        // A run's own plan.json is worth a copy only together with results.
        needs_archive |= content->size > 0 && (index < REPORT_FILE_COUNT || !config);
    }
    if (!needs_archive) {
        return true;
    }
    AUTO_FREE char *archive_directory =
        string_format("%s/earlier/%.12s", output_directory, hash_to_hex(hash).digits);
    if (!copy_outputs(&outputs, archive_directory, error)) {
        return false;
    }
    AUTO_FREE char *config_path = path_join(archive_directory, "config.json");
    if (config && !json_write(config_path, config, error)) {
        return false;
    }
    log_info("%s; earlier results are kept in %s", reason, archive_directory);
    return true;
}

void outputs_remove(const char *output_directory) {
    outputs_remove_plots(output_directory);
    for (int index = 0; index < REPORT_FILE_COUNT; index++) {
        remove_file(output_directory, ARCHIVED_FILE_NAMES[index]);
    }
}

static int is_svg_entry(const struct dirent *entry) {
    return string_ends_with(entry->d_name, ".svg");
}

static void remove_plot(const char *plot_directory, const char *svg_name) {
    static const char *const EXTENSIONS[] = {"pdf", "png"};
    int stem_length = (int)(strlen(svg_name) - strlen("svg"));
    for (int index = 0; index < COUNT_OF(EXTENSIONS); index++) {
        AUTO_FREE char *path =
            string_format("%s/%.*s%s", plot_directory, stem_length, svg_name, EXTENSIONS[index]);
        Error ignored_error;
        if (output_file_check_replaceable(path, &ignored_error)) {
            remove(path);
        }
    }
    remove_file(plot_directory, svg_name);
}

// A file that cannot be read cannot be identified as alba's, so it is kept.
void outputs_remove_plots(const char *output_directory) {
    [[gnu::cleanup(file_unmap)]] ByteView page =
        map_file_if_readable(output_directory, "report.html");
    if (page.size == 0) {
        return;
    }
    AUTO_FREE char *plot_directory = path_join(output_directory, "plots");
    AUTO_FREE struct dirent **entries = nullptr;
    int entry_count = scandir(plot_directory, &entries, is_svg_entry, nullptr);
    for (int index = 0; index < entry_count; index++) {
        AUTO_FREE struct dirent *entry = entries[index];
        [[gnu::cleanup(file_unmap)]] ByteView plot =
            map_file_if_readable(plot_directory, entry->d_name);
        if (plot.size > 0 && memmem(page.data, page.size, plot.data, plot.size)) {
            remove_plot(plot_directory, entry->d_name);
        }
    }
}
