// Saves a trained model, and classifies images with a saved one.
#pragma once

#include "experiments/learners/learner_state.h"

// Fails for a learner or an embedding that applies to no other images, and for a class name that is
// not UTF-8.
[[nodiscard]] bool saved_model_check_supported(const Trainer *trainer,
                                               const char *const *class_names, int class_count,
                                               Error *error);
// `class_names` has an entry for each class of the provider.
[[nodiscard]] bool saved_model_write(LearnerState *state, const char *const *class_names,
                                     const char *path, Error *error);
// The number of labels that the model was trained on; 0 if there is none, or it does not say.
int saved_model_read_label_count(const char *path);

typedef struct {
    const char **class_names;
    int class_count;
    float *probabilities; // a row of class_count for each requested image
    AllocationList allocations;
} ClassPredictions;

// `embedding_model` overrides the location of the model's embedder, unless it is nullptr.
// Sets the bit depth of `images` to the model's.
[[nodiscard]] bool saved_model_predict(const char *path, const char *embedding_model,
                                       ImageSet *images, ImageIds image_ids,
                                       ClassPredictions *predictions, Error *error);
// Accepts {}.
void class_predictions_deinit(ClassPredictions *predictions);
