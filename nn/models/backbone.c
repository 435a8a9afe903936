#include "nn/models/backbone.h"

#include "core/base/context.h"
#include "core/base/progress.h"
#include "nn/math/matrix.h"

float *backbone_allocate_rows(Backbone *backbone, size_t column_count) {
    size_t value_count = backbone->shape.batch_size * column_count;
    return ALLOCATION_LIST_NEW_ALIGNED(&backbone->allocations, float, value_count);
}

void backbone_init(Backbone *backbone, ResNetShape shape) {
    *backbone = (Backbone){.shape = shape, .feature_count = resnet_get_feature_count(shape.spec)};
    backbone->resnet = resnet_create(&backbone->parameters, shape);
    backbone->tensor_count = backbone->parameters.tensor_count;
    size_t image_value_count = (size_t)shape.image_size * shape.image_size * shape.channel_count;
    backbone->images = backbone_allocate_rows(backbone, image_value_count);
    backbone->features = backbone_allocate_rows(backbone, backbone->feature_count);
    backbone->feature_gradients = backbone_allocate_rows(backbone, backbone->feature_count);
}

void backbone_deinit(Backbone *backbone) {
    resnet_destroy(backbone->resnet);
    parameters_deinit(&backbone->parameters);
    allocation_list_deinit(&backbone->allocations);
    *backbone = (Backbone){};
}

bool backbone_load_weights(Backbone *backbone, const Safetensors *tensors, Error *error) {
    if (!resnet_check_tensors(backbone->shape.spec, tensors, error)) {
        return false;
    }
    return parameters_load(&backbone->parameters, backbone->tensor_count, tensors, error);
}

static bool infer_batches(Backbone *backbone, ImageSource source, const int *ids, int image_count,
                          float *features, Error *error) {
    Progress progress = progress_start("scoring", "images", 0, image_count);
    int done_count = 0;
    while (done_count < image_count) {
        int batch_size = MIN(backbone->shape.batch_size, image_count - done_count);
        if (!context_check_not_canceled(error)) {
            return false;
        }
        if (!source.fill(source.context, ids + done_count, batch_size, nullptr, backbone->images,
                         error)) {
            return false;
        }
        resnet_infer(backbone->resnet, backbone->images, batch_size,
                     features + (size_t)done_count * backbone->feature_count);
        done_count += batch_size;
        progress_update(&progress, done_count);
    }
    return true;
}

bool backbone_extract_features(Backbone *backbone, ImageSource source, const int *ids,
                               int image_count, float *features, Error *error) {
    if (image_count > backbone->shape.batch_size) {
        resnet_pack_filters(backbone->resnet);
    }
    bool is_complete = infer_batches(backbone, source, ids, image_count, features, error);
    if (!backbone->is_frozen) {
        resnet_release_packed_filters(backbone->resnet);
    }
    progress_finish();
    if (!is_complete) {
        return false;
    }
    Matrix rows = {
        .data = features, .row_count = image_count, .column_count = backbone->feature_count};
    if (matrix_find_nonfinite_row(rows) >= 0) {
        return error_set_system(
            error,
            "the network's outputs are not finite: its training diverged; lower the learning rate");
    }
    return true;
}
