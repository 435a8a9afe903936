#include "experiments/embeddings/feature_provider.h"

typedef struct {
    FeatureProvider base; // first, so that the two pointers convert
    Matrix features;
    bool normalizes_in_place;
    Matrix embedding; // computed on first use
} ArrayProvider;

static bool get_image_embedding(FeatureProvider *provider, Matrix *embedding, Error *error) {
    return dataset_context_get_embedding(provider->dataset_context, SPLIT_POOL,
                                         provider->subset.pool_ids, provider->row_count, embedding,
                                         error);
}

FeatureProvider *feature_provider_create_for_images(ImageProviderRequest request) {
    FeatureProvider *provider = NEW(FeatureProvider, 1);
    *provider = (FeatureProvider){
        .row_count = request.subset.pool_count,
        .class_count = request.class_count,
        .seed = request.seed,
        .clustering = request.dataset_context->clustering,
        .store = request.dataset_context->store,
        .dataset_context = request.dataset_context,
        .subset = request.subset,
        .get_embedding = get_image_embedding,
    };
    return provider;
}

static Matrix normalize_features(ArrayProvider *provider) {
    Matrix features = provider->features;
    float *rows = (float *)features.data;
    if (!provider->normalizes_in_place) {
        size_t value_count = (size_t)features.row_count * features.column_count;
        rows = ALLOCATION_LIST_NEW_ALIGNED(&provider->base.allocations, float, value_count);
    }
    matrix_normalize_rows(features, rows);
    return (Matrix){
        .data = rows, .row_count = features.row_count, .column_count = features.column_count};
}

static bool get_array_embedding(FeatureProvider *base, Matrix *embedding, Error *error) {
    ArrayProvider *provider = (ArrayProvider *)base;
    if (!provider->features.data) {
        return error_set_invalid_input(error, "this strategy needs " PARAMETER_NAME("embeddings"));
    }
    if (!provider->embedding.data) {
        provider->embedding = normalize_features(provider);
    }
    *embedding = provider->embedding;
    return true;
}

FeatureProvider *feature_provider_create_for_array(ArrayProviderRequest request) {
    ArrayProvider *provider = NEW(ArrayProvider, 1);
    provider->base = (FeatureProvider){
        .row_count = request.row_count,
        .class_count = request.class_count,
        .seed = request.seed,
        .clustering = request.clustering,
        .get_embedding = get_array_embedding,
    };
    provider->features = request.features;
    provider->normalizes_in_place = request.normalizes_in_place;
    return &provider->base;
}

void feature_provider_destroy(FeatureProvider *provider) {
    if (!provider) {
        return;
    }
    pool_cache_deinit(&provider->cache);
    allocation_list_deinit(&provider->allocations);
    free(provider);
}

bool feature_provider_get_embedding(FeatureProvider *provider, Matrix *embedding, Error *error) {
    return provider->get_embedding(provider, embedding, error);
}

static bool compute_memberships(FeatureProvider *provider, float *memberships, Error *error) {
    if (provider->class_count > provider->row_count) {
        return error_set_invalid_input(
            error, "a pool of %d cannot be split into a cluster for each of %d classes",
            provider->row_count, provider->class_count);
    }
    Matrix embedding;
    if (!feature_provider_get_embedding(provider, &embedding, error)) {
        return false;
    }
    return clustering_compute_memberships(provider->clustering, embedding, provider->class_count,
                                          provider->seed, memberships, error);
}

static bool read_or_compute_memberships(FeatureProvider *provider, float *memberships,
                                        Error *error) {
    Hash key = store_create_key("memberships");
    if (!feature_provider_extend_key(provider, INPUT_MEMBERSHIPS, &key, error)) {
        return false;
    }
    size_t size_bytes = sizeof(float) * provider->row_count * provider->class_count;
    StoreLookup lookup =
        store_get_into(&provider->store, "memberships", key, memberships, size_bytes, error);
    if (lookup != STORE_MISSING) {
        return lookup == STORE_FOUND;
    }
    if (!compute_memberships(provider, memberships, error)) {
        return false;
    }
    ByteView content = {.data = memberships, .size = size_bytes};
    return store_put(&provider->store, "memberships", key, content, error);
}

bool feature_provider_get_memberships(FeatureProvider *provider, Matrix *memberships,
                                      Error *error) {
    if (!provider->memberships.data) {
        size_t value_count = (size_t)provider->row_count * provider->class_count;
        float *values = ALLOCATION_LIST_NEW_ALIGNED(&provider->allocations, float, value_count);
        if (!read_or_compute_memberships(provider, values, error)) {
            return false;
        }
        provider->memberships = (Matrix){
            .data = values,
            .row_count = provider->row_count,
            .column_count = provider->class_count,
        };
    }
    *memberships = provider->memberships;
    return true;
}

bool feature_provider_extend_key(FeatureProvider *provider, unsigned inputs, Hash *key,
                                 Error *error) {
    if (!provider->store.directory) {
        return true;
    }
    const Subset *subset = &provider->subset;
    *key = hash_number(*key, (int64_t)provider->seed);
    *key =
        hash_join(*key, hash_bytes((Hash){}, subset->pool_ids, subset->pool_count * sizeof(int)));
    *key =
        hash_join(*key, hash_bytes((Hash){}, subset->test_ids, subset->test_count * sizeof(int)));
    return dataset_context_extend_key(provider->dataset_context, inputs, key, error);
}
