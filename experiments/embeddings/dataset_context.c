#include "experiments/embeddings/dataset_context.h"

#include "core/os/cache.h"

void dataset_context_clear(DatasetContext *context) {
    embedder_destroy(context->embedder);
    context->embedder = nullptr;
    for (int split = 0; split < SPLIT_COUNT; split++) {
        free(context->embeddings[split].rows);
        context->embeddings[split] = (CachedEmbedding){};
    }
}

Embedder *dataset_context_get_embedder(DatasetContext *context, Error *error) {
    if (!context->embedder) {
        EmbedderRequest request = {
            .config = context->embedding,
            .images = context->images,
            .precision = context->precision,
            .split = context->split,
            .evaluator = context->evaluator,
        };
        context->embedder = embedder_create(request, error);
    }
    return context->embedder;
}

// Keys name a trained model by its options, but another CPU or thread count trains other weights.
// The store therefore records the weights that it began with.
static bool pin_trained_weights(const Store *store, const Embedder *embedder, Error *error) {
    if (!embedder->pretraining_name) {
        return true;
    }
    Hash pinned_key;
    StoreLookup lookup =
        store_get_into(store, "weights", embedder->key, &pinned_key, sizeof pinned_key, error);
    if (lookup == STORE_FAILED) {
        return false;
    }
    if (lookup == STORE_MISSING) {
        ByteView content = {.data = &embedder->rows_key, .size = sizeof embedder->rows_key};
        return store_put(store, "weights", embedder->key, content, error);
    }
    if (!hash_equals(pinned_key, embedder->rows_key)) {
        return error_set_invalid_input(
            error,
            "this run began with other %s weights than those in %s; set ALBA_CACHE "
            "to the cache that it began with, or use a new " PARAMETER_NAME("out"),
            embedder->pretraining_name, cache_get_directory());
    }
    return true;
}

bool dataset_context_get_embedding(DatasetContext *context, Split split, const int *image_ids,
                                   int image_count, Matrix *embedding, Error *error) {
    Embedder *embedder = dataset_context_get_embedder(context, error);
    if (!embedder) {
        return false;
    }
    CachedEmbedding *cached = &context->embeddings[split];
    Hash image_ids_hash = hash_bytes((Hash){}, image_ids, image_count * sizeof(int));
    if (!cached->rows || !hash_equals(cached->image_ids_hash, image_ids_hash)) {
        free(cached->rows);
        cached->rows = embedder_embed(embedder, image_ids, image_count, error);
        cached->image_ids_hash = image_ids_hash;
        if (!cached->rows) {
            return false;
        }
    }
    *embedding = (Matrix){
        .data = cached->rows, .row_count = image_count, .column_count = embedder->dimension};
    return pin_trained_weights(&context->store, embedder, error);
}

bool dataset_context_extend_key(DatasetContext *context, unsigned inputs, Hash *key, Error *error) {
    *key = hash_join(*key, context->fingerprint);
    if (inputs & INPUT_MEMBERSHIPS) {
        *key = clustering_config_extend_key(context->clustering, *key);
    }
    if (inputs & INPUTS_FROM_EMBEDDER) {
        const Embedder *embedder = dataset_context_get_embedder(context, error);
        if (!embedder) {
            return false;
        }
        *key = hash_join(*key, embedder->key);
    }
    return true;
}
