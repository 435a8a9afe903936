#include "data/remote/hub_name.h"

#include <ctype.h>

#include "core/base/memory.h"
#include "core/base/string_buffer.h"

// Returns the number of components between slashes, or 0 unless each is alphanumeric at its start,
// and alphanumeric or in `punctuation` after that. So no component is "..".
static int count_components(const char *text, size_t length, const char *punctuation) {
    int component_count = 0;
    bool starts_component = true;
    for (size_t index = 0; index < length; index++) {
        char character = text[index];
        if (!isalnum((unsigned char)character) &&
            (starts_component || !strchr(punctuation, character))) {
            return 0;
        }
        component_count += starts_component;
        starts_component = character == '/';
    }
    return starts_component ? 0 : component_count;
}

bool hub_is_name(const char *text) {
    size_t repository_length = strcspn(text, "@");
    const char *suffix = text + repository_length;
    if (*suffix && count_components(suffix + 1, strlen(suffix + 1), "/-_.+%") == 0) {
        return false;
    }
    return count_components(text, repository_length, "/-_.") == 2 &&
           !string_ends_with(text, ".safetensors");
}

HubName hub_name_parse(const char *text) {
    size_t repository_length = strcspn(text, "@");
    const char *revision =
        text[repository_length] ? text + repository_length + 1 : HUB_DEFAULT_REVISION;
    StringBuffer escaped_revision = {};
    for (const char *cursor = revision; *cursor; cursor++) {
        if (*cursor == '/') {
            string_buffer_append_string(&escaped_revision, "%2F");
        } else {
            string_buffer_append(&escaped_revision, cursor, 1);
        }
    }
    return (HubName){
        .repository = string_format("%.*s", (int)repository_length, text),
        .revision = string_copy(revision),
        .escaped_revision = escaped_revision.data,
    };
}

void hub_name_deinit(HubName *name) {
    free(name->repository);
    free(name->revision);
    free(name->escaped_revision);
}
