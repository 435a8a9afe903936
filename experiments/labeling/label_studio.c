#include "experiments/labeling/label_studio.h"

#include <curl/curl.h>

#include "core/formats/json.h"
#include "core/formats/markup.h"
#include "core/os/path.h"
#include "data/codecs/decode.h"
#include "experiments/labeling/label_file.h"
#include "experiments/labeling/thumbnails.h"

static char *format_url(const char *directory_name, const char *file) {
    AUTO_FREE char *path = path_join(directory_name, file);
    char *escaped = curl_easy_escape(nullptr, path, 0);
    StringBuffer url = {};
    string_buffer_append_string(&url, LABEL_STUDIO_LOCAL_FILES_PREFIX);
    for (const char *cursor = escaped; cursor && *cursor;) {
        bool is_slash = string_starts_with(cursor, "%2F");
        string_buffer_append(&url, is_slash ? "/" : cursor, 1);
        cursor += is_slash ? 3 : 1;
    }
    curl_free(escaped);
    return url.data;
}

// A browser would also show 16-bit samples at their full range, and so too dark.
static bool needs_conversion(const ImageSet *images, int id) {
    AUTO_FREE char *path = path_join(images->root_directory, images->file_paths[id]);
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    Error ignored; // the conversion reports a file that cannot be read
    return images->image_infos[id].bit_depth > 0 || !file_map(path, &content, &ignored) ||
           !image_is_browser_format(content);
}

static const char **create_image_urls(const ImageSet *images, const int *image_ids, int image_count,
                                      AllocationList *allocations, Error *error) {
    const char **urls = ALLOCATION_LIST_NEW(allocations, const char *, image_count);
    AUTO_FREE char *directory_name = path_get_real_name(images->root_directory);
    AUTO_FREE int *converted_ids = NEW(int, image_count);
    int converted_count = 0;
    for (int index = 0; index < image_count; index++) {
        int id = image_ids[index];
        if (needs_conversion(images, id)) {
            converted_ids[converted_count++] = id;
        } else {
            urls[index] = allocation_list_add(allocations,
                                              format_url(directory_name, images->file_paths[id]));
        }
    }
    const char **converted_urls =
        thumbnails_create_urls(images, converted_ids, converted_count, allocations, error);
    if (!converted_urls) {
        return nullptr;
    }
    for (int index = 0; index < image_count; index++) {
        if (!urls[index]) {
            urls[index] = *converted_urls;
            converted_urls++;
        }
    }
    return urls;
}

char *label_studio_format_tasks(const ImageSet *images, const int *image_ids, const Manifest *round,
                                Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const char **urls =
        create_image_urls(images, image_ids, round->entry_count, &allocations, error);
    if (!urls) {
        return nullptr;
    }
    bool has_split_key = manifest_has_validation_images(round);
    OWNED(Json) *tasks = json_create_array();
    for (int index = 0; index < round->entry_count; index++) {
        const ManifestEntry *entry = &round->entries[index];
        Json *task = json_create_object();
        json_append(tasks, task);
        Json *data = json_add_object(task, "data");
        json_add_string(data, "image", urls[index]);
        json_add_string(data, "item_id", entry->file);
        json_add_string(data, CONTENT_HASH_COLUMN, hash_to_hex(entry->content).digits);
        if (has_split_key) {
            json_add_string(data, SPLIT_COLUMN, entry->is_validation ? VALIDATION_SPLIT : "");
        }
    }
    return json_format_indented(tasks);
}

char *label_studio_format_config(ClassList classes) {
    StringBuffer config = {};
    string_buffer_append_format(&config,
                                "<View>\n  <Image name=\"image\" value=\"$image\"/>\n"
                                "  <Choices name=\"%s\" toName=\"image\" choice=\"single\">\n",
                                LABEL_STUDIO_CONTROL);
    for (int index = 0; index < classes.class_count; index++) {
        string_buffer_append_string(&config, "    <Choice value=\"");
        markup_append_html(&config, classes.names[index]);
        string_buffer_append_string(&config, "\"/>\n");
    }
    if (classes.class_count == 0) {
        string_buffer_append_string(&config,
                                    "    <Choice value=\"replace me with your classes\"/>\n");
    }
    string_buffer_append_string(&config, "  </Choices>\n</View>\n");
    return config.data;
}
