#include "experiments/embeddings/image_ids.h"

#include "core/base/exception.h"
#include "core/base/memory.h"
#include "core/os/file.h"

constexpr size_t MAX_FILE_BYTES = 1 << 30;
constexpr int HASH_LENGTH = 16;
constexpr int MIN_HASH_LENGTH = 8; // as format version 1 writes it
static constexpr char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

typedef struct {
    const char *name;
    const char *hash; // "" if the line has none
    int row_index;
} IdLine;

char *image_ids_get_path(const char *embedding_path) {
    size_t length = strlen(embedding_path);
    if (string_ends_with(embedding_path, ".npy")) {
        length -= strlen(".npy");
    }
    return string_format("%.*s.ids.txt", (int)length, embedding_path);
}

static char *create_line_name(const ImageSet *images, int id) {
    char *name = image_set_format_name(images, id);
    for (char *cursor = name; *cursor; cursor++) {
        if (*cursor == '\r' || *cursor == '\n') {
            *cursor = ' ';
        }
    }
    return name;
}

static HashHex compute_line_hash(const ImageSet *images, int id) {
    return hash_to_hex(image_set_is_file_backed(images) ? images->file_hashes[id]
                                                        : image_set_hash_image(images, id));
}

StringBuffer image_ids_format(const ImageSet *images, const int *image_ids, int image_count) {
    StringBuffer lines = {};
    for (int index = 0; index < image_count; index++) {
        AUTO_FREE char *name = create_line_name(images, image_ids[index]);
        string_buffer_append_format(&lines, "%s\t%.*s\n", name, HASH_LENGTH,
                                    compute_line_hash(images, image_ids[index]).digits);
    }
    return lines;
}

static IdLine parse_line(char *line, int row_index) {
    IdLine parsed = {.name = line, .hash = "", .row_index = row_index};
    char *tab = strrchr(line, '\t');
    if (tab && strlen(tab + 1) >= MIN_HASH_LENGTH) {
        *tab = '\0';
        parsed.hash = tab + 1;
    }
    return parsed;
}

// Returns the line count, and stores at most `capacity` lines.
static int parse_lines(char *text, IdLine *lines, int capacity) {
    if (string_starts_with(text, BYTE_ORDER_MARK)) {
        text += strlen(BYTE_ORDER_MARK);
    }
    int line_count = 0;
    char *remainder;
    for (char *line = strtok_r(text, "\r\n", &remainder); line;
         line = strtok_r(nullptr, "\r\n", &remainder)) {
        if (line_count < capacity) {
            lines[line_count] = parse_line(line, line_count);
        }
        line_count++;
    }
    return line_count;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const IdLine *)left)->name, ((const IdLine *)right)->name);
}

// A short hash equals each longer one that starts with it.
static int compare_hashes(const void *left, const void *right) {
    const char *left_hash = ((const IdLine *)left)->hash;
    const char *right_hash = ((const IdLine *)right)->hash;
    size_t length = MAX(MIN(strlen(left_hash), strlen(right_hash)), MIN_HASH_LENGTH);
    return strncmp(left_hash, right_hash, length);
}

static int find_row(const IdLine *image, const IdLine *by_name, const IdLine *by_hash,
                    int line_count) {
    const IdLine *line = bsearch(image, by_name, line_count, sizeof *line, compare_names);
    if (!line || (*line->hash && compare_hashes(line, image) != 0)) {
        line = bsearch(image, by_hash, line_count, sizeof *line, compare_hashes);
    }
    return line ? line->row_index : NO_ROW;
}

static IdLine *read_lines(const char *path, int row_count, AllocationList *allocations,
                          Error *error) {
    StringBuffer text;
    if (!file_read(path, MAX_FILE_BYTES, &text, error)) {
        return nullptr;
    }
    IdLine *lines = ALLOCATION_LIST_NEW(allocations, IdLine, row_count);
    allocation_list_add(allocations, text.data);
    int line_count = parse_lines(text.data, lines, row_count);
    if (line_count != row_count) {
        error_set(error, ERROR_INVALID_INPUT, "%s has %d lines, but its array has %d rows", path,
                  line_count, row_count);
        return nullptr;
    }
    return lines;
}

static int compare_hashes_then_rows(const void *left, const void *right) {
    int order = compare_hashes(left, right);
    return order ? order : ((const IdLine *)left)->row_index - ((const IdLine *)right)->row_index;
}

int *image_ids_find_first_copies(const char *path, int row_count, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    IdLine *lines = read_lines(path, row_count, &allocations, error);
    if (!lines) {
        return nullptr;
    }
    qsort(lines, row_count, sizeof *lines, compare_hashes_then_rows);
    int *first_copies = NEW(int, row_count);
    const IdLine *first = lines;
    for (const IdLine *line = lines; line < lines + row_count; line++) {
        if (!*line->hash || compare_hashes(line, first) != 0) {
            first = line;
        }
        first_copies[line->row_index] = first->row_index;
    }
    return first_copies;
}

static int find_image_row(const ImageSet *images, int id, const IdLine *by_name,
                          const IdLine *by_hash, int row_count) {
    AUTO_FREE char *name = create_line_name(images, id);
    HashHex hash = compute_line_hash(images, id);
    IdLine image = {.name = name, .hash = hash.digits};
    return find_row(&image, by_name, by_hash, row_count);
}

bool image_ids_match_rows(const char *path, int row_count, const ImageSet *images, int *row_indices,
                          Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    IdLine *by_name = read_lines(path, row_count, &allocations, error);
    if (!by_name) {
        return false;
    }
    IdLine *by_hash = ALLOCATION_LIST_NEW(&allocations, IdLine, row_count);
    memcpy(by_hash, by_name, row_count * sizeof *by_name);
    qsort(by_name, row_count, sizeof *by_name, compare_names);
    qsort(by_hash, row_count, sizeof *by_hash, compare_hashes);
    Exception exception = {};
#pragma omp parallel for
    for (int id = 0; id < images->image_count; id++) {
        CATCH_EXCEPTION(&exception,
                        row_indices[id] = find_image_row(images, id, by_name, by_hash, row_count));
    }
    exception_rethrow(&exception);
    return true;
}
