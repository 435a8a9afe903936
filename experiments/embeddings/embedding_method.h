// The interface of an embedding method: it maps images to vectors, without labels.
//
// To add a method, define an EmbeddingMethod in a new file and list it in registry.c.
#pragma once

#include "core/base/cpu.h"
#include "core/options/options.h"
#include "data/datasets/subset.h"
#include "experiments/models/feature_evaluator.h"
#include "experiments/models/model_file.h"

typedef struct EmbeddingMethod EmbeddingMethod;

// A method with its options. See embedding_config_init.
typedef struct {
    EmbeddingMethod *method;
    const char *label; // the "label" option, or the method's name
    void *options;     // the method's own struct, which borrows from `json`
    Json *json;        // canonical, for files and hashing
} EmbeddingConfig;

// The precision of a run's networks.
// All members are borrowed.
typedef struct [[gnu::designated_init]] {
    const EmbeddingConfig *config;
    const ImageSet *images;
    NetworkPrecision precision;
    // Pretraining may see the pool ids, and no model may have been trained on the test ids.
    // Empty where nothing is trained or tested.
    Subset split;
    FeatureEvaluator evaluator; // for the progress of a pretraining; may be {}
} EmbedderRequest;

// A method applied to one image set. The method's `init` sets the members after `request`.
typedef struct {
    const EmbeddingMethod *method;
    EmbedderRequest request;
    int dimension;
    Preprocessing preprocessing;  // where the method reads images
    const char *model_name;       // for log messages; nullptr if the options name no model
    const char *pretraining_name; // for messages; nullptr unless the method trains its model
    Hash identity;                // of a model's weights and preprocessing
    Hash key;                     // of all that a row depends on, except the image
    // The same, but with a trained model's weights in place of its training options.
    Hash rows_key;
    Hash cache_key; // names the directory of cached rows
    void *state;    // the method's own
} Embedder;

typedef struct {
    double setup_mac_count; // of `prepare`, in the current state
    double mac_count_per_image;
    ResNetShape setup_shape; // of the network that `prepare` would train; otherwise {}
} EmbedderMacCounts;

struct [[gnu::designated_init]] EmbeddingMethod {
    const char *name;
    const char *summary;
    const Option *options;
    size_t options_bytes; // of the struct that `options` binds to
    const void *variant;  // constant parameters of functions that several methods share

    // Checks the input files, and sets `dimension` and `key`. It must be fast.
    bool (*init)(Embedder *embedder, Error *error);
    // Optional. Releases `state`; also called after a failed `init` that has set it.
    void (*deinit)(Embedder *embedder);
    // Writes image_count x dimension values. The caller normalizes the rows.
    bool (*embed)(Embedder *embedder, const int *image_ids, int image_count, float *rows,
                  Error *error);

    // Optional. Adds the defaults that depend on the data set to unresolved options.
    void (*add_dataset_defaults)(Json *user_options, const DatasetKind *kind);
    // Optional. Makes `options`, a copy of the config's JSON, give the same embedding of any other
    // image set. nullptr for a method that applies to no other images.
    void (*make_options_portable)(const Embedder *embedder, Json *options);
    // Optional. Sets `backbone` to the ResNet that computes the rows, or to nullptr.
    bool (*get_backbone)(Embedder *embedder, const LoadedBackbone **backbone, Error *error);

    // Optional. Trains the method's model if necessary, after which `rows_key` and `cache_key` are
    // set.
    bool (*prepare)(Embedder *embedder, Error *error);
    // Only for an expensive method, whose rows are then cached for each image under `cache_key`.
    EmbedderMacCounts (*count_macs)(const Embedder *embedder);
};
