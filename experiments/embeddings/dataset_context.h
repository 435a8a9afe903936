// What all seeds share on one image set with one embedding. It holds no labels.
#pragma once

#include "al/selection/pool.h"
#include "experiments/embeddings/clustering.h"
#include "experiments/embeddings/embedder.h"
#include "experiments/store/store.h"

typedef enum {
    SPLIT_POOL,
    SPLIT_TEST,
} Split;

constexpr int SPLIT_COUNT = 2;

typedef struct {
    Hash image_ids_hash;
    float *rows;
} CachedEmbedding;

// The caller initializes the first group of members, which are borrowed. The second group starts
// as zeros, is computed on first use, and is released by dataset_context_clear.
typedef struct [[gnu::designated_init]] {
    const ImageSet *images;
    const EmbeddingConfig *embedding;
    const ClusteringConfig *clustering;
    NetworkPrecision precision;
    Subset split;               // the training and the held-out images, before any pool is drawn
    Store store;                // {} stores nothing
    Hash fingerprint;           // of the data set, for store keys; {} without a store
    FeatureEvaluator evaluator; // for the progress of a pretraining; may be {}

    Embedder *embedder;
    CachedEmbedding embeddings[SPLIT_COUNT]; // the latest of each split
} DatasetContext;

// The context stays usable, and its first group of members may then be changed.
void dataset_context_clear(DatasetContext *context);

// The context owns the embedder.
[[nodiscard]] Embedder *dataset_context_get_embedder(DatasetContext *context, Error *error);
// `embedding` is valid until the next call with the same `split` and other `image_ids`.
[[nodiscard]] bool dataset_context_get_embedding(DatasetContext *context, Split split,
                                                 const int *image_ids, int image_count,
                                                 Matrix *embedding, Error *error);

// Extends `key` by the fingerprint and by all that the StrategyInput flags `inputs` depend on,
// except the learner.
[[nodiscard]] bool dataset_context_extend_key(DatasetContext *context, unsigned inputs, Hash *key,
                                              Error *error);
