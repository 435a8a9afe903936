#include "nn/objectives/registry.h"

#include <assert.h>

// One entry for each method, whose file defines the constant.
#define FOR_EACH_METHOD(ROW)                                                                       \
    ROW(SIMCLR_METHOD)                                                                             \
    ROW(MOCO_METHOD)                                                                               \
    ROW(SWAV_METHOD)                                                                               \
    ROW(SCAN_METHOD)                                                                               \
    ROW(AUTOENCODER_METHOD)

#define DECLARE_METHOD(method) extern const PretrainingMethod method;
FOR_EACH_METHOD(DECLARE_METHOD)

#define LIST_METHOD(method) &method,
static const PretrainingMethod *const METHODS[] = {FOR_EACH_METHOD(LIST_METHOD)};

int pretraining_get_method_count(void) {
    return COUNT_OF(METHODS);
}

const PretrainingMethod *pretraining_get_method(int index) {
    assert(index >= 0 && index < COUNT_OF(METHODS));
    return METHODS[index];
}

const PretrainingMethod *pretraining_find_method(const char *name) {
    for (int i = 0; i < COUNT_OF(METHODS); i++) {
        if (string_equals(METHODS[i]->objective.name, name)) {
            return METHODS[i];
        }
    }
    return nullptr;
}
