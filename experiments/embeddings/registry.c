#include "experiments/embeddings/registry.h"

#include <assert.h>

#include "experiments/embeddings/pretraining_embedding.h"
#include "nn/objectives/registry.h"

// One line for each method, in the order in which they are listed to the user.
#define FOR_EACH_METHOD(ROW)                                                                       \
    ROW(VIT_EMBEDDING)                                                                             \
    ROW(FILE_EMBEDDING)                                                                            \
    ROW(GRADIENTS_EMBEDDING)                                                                       \
    ROW(PIXELS_EMBEDDING)

#define DECLARE_METHOD(method) extern const EmbeddingMethod method;
#define LIST_METHOD(method) &(method),

FOR_EACH_METHOD(DECLARE_METHOD)
static const EmbeddingMethod *const METHODS[] = {FOR_EACH_METHOD(LIST_METHOD)};

static const Option COMMON_OPTIONS[] = {
    {.name = "method", .type = OPTION_STRING, .help = "the embedding method"},
    {.name = "label",
     .type = OPTION_STRING,
     .help = "its name in the results, where a config lists several",
     .field = OPTION_FIELD(EmbeddingConfig, label)},
    {},
};

int embedding_get_method_count(void) {
    return pretraining_get_method_count() + COUNT_OF(METHODS);
}

EmbeddingMethod embedding_get_method(int index) {
    assert(index >= 0 && index < embedding_get_method_count());
    if (index < pretraining_get_method_count()) {
        return pretraining_embedding_get_method(pretraining_get_method(index));
    }
    return *METHODS[index - pretraining_get_method_count()];
}

// The caller frees the result.
static EmbeddingMethod *find_method(const Json *name, Error *error) {
    int method_count = embedding_get_method_count();
    AUTO_FREE EmbeddingMethod *methods = NEW(EmbeddingMethod, method_count);
    for (int index = 0; index < method_count; index++) {
        methods[index] = embedding_get_method(index);
    }
    const EmbeddingMethod *match = OPTIONS_FIND(methods, method_count, name, "embedding", error);
    if (!match) {
        return nullptr;
    }
    EmbeddingMethod *method = NEW(EmbeddingMethod, 1);
    *method = *match;
    return method;
}

bool embedding_config_init(EmbeddingConfig *config, const Json *user_options,
                           const DatasetKind *kind, Error *error) {
    *config = (EmbeddingConfig){};
    const char *default_name = kind ? kind->default_embedding : nullptr;
    OWNED(Json) *expanded =
        options_expand(user_options, "method", default_name, "\"embedding\"", error);
    if (!expanded) {
        return false;
    }
    AUTO_FREE EmbeddingMethod *method = find_method(json_get(expanded, "method"), error);
    if (!method) {
        return false;
    }
    if (kind && method->add_dataset_defaults) {
        method->add_dataset_defaults(expanded, kind);
    }
    AUTO_FREE char *owner = string_format("the embedding %s", method->name);
    config->json =
        options_resolve(OPTION_TABLES(COMMON_OPTIONS, method->options), expanded, owner, error);
    if (!config->json) {
        return false;
    }
    config->label = method->name;
    options_bind(COMMON_OPTIONS, config->json, config);
    if (method->options_bytes > 0) {
        config->options = memory_allocate_zeroed(1, method->options_bytes);
        options_bind(method->options, config->json, config->options);
    }
    config->method = TAKE(method);
    return true;
}

void embedding_config_deinit(EmbeddingConfig *config) {
    free(config->method);
    free(config->options);
    json_destroy(config->json);
    *config = (EmbeddingConfig){};
}
