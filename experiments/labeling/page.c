#include "experiments/labeling/page.h"

#include <math.h>

#include "core/base/sort.h"
#include "core/formats/json.h"
#include "core/os/path.h"
#include "experiments/labeling/label_file.h"
#include "experiments/labeling/thumbnails.h"

constexpr int MAX_SUGGESTION_COUNT = 5;

static const unsigned char TEMPLATE[] = {
#embed "page.html" suffix(, 0)
};
static const unsigned char STYLE[] = {
#embed "page.css" suffix(, 0)
};
static const unsigned char SCRIPT[] = {
#embed "page.js" suffix(, 0)
};

// With "<" escaped, no name can close the script element. The caller frees the result.
static char *format_script_literal(const Json *json) {
    AUTO_FREE char *text = json_format(json);
    StringBuffer literal = {};
    for (const char *cursor = text; *cursor;) {
        size_t length = strcspn(cursor, "<");
        string_buffer_append(&literal, cursor, length);
        cursor += length;
        if (*cursor) {
            string_buffer_append_string(&literal, "\\u003c");
            cursor++;
        }
    }
    return literal.data;
}

static char *fill_template(const Json *round) {
    AUTO_FREE char *round_literal = format_script_literal(round);
    const struct {
        const char *placeholder;
        const char *text;
    } parts[] = {
        {.placeholder = "/*style*/", .text = (const char *)STYLE},
        {.placeholder = "/*round*/", .text = round_literal},
        {.placeholder = "/*script*/", .text = (const char *)SCRIPT},
    };
    StringBuffer page = {};
    const char *remainder = (const char *)TEMPLATE;
    for (int index = 0; index < COUNT_OF(parts); index++) {
        const char *placeholder = strstr(remainder, parts[index].placeholder);
        string_buffer_append(&page, remainder, (size_t)(placeholder - remainder));
        string_buffer_append_string(&page, parts[index].text);
        remainder = placeholder + strlen(parts[index].placeholder);
    }
    string_buffer_append_string(&page, remainder);
    return page.data;
}

// Returns [[label, probability], ...], the most probable first.
static Json *create_top_classes(const float *probabilities, int class_count) {
    AUTO_FREE double *values = NEW(double, class_count);
    for (int label = 0; label < class_count; label++) {
        values[label] = probabilities[label];
    }
    AUTO_FREE int *order = argsort_descending(values, class_count);
    Json *top_classes = json_create_array();
    for (int rank = 0; rank < MIN(class_count, MAX_SUGGESTION_COUNT); rank++) {
        double pair[] = {order[rank], round(100 * values[order[rank]]) / 100};
        json_append(top_classes, json_from_doubles(pair, COUNT_OF(pair)));
    }
    return top_classes;
}

static void add_images(const PageRequest *request, Json *round) {
    Json *files = json_add_array(round, "files");
    Json *hashes = json_add_array(round, "contentHashes");
    Json *validation_flags = json_add_array(round, "isValidation");
    Json *suggestions = json_add_array(round, "suggestions");
    const float *probabilities = request->suggestions.probabilities;
    for (int index = 0; index < request->manifest->entry_count; index++) {
        const ManifestEntry *entry = &request->manifest->entries[index];
        json_append(files, json_create_string(entry->file));
        json_append(hashes, json_create_string(hash_to_hex(entry->content).digits));
        json_append(validation_flags, json_create_bool(entry->is_validation));
        if (!probabilities || entry->is_validation) {
            json_append(suggestions, json_create_null());
            continue;
        }
        json_append(suggestions,
                    create_top_classes(probabilities, request->suggestions.class_count));
        probabilities += request->suggestions.class_count;
    }
}

// The browser stores the progress under this key. An audit of other labels starts afresh.
static Hash compute_storage_key(const PageRequest *request, const Json *round) {
    Hash key =
        image_set_hash_images(request->images, request->image_ids, request->manifest->entry_count);
    key = hash_json(key, json_get(round, "files"));
    return request->current_labels ? hash_json(key, json_get(round, "currentLabels")) : key;
}

static void add_current_labels(const PageRequest *request, Json *round) {
    Json *names = json_add_array(round, "currentLabels");
    for (int index = 0; index < request->manifest->entry_count; index++) {
        json_append(names,
                    json_create_string(request->classes.names[request->current_labels[index]]));
    }
}

static void add_command(PageCommand command, Json *round) {
    Json *json = json_add_object(round, "command");
    AUTO_FREE char *prefix = string_format("%s%s", command.preamble, command.prefix);
    json_add_string(json, "prefix", prefix);
    json_add_string(json, "labelsFlag", command.labels_flag);
    if (command.classes_flag) {
        json_add_string(json, "classesFlag", command.classes_flag);
    }
}

char *labeling_page_format(const PageRequest *request, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    int image_count = request->manifest->entry_count;
    const char **urls = thumbnails_create_urls(request->images, request->image_ids, image_count,
                                               &allocations, error);
    if (!urls) {
        return nullptr;
    }
    OWNED(Json) *round = json_create_object();
    AUTO_FREE char *round_name = path_get_real_name(request->output_directory);
    AUTO_FREE char *image_directory = realpath(request->images->root_directory, nullptr);
    json_add_string(round, "name", round_name);
    json_add_string(round, "directory", image_directory ? image_directory : "");
    json_add_string(round, "splitColumn", SPLIT_COLUMN);
    json_add_string(round, "validationSplit", VALIDATION_SPLIT);
    json_add_string(round, "suggestedLabelColumn", SUGGESTED_LABEL_COLUMN);
    add_images(request, round);
    if (request->current_labels) {
        add_current_labels(request, round);
    }
    if (request->command.prefix) {
        add_command(request->command, round);
    }
    json_add_string(round, "key", hash_to_hex(compute_storage_key(request, round)).digits);
    json_set(round, "classes",
             json_from_strings(request->classes.names, request->classes.class_count));
    json_set(round, "pictures", json_from_strings(urls, image_count));
    return fill_template(round);
}
