// What a saved model was trained on, so that it is never evaluated on its own training images. It
// is stored as JSON in the metadata entry MODEL_PROVENANCE_ENTRY.
#pragma once

#include "data/datasets/image_set.h"
#include "data/remote/model_files.h"

// Starts as {}.
typedef struct [[gnu::designated_init]] {
    bool is_pretrained;
    Hash pretraining_key; // "key", if `is_pretrained`
    double loss;          // "loss" of the last epoch, if `is_pretrained`
    char *image_sketch;   // "image_sketch": owned; a sample of content hashes, or nullptr
} ModelProvenance;

// Has an `image_sketch` of `training_images` if `images` is file-backed.
ModelProvenance model_provenance_from_images(const ImageSet *images, ImageIds training_images);
// {} for a model without the entry.
ModelProvenance model_provenance_read(const ModelFiles *files);
void model_provenance_deinit(ModelProvenance *provenance);

// nullptr if there is nothing to store.
Json *model_provenance_to_json(const ModelProvenance *provenance);

// Fails if the model's `image_sketch` contains one of `held_out_images`.
[[nodiscard]] bool model_provenance_check_held_out(const ModelFiles *files, const ImageSet *images,
                                                   ImageIds held_out_images, Error *error);
