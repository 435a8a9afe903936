#include "experiments/labeling/normalize.h"

#include <utf8proc.h>

#include "core/base/string_buffer.h"

constexpr char NO_BREAK_SPACE[] = "\xc2\xa0";

char *normalize_trim(const char *text, AllocationList *allocations) {
    while (string_starts_with(text, NO_BREAK_SPACE) || (*text && (unsigned char)*text <= ' ')) {
        text += *text == *NO_BREAK_SPACE ? 2 : 1;
    }
    size_t length = strlen(text);
    while (length > 0) {
        if ((unsigned char)text[length - 1] <= ' ') {
            length--;
        } else if (length > 1 && memcmp(text + length - 2, NO_BREAK_SPACE, 2) == 0) {
            length -= 2;
        } else {
            break;
        }
    }
    return allocation_list_add(allocations, string_format("%.*s", (int)length, text));
}

char *normalize_fold_case(const char *text, AllocationList *allocations) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)text);
    if (!folded) {
        return nullptr;
    }
    size_t length = 0;
    for (const char *cursor = folded; *cursor; cursor++) {
        if (*cursor != ' ' || (length > 0 && cursor[1] != ' ' && cursor[1] != '\0')) {
            folded[length++] = *cursor;
        }
    }
    folded[length] = '\0';
    return allocation_list_add(allocations, folded);
}

char *normalize_compose(const char *text, AllocationList *allocations) {
    bool is_ascii = true;
    for (const char *cursor = text; *cursor; cursor++) {
        is_ascii &= (unsigned char)*cursor < 0x80;
    }
    char *composed = is_ascii ? nullptr : (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
    return allocation_list_add(allocations, composed ? composed : string_copy(text));
}
