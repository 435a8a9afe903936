// A setting that is a list, in which a single value stands for a list of one item.
#pragma once

#include "core/formats/json.h"

typedef struct {
    const char *key;
    const Json *value;  // as the user wrote it; may be nullptr
    const Json **items; // the single item of an absent value is nullptr
    char **identities;  // see config_list_set_identity
    int item_count;
} ConfigList;

// Borrows the value of `key` in `parent`. Without `allows_array`, an array is a single item too.
// Fails if the list is empty.
[[nodiscard]] bool config_list_init(ConfigList *list, const Json *parent, const char *key,
                                    bool allows_array, Error *error);
// Accepts {}.
void config_list_deinit(ConfigList *list);

// Sets the text that distinguishes an item from the others, and names it in an error message.
void config_list_set_identity(ConfigList *list, int index, const char *format, ...) PRINTF_LIKE(3);
// Fails if two items have the same identity. `hint` tells the user what to change.
[[nodiscard]] bool config_list_check_distinct(ConfigList *list, const char *hint, Error *error);

constexpr char DUPLICATE_LABEL_HINT[] = "give each its own \"label\"";
