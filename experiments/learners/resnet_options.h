// The options of the ResNet learner, with the defaults and the preprocessing that they imply.
#pragma once

#include "experiments/learners/learner.h"

typedef struct {
    StemKind stem;
    int image_size; // 0 for the images' own
    int epoch_count;
    int batch_size;
    double learning_rate;
    double momentum;
    double weight_decay;
    double dropout_rate;
    OptionalBool allow_horizontal_flip;
    const char *initial_weights; // a pretrained backbone, or nullptr
} ResNetOptions;

// These three are members of Learner.
extern const Option RESNET_OPTIONS[];
extern const char *const RESNET_IMAGE_DEPENDENT_KEYS[];
[[nodiscard]] bool resnet_options_add_image_defaults(Json *options, const ImageSet *images,
                                                     Error *error);

Preprocessing resnet_options_get_preprocessing(const ResNetOptions *options,
                                               const ImageSet *images);
