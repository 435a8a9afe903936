#include "experiments/config/config_list.h"

#include "core/base/string_buffer.h"

bool config_list_init(ConfigList *list, const Json *parent, const char *key, bool allows_array,
                      Error *error) {
    *list = (ConfigList){};
    const Json *value = json_get(parent, key);
    bool is_array = allows_array && json_is_array(value);
    int item_count = is_array ? json_get_length(value) : 1;
    if (item_count == 0) {
        return error_set_at_json(error, value, "\"%s\" is empty", key);
    }
    *list = (ConfigList){
        .key = key,
        .value = value,
        .items = NEW(const Json *, item_count),
        .identities = NEW(char *, item_count),
        .item_count = item_count,
    };
    list->items[0] = is_array ? json_get_first(value) : value;
    for (int index = 1; index < item_count; index++) {
        list->items[index] = json_get_next(list->items[index - 1]);
    }
    return true;
}

void config_list_deinit(ConfigList *list) {
    for (int index = 0; index < list->item_count; index++) {
        free(list->identities[index]);
    }
    free(list->identities);
    free(list->items);
    *list = (ConfigList){};
}

void config_list_set_identity(ConfigList *list, int index, const char *format, ...) {
    StringBuffer identity = {};
    va_list arguments;
    va_start(arguments, format);
    string_buffer_append_va_list(&identity, format, arguments);
    va_end(arguments);
    list->identities[index] = identity.data;
}

bool config_list_check_distinct(ConfigList *list, const char *hint, Error *error) {
    const char *duplicate = string_find_duplicate(list->identities, list->item_count);
    if (duplicate) {
        return error_set_at_json(error, list->value, "\"%s\" holds %s twice; %s", list->key,
                                 duplicate, hint);
    }
    return true;
}
