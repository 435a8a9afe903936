#include "experiments/labeling/class_names.h"

#include "core/base/hash_map.h"
#include "core/base/progress.h"
#include "core/base/string_buffer.h"
#include "data/datasets/dataset.h"
#include "experiments/labeling/class_inference.h"
#include "experiments/labeling/label_key.h"
#include "experiments/labeling/normalize.h"

#define CLASSES_PARAMETER PARAMETER_NAME("classes")

// The value in a hash map for a key that several listed classes have.
constexpr int AMBIGUOUS_CLASS = DATASET_MAX_CLASS_COUNT;

static bool parse_class_list(Vocabulary *vocabulary, const char *class_list, HashMap *by_name,
                             HashMap *by_key, Error *error) {
    AllocationList *allocations = &vocabulary->allocations;
    char *remainder = allocation_list_add(allocations, string_copy(class_list));
    for (char *token = strtok_r(remainder, ",", &remainder); token;
         token = strtok_r(nullptr, ",", &remainder)) {
        const char *name = normalize_trim(token, allocations);
        const char *key = label_key_compute(name, allocations);
        int class_index = vocabulary->class_count;
        if (class_index == DATASET_MAX_CLASS_COUNT) {
            return error_set_invalid_input(error,
                                           CLASSES_PARAMETER " exceeds the limit of %d classes",
                                           DATASET_MAX_CLASS_COUNT);
        }
        Hash name_hash = hash_string((Hash){}, normalize_compose(name, allocations));
        if (!key || !*key || *hash_map_add(by_name, name_hash, class_index) != class_index) {
            return error_set_invalid_input(
                error, CLASSES_PARAMETER " names \"%s\" twice, or it is empty or not UTF-8", name);
        }
        int *stored_index = hash_map_add(by_key, hash_string((Hash){}, key), class_index);
        if (*stored_index != class_index) {
            *stored_index = AMBIGUOUS_CLASS;
        }
        vocabulary_add_class(vocabulary, name);
    }
    if (vocabulary->class_count < 2) {
        return error_set_invalid_input(error, CLASSES_PARAMETER
                                       " takes two names or more, such as cat,dog");
    }
    return true;
}

static bool assign_listed_classes(Vocabulary *vocabulary, const char *class_list, Error *error) {
    AllocationList *allocations = &vocabulary->allocations;
    int capacity = (int)strlen(class_list);
    HashMap by_name = hash_map_create(capacity, allocations);
    HashMap by_key = hash_map_create(capacity, allocations);
    if (!parse_class_list(vocabulary, class_list, &by_name, &by_key, error)) {
        return false;
    }
    for (int index = 0; index < vocabulary->spelling_count; index++) {
        Spelling *spelling = &vocabulary->spellings[index];
        if (label_key_is_skip(spelling->key)) {
            spelling->class_index = CLASS_SKIPPED;
            continue;
        }
        const char *name = normalize_compose(spelling->text, allocations);
        spelling->class_index = hash_map_find(&by_name, hash_string((Hash){}, name));
        if (spelling->class_index < 0) {
            spelling->class_index = hash_map_find(&by_key, hash_string((Hash){}, spelling->key));
        }
        if (spelling->class_index == AMBIGUOUS_CLASS) {
            return error_set_invalid_input(
                error, "%s: \"%s\" could be several of " CLASSES_PARAMETER "; spell it as one is",
                spelling->first_use->location, spelling->text);
        }
        if (spelling->class_index < 0 && !label_key_is_missing(spelling->key)) {
            return error_set_invalid_input(error,
                                           "%s: \"%s\" is not among " CLASSES_PARAMETER
                                           "; correct the label, or add the class",
                                           spelling->first_use->location, spelling->text);
        }
    }
    return true;
}

static void apply_classes(Vocabulary *vocabulary, LabelUse *uses, int use_count) {
    HashMap indices = hash_map_create(vocabulary->spelling_count, &vocabulary->allocations);
    for (int index = 0; index < vocabulary->spelling_count; index++) {
        const Spelling *spelling = &vocabulary->spellings[index];
        hash_map_add(&indices, hash_string((Hash){}, spelling->text), index);
        if (spelling->class_index == CLASS_MISSING) {
            log_warning("read \"%s\" as a missing label in %d row%s; list it in " CLASSES_PARAMETER
                        " if it is a class",
                        spelling->text, spelling->use_count, spelling->use_count > 1 ? "s" : "");
        }
    }
    for (LabelUse *use = uses; use < uses + use_count; use++) {
        int index = hash_map_find(&indices, hash_string((Hash){}, use->spelling));
        use->class_index = vocabulary->spellings[index].class_index;
    }
}

static ClassList copy_class_names(const Vocabulary *vocabulary, AllocationList *allocations) {
    const char **names = ALLOCATION_LIST_NEW(allocations, const char *, vocabulary->class_count);
    for (int index = 0; index < vocabulary->class_count; index++) {
        names[index] =
            allocation_list_add(allocations, string_copy(vocabulary->class_names[index]));
    }
    return (ClassList){.names = names, .class_count = vocabulary->class_count};
}

bool class_names_assign(LabelUse *uses, int use_count, const char *class_list,
                        AllocationList *allocations, ClassList *classes, Error *error) {
    [[gnu::cleanup(vocabulary_deinit)]] Vocabulary vocabulary;
    vocabulary_init(&vocabulary, uses, use_count);
    bool is_assigned = class_list ? assign_listed_classes(&vocabulary, class_list, error)
                                  : class_inference_assign_classes(&vocabulary, error);
    if (!is_assigned) {
        return false;
    }
    apply_classes(&vocabulary, uses, use_count);
    *classes = copy_class_names(&vocabulary, allocations);
    return true;
}
