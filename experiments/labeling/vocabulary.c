#include "experiments/labeling/vocabulary.h"

#include "core/base/hash_map.h"
#include "experiments/labeling/label_key.h"

static bool is_in_directory(const char *path, const char *directory_name) {
    size_t length = strlen(directory_name);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(path, '/')) {
        if ((size_t)(slash - path) == length && memcmp(path, directory_name, length) == 0) {
            return true;
        }
        path = slash + 1;
    }
    return false;
}

static int compare_spellings(const void *first_pointer, const void *second_pointer) {
    const Spelling *first = first_pointer;
    const Spelling *second = second_pointer;
    int order = strcmp(first->key, second->key);
    if (order == 0) {
        order = second->use_count - first->use_count;
    }
    return order ? order : strcmp(second->text, first->text); // lower case first
}

void vocabulary_init(Vocabulary *vocabulary, const LabelUse *uses, int use_count) {
    *vocabulary = (Vocabulary){};
    AllocationList *allocations = &vocabulary->allocations;
    HashMap indices = hash_map_create(use_count, allocations);
    vocabulary->spellings = ALLOCATION_LIST_NEW(allocations, Spelling, use_count);
    for (const LabelUse *use = uses; use < uses + use_count; use++) {
        Hash hash = hash_string((Hash){}, use->spelling);
        int index = *hash_map_add(&indices, hash, vocabulary->spelling_count);
        Spelling *spelling = &vocabulary->spellings[index];
        if (index == vocabulary->spelling_count) {
            vocabulary->spelling_count++;
            *spelling = (Spelling){.text = use->spelling,
                                   .key = label_key_compute(use->spelling, allocations),
                                   .first_use = use};
        }
        spelling->last_file_index = use->file_index;
        spelling->use_count++;
        spelling->directory_use_count += is_in_directory(use->image_path, use->spelling);
    }
    qsort(vocabulary->spellings, vocabulary->spelling_count, sizeof(Spelling), compare_spellings);
}

void vocabulary_deinit(Vocabulary *vocabulary) {
    free(vocabulary->class_names);
    allocation_list_deinit(&vocabulary->allocations);
}

void vocabulary_add_class(Vocabulary *vocabulary, const char *name) {
    GROW_ARRAY(vocabulary->class_names, vocabulary->class_count);
    vocabulary->class_names[vocabulary->class_count] = name;
    vocabulary->class_count++;
}
