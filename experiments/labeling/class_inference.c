#include "experiments/labeling/class_inference.h"

#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

#include "core/base/hash_map.h"
#include "core/base/string_buffer.h"
#include "data/datasets/dataset.h"
#include "experiments/labeling/label_key.h"
#include "experiments/labeling/typos.h"

// Whether the image directory itself shows that this exact spelling is a class.
static bool is_directory_name(const Spelling *spelling) {
    return 2 * spelling->directory_use_count > spelling->use_count;
}

static bool reject_similar_spellings(const Spelling *first, const Spelling *second,
                                     const char *relation, Error *error) {
    bool is_first_rarer = first->use_count <= second->use_count;
    const Spelling *less_frequent = is_first_rarer ? first : second;
    const Spelling *more_frequent = is_first_rarer ? second : first;
    return error_set_invalid_input(
        error,
        "%s: \"%s\" %s \"%s\" (%s); if they are one class, correct the label, and if "
        "they are two, list all classes with " PARAMETER_NAME("classes"),
        less_frequent->first_use->location, less_frequent->text, relation, more_frequent->text,
        more_frequent->first_use->location);
}

static bool is_capitalized(const char *text) {
    return isupper((unsigned char)text[0]) && islower((unsigned char)text[1]);
}

// `None` is Python's missing value, unless it is spelled like the classes, as beside Mild and
// Severe.
static bool could_be_class(const Vocabulary *vocabulary, const Spelling *marker) {
    if (!is_capitalized(marker->text)) {
        return label_key_is_ambiguous_marker(marker->key);
    }
    if (string_equals(marker->text, "NaN") || string_equals(marker->text, "NaT")) {
        return false;
    }
    for (int index = 0; index < vocabulary->spelling_count; index++) {
        const Spelling *other = &vocabulary->spellings[index];
        if (other->class_index >= 0 && !isupper((unsigned char)*other->text)) {
            return false;
        }
    }
    return true;
}

static bool mark_skipped_and_missing(Vocabulary *vocabulary, Error *error) {
    Spelling *spellings = vocabulary->spellings;
    Spelling *end = spellings + vocabulary->spelling_count;
    bool has_plus = false;
    for (Spelling *spelling = spellings; spelling < end; spelling++) {
        has_plus |= string_equals(spelling->key, "+"); // which sorts before "-"
        bool is_class = is_directory_name(spelling) || (has_plus && *spelling->key == '-');
        if (label_key_is_skip(spelling->key)) {
            spelling->class_index = CLASS_SKIPPED;
        } else if (label_key_is_missing(spelling->key) && !is_class) {
            spelling->class_index = CLASS_MISSING;
        }
    }
    for (const Spelling *spelling = spellings; spelling < end; spelling++) {
        if (spelling->class_index == CLASS_MISSING && could_be_class(vocabulary, spelling)) {
            return error_set_invalid_input(
                error,
                "%s: \"%s\" could be a class or a missing value; list all classes "
                "with %s, and include \"%s\" only if it is one",
                spelling->first_use->location, spelling->text, PARAMETER_NAME("classes"),
                spelling->text);
        }
    }
    return true;
}

static bool is_single_letter(const char *key) {
    utf8proc_int32_t character;
    utf8proc_ssize_t byte_count = utf8proc_iterate((const utf8proc_uint8_t *)key, -1, &character);
    return key[byte_count] == '\0' && utf8proc_islower(character);
}

// Beside 1.5, the class 1.0 keeps its spelling.
static bool has_fractions(const Vocabulary *vocabulary) {
    for (int index = 0; index < vocabulary->spelling_count; index++) {
        const char *key = vocabulary->spellings[index].key;
        if (label_key_is_number(key) && strchr(key, '.')) {
            return true;
        }
    }
    return false;
}

// Gives classes to the spellings of one key, and appends a summary of each class to `classes`.
static bool assign_key_classes(Spelling *group, int group_size, Spelling *classes, int *class_count,
                               Error *error) {
    int directory_count = 0;
    for (int index = 0; index < group_size; index++) {
        directory_count += is_directory_name(&group[index]);
    }
    for (int index = 0; index < group_size; index++) {
        Spelling *spelling = &group[index];
        bool is_letter_variant =
            is_single_letter(spelling->key) && strlen(spelling->text) == strlen(group->text);
        bool is_ambiguous = directory_count > 1 ? directory_count < group_size : is_letter_variant;
        if (index > 0 && is_ambiguous) {
            return reject_similar_spellings(spelling, group, "differs only in case from", error);
        }
        if (index == 0 || directory_count > 1) {
            classes[*class_count] = *spelling;
            *class_count += 1;
        } else {
            Spelling *summary = &classes[*class_count - 1];
            summary->use_count += spelling->use_count;
            summary->directory_use_count += spelling->directory_use_count;
        }
        spelling->class_index = *class_count - 1;
    }
    return true;
}

// A spreadsheet rewrites 007 as 7 and 1.10 as 1.1 in every row of the file that it saves.
static bool is_reformatted_number(const Spelling *first, const Spelling *second) {
    return (first->last_file_index < second->first_use->file_index ||
            second->last_file_index < first->first_use->file_index) &&
           label_key_is_number(first->key) && label_key_is_number(second->key) &&
           strtod(first->key, nullptr) == strtod(second->key, nullptr);
}

// A spreadsheet or pandas writes one boolean column in either form.
static bool is_boolean_of_number(const char *boolean_key, const char *number_key) {
    return (string_equals(boolean_key, "true") && string_equals(number_key, "1")) ||
           (string_equals(boolean_key, "false") && string_equals(number_key, "0"));
}

constexpr char LIST_SEPARATORS[] = ",;|";

// As "cat" is of "cat;dog".
static bool is_first_list_item(const char *item_key, const char *list_key) {
    size_t length = strcspn(list_key, LIST_SEPARATORS);
    return list_key[length] && length == strlen(item_key) &&
           strncmp(list_key, item_key, length) == 0;
}

typedef struct {
    const Spelling *spelling;
    TypoCandidate name;
} ClassCandidate;

static bool check_pair(const ClassCandidate *first, const ClassCandidate *second, Error *error) {
    const Spelling *current = first->spelling;
    const Spelling *other = second->spelling;
    if (is_directory_name(current) && is_directory_name(other)) {
        return true;
    }
    if (typo_is_likely(&first->name, &second->name)) {
        return reject_similar_spellings(current, other, "looks like a misspelling of", error);
    }
    if (is_first_list_item(other->key, current->key) ||
        is_first_list_item(current->key, other->key)) {
        return reject_similar_spellings(current, other, "overlaps, as a list of labels, with",
                                        error);
    }
    if (is_reformatted_number(current, other) || is_boolean_of_number(current->key, other->key) ||
        is_boolean_of_number(other->key, current->key)) {
        return reject_similar_spellings(current, other, "is the same number as", error);
    }
    return true;
}

constexpr int MAX_BLOCKING_KEY_COUNT = TYPO_MAX_KEY_COUNT + 2;

// Every pair that check_pair rejects has one of these keys in common.
static int compute_blocking_keys(const ClassCandidate *candidate,
                                 Hash keys[static MAX_BLOCKING_KEY_COUNT]) {
    const char *key = candidate->spelling->key;
    int key_count = typo_compute_keys(&candidate->name, keys);
    keys[key_count++] = hash_bytes((Hash){}, key, strcspn(key, LIST_SEPARATORS));
    bool is_true = string_equals(key, "true");
    if (is_true || string_equals(key, "false") || label_key_is_number(key)) {
        double value = is_true ? 1 : fabs(strtod(key, nullptr));
        keys[key_count++] = hash_bytes((Hash){}, &value, sizeof value);
    }
    return key_count;
}

// Compares each class with the earlier ones that share a key, which are in a linked list.
static bool check_distinct(const Spelling *classes, int class_count, AllocationList *allocations,
                           Error *error) {
    typedef struct {
        int class_index;
        int previous; // 0 ends the list
    } Node;
    int max_node_count = 1 + class_count * MAX_BLOCKING_KEY_COUNT;
    Node *nodes = ALLOCATION_LIST_NEW(allocations, Node, max_node_count);
    int node_count = 1;
    HashMap last_nodes = hash_map_create(max_node_count, allocations);
    ClassCandidate *candidates = ALLOCATION_LIST_NEW(allocations, ClassCandidate, class_count);
    for (int index = 0; index < class_count; index++) {
        const Spelling *current = &classes[index];
        candidates[index] = (ClassCandidate){
            .spelling = current,
            .name = typo_create_candidate(current->key, current->use_count, allocations)};
        Hash keys[MAX_BLOCKING_KEY_COUNT];
        int key_count = compute_blocking_keys(&candidates[index], keys);
        for (int key_index = 0; key_index < key_count; key_index++) {
            int *last_node = hash_map_add(&last_nodes, keys[key_index], 0);
            for (int node = *last_node; node > 0; node = nodes[node].previous) {
                int other = nodes[node].class_index;
                if (other != index && !check_pair(&candidates[index], &candidates[other], error)) {
                    return false;
                }
            }
            nodes[node_count] = (Node){.class_index = index, .previous = *last_node};
            *last_node = node_count++;
        }
    }
    return true;
}

// A tab, a line break or an escape code is the residue of pasting, not part of a class name.
static bool check_printable(const Vocabulary *vocabulary, Error *error) {
    for (int index = 0; index < vocabulary->spelling_count; index++) {
        const Spelling *spelling = &vocabulary->spellings[index];
        for (const char *cursor = spelling->text; *cursor; cursor++) {
            if ((unsigned char)*cursor < ' ') {
                return error_set_invalid_input(
                    error, "%s: the label has the control character 0x%02x; remove it",
                    spelling->first_use->location, *cursor);
            }
        }
    }
    return true;
}

bool class_inference_assign_classes(Vocabulary *vocabulary, Error *error) {
    if (!check_printable(vocabulary, error) || !mark_skipped_and_missing(vocabulary, error)) {
        return false;
    }
    Spelling *classes =
        ALLOCATION_LIST_NEW(&vocabulary->allocations, Spelling, vocabulary->spelling_count);
    int class_count = 0;
    Spelling *end = vocabulary->spellings + vocabulary->spelling_count;
    for (Spelling *group = vocabulary->spellings; group < end;) {
        int group_size = 0;
        while (group + group_size < end && group[group_size].class_index >= 0 &&
               string_equals(group[group_size].key, group->key)) {
            group_size++;
        }
        if (!assign_key_classes(group, group_size, classes, &class_count, error)) {
            return false;
        }
        group += MAX(group_size, 1);
    }
    if (class_count > DATASET_MAX_CLASS_COUNT) {
        return error_set_invalid_input(error, "the labels have more than the limit of %d classes",
                                       DATASET_MAX_CLASS_COUNT);
    }
    bool keeps_fractions = has_fractions(vocabulary);
    for (const Spelling *summary = classes; summary < classes + class_count; summary++) {
        bool is_integer =
            !keeps_fractions && label_key_is_number(summary->key) && !is_directory_name(summary);
        const char *name = is_integer ? summary->key : summary->text;
        vocabulary_add_class(vocabulary, name);
    }
    return check_distinct(classes, class_count, &vocabulary->allocations, error);
}
