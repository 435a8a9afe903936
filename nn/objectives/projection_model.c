#include "nn/objectives/projection_model.h"

#include <math.h>

#include "nn/kernels/rows.h"
#include "nn/ops/relu.h"

static constexpr float QUICK_START_BRANCH_SCALE = 0.3F;

void projection_model_init(ProjectionModel *model, ResNetShape shape, ProjectionHeadSpec spec,
                           const PretrainingOptions *options) {
    model->temperature = (float)options->temperature;
    model->quick_start = options->quick_start;
    model->normalizes_hidden = spec.normalizes_hidden || options->quick_start;
    Backbone *backbone = &model->backbone;
    backbone_init(backbone, shape);
    model->hidden_layer =
        linear_add(&backbone->parameters, "head.0", backbone->feature_count, spec.hidden_count, 0);
    model->output_layer =
        linear_add(&backbone->parameters, "head.2", spec.hidden_count, spec.output_count, 0);

    AllocationList *allocations = &backbone->allocations;
    model->hidden_norm = batch_norm_1d_init(allocations, shape.batch_size, spec.hidden_count);
    model->output_norm = batch_norm_1d_init(allocations, shape.batch_size, spec.output_count);
    model->hidden = backbone_allocate_rows(backbone, spec.hidden_count);
    model->hidden_gradients = backbone_allocate_rows(backbone, spec.hidden_count);
    model->projections = backbone_allocate_rows(backbone, spec.output_count);
    model->unit_projections = backbone_allocate_rows(backbone, spec.output_count);
    model->unit_gradients = backbone_allocate_rows(backbone, spec.output_count);
    size_t max_parameter_count = MAX(linear_get_parameter_count(model->hidden_layer),
                                     linear_get_parameter_count(model->output_layer));
    model->parameter_gradient =
        ALLOCATION_LIST_NEW_ALIGNED(allocations, float, max_parameter_count);
}

void projection_model_initialize_parameters(void *model, Rng rng) {
    ProjectionModel *projection_model = model;
    pretraining_initialize_parameters(model, rng);
    if (projection_model->quick_start) {
        resnet_set_branch_scale(projection_model->backbone.resnet, QUICK_START_BRANCH_SCALE);
    }
}

Matrix projection_model_get_outputs(void *model) {
    const ProjectionModel *projection_model = model;
    return (Matrix){.data = projection_model->unit_projections,
                    .row_count = projection_model->backbone.shape.batch_size,
                    .column_count = projection_model->output_layer.output_count};
}

Matrix projection_model_forward_head(ProjectionModel *model) {
    const Backbone *backbone = &model->backbone;
    const float *values = backbone->parameters.values;
    int row_count = backbone->shape.batch_size;
    linear_forward(model->hidden_layer, values, backbone->features, row_count, model->hidden);
    if (model->normalizes_hidden) {
        batch_norm_1d_forward(model->hidden_norm, model->hidden, row_count);
    }
    relu_forward(model->hidden, (size_t)row_count * model->hidden_layer.output_count);
    linear_forward(model->output_layer, values, model->hidden, row_count, model->projections);
    if (model->quick_start) {
        batch_norm_1d_forward(model->output_norm, model->projections, row_count);
    }
    Matrix projections = {.data = model->projections,
                          .row_count = row_count,
                          .column_count = model->output_layer.output_count};
    matrix_normalize_rows(projections, model->unit_projections);
    return projection_model_get_outputs(model);
}

bool projection_model_forward_pairs(ProjectionModel *model, const TrainingBatch *batch,
                                    Error *error) {
    if (!pretraining_forward_pairs(&model->backbone, batch, batch->ids, error)) {
        return false;
    }
    projection_model_forward_head(model);
    return true;
}

void projection_model_compute_logits(const ProjectionModel *model, Matrix rows, Matrix columns,
                                     float *logits) {
    matrix_multiply(rows, columns, MULTIPLY_A_BT, logits);
    float temperature = model->temperature;
    size_t logit_count = (size_t)rows.row_count * columns.row_count;
#pragma omp simd
    for (size_t i = 0; i < logit_count; i++) {
        logits[i] /= temperature;
    }
}

// For u = z / |z|, dL/dz = (dL/du - (dL/du . u) u) / |z|.
static void backward_normalization(ProjectionModel *model) {
    constexpr float MIN_NORM = 1e-12F;
    const RowKernels *kernels = row_kernels_get_current();
    int dimension = model->output_layer.output_count;
    for (size_t row = 0; row < (size_t)model->backbone.shape.batch_size; row++) {
        float *projection = model->projections + row * dimension;
        const float *unit = model->unit_projections + row * dimension;
        const float *gradient = model->unit_gradients + row * dimension;
        float norm = fmaxf(kernels->compute_dot_product(projection, unit, dimension), MIN_NORM);
        float radial_gradient = kernels->compute_dot_product(gradient, unit, dimension);
        for (int j = 0; j < dimension; j++) {
            projection[j] = (gradient[j] - radial_gradient * unit[j]) / (norm * model->temperature);
        }
    }
}

void projection_model_backward(ProjectionModel *model, GradientCallback callback) {
    const Backbone *backbone = &model->backbone;
    int row_count = backbone->shape.batch_size;
    backward_normalization(model);
    if (model->quick_start) {
        batch_norm_1d_backward(model->output_norm, model->projections, row_count);
    }
    LinearBackwardArgs output_args = {
        .input = model->hidden,
        .output_gradient = model->projections,
        .row_count = row_count,
        .input_gradient = model->hidden_gradients,
        .parameter_gradient = model->parameter_gradient,
    };
    linear_backward(model->output_layer, backbone->parameters.values, &output_args, callback);

    relu_backward(model->hidden, model->hidden_gradients,
                  (size_t)row_count * model->hidden_layer.output_count);
    if (model->normalizes_hidden) {
        batch_norm_1d_backward(model->hidden_norm, model->hidden_gradients, row_count);
    }
    LinearBackwardArgs hidden_args = {
        .input = backbone->features,
        .output_gradient = model->hidden_gradients,
        .row_count = row_count,
        .input_gradient = backbone->feature_gradients,
        .parameter_gradient = model->parameter_gradient,
    };
    linear_backward(model->hidden_layer, backbone->parameters.values, &hidden_args, callback);
    resnet_backward(backbone->resnet, backbone->feature_gradients, callback);
}
