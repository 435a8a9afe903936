// What a model that alba saved is. It is stored as JSON in the metadata entry
// MODEL_DESCRIPTION_ENTRY; the comments give the keys, in their stored order after "format".
#pragma once

#include "core/options/options.h"
#include "experiments/models/model_input.h"
#include "nn/models/resnet_spec.h"

// A writer fills the fields with borrowed pointers, and needs no model_description_deinit.
typedef struct [[gnu::designated_init]] {
    const char *kind; // "model": the name of the learner or of the pretraining method

    // A classifier has classes. These four are stored only if `class_count` is positive.
    const char *const *class_names; // "classes"
    int class_count;
    int labeled_count;     // "labeled"
    OptionalInt bit_depth; // "bit_depth" of the training images; old files do not have it

    bool has_backbone;
    StemKind stem; // "stem", if `has_backbone`

    // "embedding": the options of the embedding under a head without a backbone, else nullptr.
    const Json *embedding_options;
    Preprocessing preprocessing; // "preprocessing", with a backbone or an embedding
    Hash embedder_identity;      // "embedder", with `embedding_options`
    const char *embedder_commit; // "embedder_commit" of a hub model, or nullptr; only written

    const Json *pretraining_settings; // "training", or nullptr

    // The storage of a description that was read.
    Json *owned_json;
    const char **owned_class_names;
} ModelDescription;

Json *model_description_to_json(const ModelDescription *description);
// Copies `json`. An invalid list of "classes" gives a `class_count` of 0.
[[nodiscard]] bool model_description_from_json(const Json *json, ModelDescription *description,
                                               Error *error);
// Fails for a model that alba did not save.
[[nodiscard]] bool model_description_read(const ModelFiles *files, ModelDescription *description,
                                          Error *error);
// Sets `stem` and `preprocessing` of a description that was read. This is a separate step, so that
// a model with unknown values there is still recognized, for example before it is overwritten.
[[nodiscard]] bool model_description_parse_backbone(ModelDescription *description, Error *error);
void model_description_deinit(ModelDescription *description);
