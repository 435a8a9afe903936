#include "experiments/learners/resnet_initial_weights.h"

#include <math.h>

// The learner normalizes images by its own statistics, so a config file that names others is
// refused.
static bool check_normalization(const ModelFiles *files, const Preprocessing *actual,
                                Error *error) {
    constexpr float TOLERANCE = 1e-3F;
    if (!files->config && !files->preprocessor) {
        return true;
    }
    StemKind stem;
    Preprocessing expected;
    if (!model_read_backbone_input(files, 0, &stem, &expected, error)) {
        return false;
    }
    for (int channel = 0; channel < expected.channel_count; channel++) {
        if (fabsf(expected.mean[channel] - actual->mean[channel]) > TOLERANCE ||
            fabsf(expected.stddev[channel] - actual->stddev[channel]) > TOLERANCE) {
            return error_set_invalid_input(
                error, "its \"mean\" and \"std\" are not ImageNet's, which is all "
                       "that learner.weights supports");
        }
    }
    return true;
}

bool resnet_load_initial_weights(const ResNetOptions *options, const DatasetContext *context,
                                 Backbone *backbone, Error *error) {
    const char *model = options->initial_weights;
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open(model, &files, error)) {
        return false;
    }
    if (!backbone_load_weights(backbone, &files.tensors, error)) {
        return error_add_context(error, "%s does not fit %s with the stem \"%s\"", model,
                                 backbone->shape.spec->name, stem_get_name(backbone->shape.stem));
    }
    Preprocessing preprocessing = resnet_options_get_preprocessing(options, context->images);
    Subset split = context->split;
    ImageIds held_out_images = {.ids = split.test_ids, .count = split.test_count};
    if (!check_normalization(&files, &preprocessing, error) ||
        !model_provenance_check_held_out(&files, context->images, held_out_images, error)) {
        return error_add_context(error, "%s", model);
    }
    return true;
}
