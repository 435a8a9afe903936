#include "data/datasets/splits.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/base/string_buffer.h"

// Training keywords, then test keywords, each in order of preference.
static const char *const KEYWORDS[] = {"train",      "training", "trainval", "val",  "valid",
                                       "validation", "test",     "testing",  "eval", "evaluation",
                                       "dev",        "holdout",  "heldout",  "tests"};
constexpr int TRAINING_KEYWORD_COUNT = 3;
constexpr int NO_KEYWORD = -1;
static const char *const GENERIC_WORDS[] = {"",    "set",  "data",  "dataset", "image", "images",
                                            "img", "imgs", "split", "dir",     "folder"};

typedef struct {
    int keyword_index;
    int rank; // lower is preferred: a bare keyword precedes a name with further words
    bool is_generic;
    Hash qualifier; // of the words that are neither keyword nor generic: "seg" in "seg_train"
} SplitName;

// The paths first_index .. end_index - 1, which share their first `prefix_length` bytes.
typedef struct {
    const char *const *paths;
    int first_index;
    int end_index;
    int prefix_length;
} Directory;

typedef struct {
    Directory directory;
    SplitName name;
    bool is_split;
} Subdirectory;

static bool is_generic_word(const char *word, int length) {
    for (int index = 0; index < COUNT_OF(GENERIC_WORDS); index++) {
        if ((int)strlen(GENERIC_WORDS[index]) == length &&
            strncasecmp(word, GENERIC_WORDS[index], length) == 0) {
            return true;
        }
    }
    return false;
}

// A generic word may follow without a separator, as in "trainset".
static int find_keyword(const char *word, int length) {
    for (int index = 0; index < COUNT_OF(KEYWORDS); index++) {
        int keyword_length = (int)strlen(KEYWORDS[index]);
        if (keyword_length <= length && strncasecmp(word, KEYWORDS[index], keyword_length) == 0 &&
            is_generic_word(word + keyword_length, length - keyword_length)) {
            return index;
        }
    }
    return NO_KEYWORD;
}

static bool is_letter(char character) {
    return isalpha((unsigned char)character) || (unsigned char)character >= 0x80;
}

// A word ends before a character that is no letter, or at a camelCase boundary.
static int get_word_length(const char *text) {
    int length = 0;
    while (is_letter(text[length])) {
        length++;
        if (islower((unsigned char)text[length - 1]) && isupper((unsigned char)text[length])) {
            break;
        }
    }
    return length;
}

// `name` ends with a slash or a NUL.
static SplitName parse_split_name(const char *name) {
    SplitName parsed = {.keyword_index = NO_KEYWORD, .is_generic = true};
    int name_length = (int)strcspn(name, "/");
    int offset = 0;
    while (offset < name_length) {
        int length = get_word_length(name + offset);
        int keyword_index = find_keyword(name + offset, length);
        if (keyword_index != NO_KEYWORD) {
            if (parsed.keyword_index == NO_KEYWORD) {
                parsed.keyword_index = keyword_index;
            }
        } else if (!is_generic_word(name + offset, length)) {
            parsed.is_generic = false;
            parsed.qualifier = hash_bytes(parsed.qualifier, name + offset, length);
        }
        offset += MAX(length, 1);
    }
    if (parsed.keyword_index != NO_KEYWORD) {
        bool is_bare = name_length == (int)strlen(KEYWORDS[parsed.keyword_index]);
        parsed.rank = parsed.keyword_index + (is_bare ? 0 : COUNT_OF(KEYWORDS));
    }
    return parsed;
}

bool splits_is_generic_name(const char *name) {
    SplitName parsed = parse_split_name(name);
    return parsed.keyword_index != NO_KEYWORD && parsed.is_generic;
}

static bool is_test_name(SplitName name) {
    return name.keyword_index >= TRAINING_KEYWORD_COUNT;
}

static bool is_training_name(SplitName name) {
    return name.keyword_index != NO_KEYWORD && !is_test_name(name);
}

// Advances `child`, which starts as {}, to the next subdirectory of `parent`.
static bool find_next_subdirectory(Directory parent, Directory *child) {
    const char *const *paths = parent.paths;
    int index = MAX(child->end_index, parent.first_index);
    while (index < parent.end_index && !strchr(paths[index] + parent.prefix_length, '/')) {
        index++;
    }
    if (index == parent.end_index) {
        return false;
    }
    int name_length = (int)strcspn(paths[index] + parent.prefix_length, "/") + 1;
    *child = (Directory){.paths = paths,
                         .first_index = index,
                         .end_index = index + 1,
                         .prefix_length = parent.prefix_length + name_length};
    while (child->end_index < parent.end_index &&
           strncmp(paths[child->end_index], paths[index], child->prefix_length) == 0) {
        child->end_index++;
    }
    return true;
}

// Both lists of subdirectories are sorted, so one merge finds a common name.
static bool has_common_subdirectory_name(Directory first, Directory second) {
    Directory first_child = {};
    Directory second_child = {};
    if (!find_next_subdirectory(first, &first_child) ||
        !find_next_subdirectory(second, &second_child)) {
        return false;
    }
    bool has_more = true;
    while (has_more) {
        int order = strncmp(first.paths[first_child.first_index] + first.prefix_length,
                            second.paths[second_child.first_index] + second.prefix_length,
                            first_child.prefix_length - first.prefix_length);
        if (order == 0) {
            return true;
        }
        has_more = order < 0 ? find_next_subdirectory(first, &first_child)
                             : find_next_subdirectory(second, &second_child);
    }
    return false;
}

// The classes freight_train/ and test_tube/ are no pair; seg_train/ and seg_test/ are.
static bool is_split_pair(const Subdirectory *training, const Subdirectory *test) {
    return is_training_name(training->name) && is_test_name(test->name) &&
           (hash_equals(training->name.qualifier, test->name.qualifier) ||
            has_common_subdirectory_name(training->directory, test->directory));
}

// Marks the splits among `subdirectories`, and returns whether there is a training split.
static bool mark_split_pairs(Subdirectory *subdirectories, int subdirectory_count) {
    bool has_pair = false;
    for (int training_index = 0; training_index < subdirectory_count; training_index++) {
        Subdirectory *training = &subdirectories[training_index];
        for (int index = 0; is_training_name(training->name) && index < subdirectory_count;
             index++) {
            if (is_split_pair(training, &subdirectories[index])) {
                training->is_split = true;
                subdirectories[index].is_split = true;
                has_pair = true;
            }
        }
    }
    return has_pair;
}

// As in test1/ and test2/, which may as well be two batches of images.
static bool is_numbered(Directory parent, const Subdirectory *subdirectory) {
    const char *name = parent.paths[subdirectory->directory.first_index] + parent.prefix_length;
    return strcspn(name, "0123456789") < strcspn(name, "/");
}

// A test split needs no training split: test/ may lie beside cat/, or beside the pool's images.
static void mark_unpaired_test_splits(Directory parent, Subdirectory *subdirectories,
                                      int subdirectory_count) {
    int other_path_count = parent.end_index - parent.first_index;
    for (int index = 0; index < subdirectory_count; index++) {
        Subdirectory *test = &subdirectories[index];
        // valid/ is also the usual name of a class, beside invalid/.
        test->is_split = is_test_name(test->name) && test->name.is_generic &&
                         !is_numbered(parent, test) &&
                         !string_equals(KEYWORDS[test->name.keyword_index], "valid");
        if (test->is_split) {
            other_path_count -= test->directory.end_index - test->directory.first_index;
        }
    }
    for (int index = 0; other_path_count == 0 && index < subdirectory_count; index++) {
        subdirectories[index].is_split = false;
    }
}

static int find_preferred_rank(const Subdirectory *subdirectories, int subdirectory_count,
                               bool is_test) {
    int rank = INT_MAX;
    for (int index = 0; index < subdirectory_count; index++) {
        if (subdirectories[index].is_split && is_test_name(subdirectories[index].name) == is_test) {
            rank = MIN(rank, subdirectories[index].name.rank);
        }
    }
    return rank;
}

static void assign_directory(Directory directory, SplitAssignment assignment,
                             SplitAssignment *assignments) {
    for (int index = directory.first_index; index < directory.end_index; index++) {
        assignments[index] = assignment;
    }
}

// Splits may lie at any depth: below a wrapper directory, or inside each class directory.
static void assign_splits(Directory parent, SplitAssignment *assignments) {
    int subdirectory_count = 0;
    for (Directory child = {}; find_next_subdirectory(parent, &child);) {
        subdirectory_count++;
    }
    AUTO_FREE Subdirectory *subdirectories = NEW(Subdirectory, subdirectory_count);
    Directory child = {};
    for (int index = 0; find_next_subdirectory(parent, &child); index++) {
        subdirectories[index].directory = child;
        subdirectories[index].name =
            parse_split_name(parent.paths[child.first_index] + parent.prefix_length);
    }
    bool has_pair = mark_split_pairs(subdirectories, subdirectory_count);
    if (has_pair) {
        assign_directory(parent, (SplitAssignment){.role = SPLIT_ROLE_UNSORTED}, assignments);
    } else {
        mark_unpaired_test_splits(parent, subdirectories, subdirectory_count);
    }
    int training_rank = find_preferred_rank(subdirectories, subdirectory_count, false);
    int test_rank = find_preferred_rank(subdirectories, subdirectory_count, true);
    for (int index = 0; index < subdirectory_count; index++) {
        const Subdirectory *subdirectory = &subdirectories[index];
        if (!subdirectory->is_split) {
            if (!has_pair) {
                assign_splits(subdirectory->directory, assignments);
            }
            continue;
        }
        SplitAssignment assignment = {
            .name_offset = parent.prefix_length,
            .name_length = subdirectory->directory.prefix_length - parent.prefix_length,
        };
        if (is_test_name(subdirectory->name)) {
            assignment.role =
                subdirectory->name.rank == test_rank ? SPLIT_ROLE_TEST : SPLIT_ROLE_SPARE_TEST;
        } else {
            assignment.role = subdirectory->name.rank == training_rank ? SPLIT_ROLE_TRAINING
                                                                       : SPLIT_ROLE_UNSORTED;
        }
        assign_directory(subdirectory->directory, assignment, assignments);
    }
}

SplitAssignment *splits_assign_paths(const char *const *paths, int path_count) {
    SplitAssignment *assignments = NEW(SplitAssignment, path_count);
    assign_splits((Directory){.paths = paths, .end_index = path_count}, assignments);
    return assignments;
}
