// The interface of a learner. It receives labeled examples and a feature provider, and returns an
// opaque model. Every model is a feature extractor followed by a linear head, so probabilities,
// dropout samples and accuracy are written once, for all learners.
//
// To add a learner, define a Learner in a new file and list it in registry.c.
#pragma once

#include "experiments/embeddings/feature_provider.h"
#include "nn/train/training_loop.h"

typedef struct Learner Learner;

// A learner with its options. See learner_config_init.
typedef struct {
    const Learner *learner;
    void *options; // the learner's own struct, which borrows from `json`
    Json *json;    // canonical, for files and hashing
} LearnerConfig;

// A learner applied to one data set. The caller initializes the first two members, which are
// borrowed, and calls trainer_clear after it has destroyed the models.
typedef struct [[gnu::designated_init]] {
    const LearnerConfig *config;
    DatasetContext *dataset_context; // nullptr for a pool without images
    void *workspace;                 // the learner's own: what all of its models share
} Trainer;

typedef struct {
    const int *row_indices;
    const int *labels;
    int example_count;
} LabeledExamples;

// The examples to extract features of.
typedef struct {
    Split split;
    // SPLIT_POOL: row indices, or nullptr for all rows. SPLIT_TEST: image ids.
    const int *indices;
    int example_count;
} ExampleSet;

typedef struct [[gnu::designated_init]] {
    Trainer *trainer;
    FeatureProvider *provider;
    LabeledExamples examples;    // by ascending row index; may be empty
    Hash key;                    // of all that determines the model
    const char *checkpoint_path; // nullptr without a store
    bool should_store_model;     // under `key`, if the learner can
} LearnerTrainingRequest;

typedef struct {
    const float *parameters; // class_count x feature_count weights, then a bias for each class
    int feature_count;
} LinearHead;

// Only the learner that returned a model knows its type.
typedef void LearnerModel;

typedef struct [[gnu::designated_init]] {
    Trainer *trainer;
    FeatureProvider *provider;
    LearnerModel *model;
    LabeledExamples examples;     // by ascending row index
    ModelDescription description; // has the kind and the classes; the learner adds its inputs
    const char *path;
} SaveRequest;

typedef struct [[gnu::designated_init]] {
    const ModelFiles *files;
    const ModelDescription *description;
    const char *embedding_model; // overrides the embedding's "model" option, unless nullptr
    const ImageSet *images;
    ImageIds image_ids; // one row of features for each
} LoadRequest;

typedef struct {
    double training_seconds;
    double inference_images_per_second;
    int learned_feature_count; // 0 unless the learner has_learned_features
    size_t memory_bytes;
} LearnerCost;

struct [[gnu::designated_init]] Learner {
    const char *name;
    const char *summary;
    const Option *options;
    size_t options_bytes; // of the struct that `options` binds to
    // INPUT_EMBEDDING or INPUT_MEMBERSHIPS for all that it reads from the provider, which then
    // enters its store keys. 0 only with has_learned_features.
    unsigned required_inputs;
    int version; // raise it whenever the same options can give another model

    bool has_learned_features; // it computes its features from the images, so it needs images
    bool is_expensive;         // its results are worth storing, and its training a checkpoint
    bool is_linear_probe;      // it serves a strategy that asks for a linear learner
    bool is_self_trained;      // its confidence rests on pseudo-labels
    bool tests_on_pool;        // it is evaluated on the unlabeled rows, not on the test set

    // `report` starts as {}; the caller times a learner that is not expensive.
    LearnerModel *(*train)(const LearnerTrainingRequest *request, TrainingReport *report,
                           Error *error);
    void (*destroy_model)(LearnerModel *model);
    LinearHead (*get_head)(const LearnerModel *model);
    // `features` lies in `allocations`, or is borrowed from `provider`.
    bool (*extract_features)(LearnerModel *model, FeatureProvider *provider, ExampleSet examples,
                             AllocationList *allocations, Matrix *features, Error *error);

    // All further members are optional.

    // Of the features, in dropout samples. The default is 0.
    double (*get_dropout_rate)(const LearnerConfig *config);
    void (*destroy_workspace)(void *workspace);
    // Extends `key` by the options and by the files that they name. The default hashes the JSON.
    bool (*extend_key)(Trainer *trainer, Hash *key, Error *error);

    // Adds the defaults that depend on the images of a file-backed data set to `options`.
    bool (*add_image_defaults)(Json *options, const ImageSet *images, Error *error);
    // The options whose table default add_image_defaults may override, ending with nullptr.
    const char *const *image_dependent_keys;

    // Writes the model, with its head as the tensors "fc". Without it, no model can be saved.
    bool (*save)(const SaveRequest *request, Error *error);
    // Loads a saved model's feature extractor and applies it to the requested images. `features`
    // lies in `allocations`.
    bool (*load_features)(const LoadRequest *request, AllocationList *allocations, Matrix *features,
                          Error *error);

    // Times this machine, for estimate_cost.
    bool (*measure_speed)(Trainer *trainer, Error *error);
    // Required if `is_expensive`. A dry run times any other learner by training it.
    LearnerCost (*estimate_cost)(const Trainer *trainer, int labeled_count);
};

double learner_config_get_dropout_rate(const LearnerConfig *config);

// Releases the workspace; the trainer stays usable.
void trainer_clear(Trainer *trainer);
// Extends `key` by all that the learner's options determine.
[[nodiscard]] bool trainer_extend_key(Trainer *trainer, Hash *key, Error *error);
// Takes about a second for a network. Call it once before trainer_estimate_cost.
[[nodiscard]] bool trainer_measure_speed(Trainer *trainer, Error *error);
LearnerCost trainer_estimate_cost(const Trainer *trainer, int labeled_count);

// A model trained on fewer than two classes predicts the same for every row.
bool labels_have_two_classes(const int *labels, int label_count);

// The rows `row_indices` of `matrix`, copied into `allocations`; with nullptr, `matrix` itself.
Matrix learner_select_rows(Matrix matrix, const int *row_indices, int row_count,
                           AllocationList *allocations);
