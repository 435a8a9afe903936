#include "experiments/labeling/label_file.h"

#include "core/os/file.h"
#include "experiments/labeling/normalize.h"

constexpr size_t MAX_FILE_BYTES = 1 << 30;
constexpr char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
constexpr char WHITESPACE[] = " \t\r\n";

void label_file_add_record(LabelFile *file, LabelRecord record) {
    GROW_ARRAY(file->records, file->record_count);
    file->records[file->record_count++] = (LabelRecord){
        .item_id = allocation_list_add(file->allocations, string_copy(record.item_id)),
        .image = allocation_list_add(file->allocations, string_copy(record.image)),
        .content_hash = normalize_trim(record.content_hash, file->allocations),
        .split = normalize_trim(record.split, file->allocations),
        .label = normalize_trim(record.label, file->allocations),
        .location = allocation_list_add(file->allocations, string_copy(record.location)),
    };
}

const char *label_file_skip_byte_order_mark(const char *text) {
    while (string_starts_with(text, BYTE_ORDER_MARK)) {
        text += strlen(BYTE_ORDER_MARK);
    }
    return text;
}

const char *label_file_add_byte_order_mark(const char *text, AllocationList *allocations) {
    for (const char *cursor = text; *cursor; cursor++) {
        if ((unsigned char)*cursor >= 0x80) {
            return allocation_list_add(allocations, string_format("%s%s", BYTE_ORDER_MARK, text));
        }
    }
    return text;
}

bool label_file_reject_column_name(const LabelFile *file, const char *parameter, const char *name,
                                   Error *error) {
    return error_set_invalid_input(error, "%s is \"%s\", but the columns of %s are %s", parameter,
                                   name, file->path, file->column_list);
}

static bool starts_with_pair(const char *text, char first, const char *second_choices) {
    return *text == first && strchr(second_choices, text[1 + strspn(text + 1, WHITESPACE)]);
}

static bool parse_text(LabelFile *file, const char *text, Error *error) {
    const char *start = text + strspn(text, WHITESPACE);
    if (string_starts_with(start, "<!DOCTYPE html>")) {
        return error_set_invalid_input(
            error, "%s is a page; open it, and name the labels.csv that it downloads", file->path);
    }
    if (string_ends_with(file->path, ".json") || string_ends_with(file->path, ".jsonl") ||
        starts_with_pair(start, '[', "{[]") || starts_with_pair(start, '{', "\"}")) {
        return label_file_parse_json(file, text, error);
    }
    return label_file_parse_csv(file, text, error);
}

bool label_file_parse(LabelFile *file, const char *content, size_t byte_count, Error *error) {
    if (strlen(content) < byte_count) {
        return error_set_invalid_input(
            error, "%s is not UTF-8 text; in a spreadsheet, save it as \"CSV UTF-8\"", file->path);
    }
    bool is_parsed = parse_text(file, label_file_skip_byte_order_mark(content), error);
    allocation_list_add(file->allocations, file->records);
    return is_parsed;
}

bool label_file_read(LabelFile *file, Error *error) {
    if (file_is_directory(file->path)) {
        return error_set_invalid_input(
            error,
            "%s is a directory; name its picks.csv, or the labels.csv that its page downloads",
            file->path);
    }
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    return file_read(file->path, MAX_FILE_BYTES, &content, error) &&
           label_file_parse(file, content.data, content.length, error);
}
