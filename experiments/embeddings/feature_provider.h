// The unlabeled inputs of one pool and one seed: images, embedding and cluster memberships.
// A row index is a position in the pool; an image id is a position in the image set.
#pragma once

#include "experiments/embeddings/dataset_context.h"

typedef struct FeatureProvider FeatureProvider;

// Callers only read these members.
struct FeatureProvider {
    int row_count;
    int class_count;
    uint64_t seed;
    const ClusteringConfig *clustering;
    Store store;

    // nullptr and {} for a pool without images.
    DatasetContext *dataset_context;
    Subset subset;

    // The implementation: on images, or on an array of features.
    bool (*get_embedding)(FeatureProvider *provider, Matrix *embedding, Error *error);

    AllocationList allocations;
    Matrix memberships; // computed on first use
    PoolCache cache;    // of the strategies
};

typedef struct [[gnu::designated_init]] {
    DatasetContext *dataset_context;
    Subset subset; // its arrays are borrowed
    int class_count;
    uint64_t seed;
} ImageProviderRequest;

FeatureProvider *feature_provider_create_for_images(ImageProviderRequest request);

typedef struct [[gnu::designated_init]] {
    Matrix features;          // the embedding is its normalized rows; {} if there are none
    bool normalizes_in_place; // the embedding overwrites `features`
    int row_count;
    int class_count;
    uint64_t seed;
    const ClusteringConfig *clustering;
} ArrayProviderRequest;

FeatureProvider *feature_provider_create_for_array(ArrayProviderRequest request);

void feature_provider_destroy(FeatureProvider *provider);
DEFINE_CLEANUP(FeatureProvider, feature_provider_destroy)

// The pool's rows, of length 1 or 0.
[[nodiscard]] bool feature_provider_get_embedding(FeatureProvider *provider, Matrix *embedding,
                                                  Error *error);
// The logarithms of the memberships, row_count x class_count.
[[nodiscard]] bool feature_provider_get_memberships(FeatureProvider *provider, Matrix *memberships,
                                                    Error *error);

// Extends `key` by the seed, the subset and dataset_context_extend_key. Without a store, keys are
// unused and this does nothing.
[[nodiscard]] bool feature_provider_extend_key(FeatureProvider *provider, unsigned inputs,
                                               Hash *key, Error *error);
