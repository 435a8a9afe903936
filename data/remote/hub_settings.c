#include "data/remote/hub_settings.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/os/file.h"

static const char *get_variable(const char *name, const char *default_value) {
    const char *value = getenv(name);
    return value && *value ? value : default_value;
}

static bool is_variable_true(const char *name) {
    static const char *const TRUE_VALUES[] = {"1", "on", "yes", "true"};
    for (int index = 0; index < COUNT_OF(TRUE_VALUES); index++) {
        if (strcasecmp(get_variable(name, ""), TRUE_VALUES[index]) == 0) {
            return true;
        }
    }
    return false;
}

// Expands a leading "~/", which a shell leaves in a quoted value.
static char *get_path_variable(const char *name, const char *default_path) {
    const char *path = get_variable(name, default_path);
    if (string_starts_with(path, "~/")) {
        return path_join(get_variable("HOME", "."), path + 2);
    }
    return string_copy(path);
}

static char *get_path_in_client_home(const char *name) {
    AUTO_FREE char *default_home =
        path_join(get_variable("XDG_CACHE_HOME", "~/.cache"), "huggingface");
    AUTO_FREE char *home = get_path_variable("HF_HOME", default_home);
    return path_join(home, name);
}

bool hub_is_offline(void) {
    return is_variable_true("HF_HUB_OFFLINE");
}

char *hub_get_endpoint(void) {
    const char *endpoint = get_variable("HF_ENDPOINT", "https://huggingface.co");
    return string_format("%.*s", (int)strlen(endpoint) - string_ends_with(endpoint, "/"), endpoint);
}

// nullptr if `text` is blank.
static char *copy_first_word(const char *text) {
    AUTO_FREE char *copy = string_copy(text);
    const char *word = strtok_r(copy, " \t\r\n", &(char *){nullptr});
    return word ? string_copy(word) : nullptr;
}

char *hub_read_token(void) {
    constexpr size_t MAX_TOKEN_BYTES = 1 << 16;
    if (is_variable_true("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
        return nullptr;
    }
    char *token =
        copy_first_word(get_variable("HF_TOKEN", get_variable("HUGGING_FACE_HUB_TOKEN", "")));
    if (token) {
        return token;
    }
    AUTO_FREE char *default_path = get_path_in_client_home("token");
    AUTO_FREE char *path = get_path_variable("HF_TOKEN_PATH", default_path);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    // A public model needs no token, and the error for a private one says how to supply it.
    Error ignored;
    return file_read(path, MAX_TOKEN_BYTES, &content, &ignored) ? copy_first_word(content.data)
                                                                : nullptr;
}

char *hub_get_client_cache_directory(void) {
    AUTO_FREE char *default_directory = get_path_in_client_home("hub");
    return get_path_variable("HF_HUB_CACHE",
                             get_variable("HUGGINGFACE_HUB_CACHE", default_directory));
}
