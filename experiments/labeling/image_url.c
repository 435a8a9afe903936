#include "experiments/labeling/image_url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <strings.h>

#include "core/base/string_buffer.h"
#include "experiments/labeling/label_studio.h"

constexpr char UPLOAD_PREFIX[] = "/data/upload/";
constexpr char SCHEME_SEPARATOR[] = "://";

static const char *decode_path(const char *encoded, AllocationList *allocations) {
    char *decoded = curl_easy_unescape(nullptr, encoded, 0, nullptr);
    char *path = string_copy(decoded ? decoded : "");
    curl_free(decoded);
    return allocation_list_add(allocations, path);
}

// Returns nullptr if there is no scheme. One letter is a Windows drive.
static const char *skip_scheme(const char *text) {
    const char *end = text;
    while (isalnum((unsigned char)*end) || *end == '-' || *end == '+') {
        end++;
    }
    bool has_scheme = end - text > 1 && string_starts_with(end, SCHEME_SEPARATOR);
    return has_scheme ? end + strlen(SCHEME_SEPARATOR) : nullptr;
}

ImageUrl image_url_parse(const char *text, AllocationList *allocations) {
    const char *local_files = strstr(text, LABEL_STUDIO_LOCAL_FILES_PREFIX);
    if (local_files || strstr(text, UPLOAD_PREFIX)) {
        const char *encoded = local_files ? local_files + strlen(LABEL_STUDIO_LOCAL_FILES_PREFIX)
                                          : strrchr(text, '/') + 1;
        const char *path = decode_path(encoded, allocations);
        return (ImageUrl){.path = path, .literal_path = path, .is_upload = !local_files};
    }
    const char *literal_path = skip_scheme(text);
    if (!literal_path) {
        return (ImageUrl){};
    }
    // A signed URL has a query. In the key of a bucket, "?" and "#" are part of the name.
    bool is_http = strncasecmp(text, "http", strlen("http")) == 0;
    int length = (int)strcspn(literal_path, is_http ? "?#" : "");
    literal_path = allocation_list_add(allocations, string_format("%.*s", length, literal_path));
    const char *path = decode_path(literal_path, allocations);
    return (ImageUrl){.path = path, .literal_path = is_http ? path : literal_path};
}
