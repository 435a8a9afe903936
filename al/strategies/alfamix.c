// ALFA-Mix: a diverse batch of the rows whose predicted class changes when their features are
// interpolated with a class's mean. With the closed-form interpolation weights, a row moves along
// its loss gradient, by a distance in proportion to its distance from that mean. The decision
// regions of a linear head are convex, so only the farthest mean needs a test.
#include "al/strategies/options.h"
#include "al/strategies/perturbation.h"
#include "nn/kernels/rows.h"

typedef struct {
    double step_scale;
} AlfaMixOptions;

static const Option OPTIONS[] = {
    {.name = "epsilon",
     .type = OPTION_DOUBLE,
     .default_value = "0.2",
     .help = "the norm of the interpolation weights, times the square root of the feature count",
     .min = 1e-3,
     .max = 1000,
     .field = OPTION_FIELD(AlfaMixOptions, step_scale)},
    CANDIDATES_OPTION(nullptr),
    {},
};

typedef struct {
    const RowKernels *kernels;
    Matrix weights; // of the head
    Matrix anchors; // the mean features of each class that has labels
    float *squared_anchor_norms;
    double step_fraction; // of the distance to an anchor
} Interpolation;

static void compute_anchors(const SelectionRequest *request, Matrix features,
                            Interpolation *interpolation) {
    const Pool *pool = request->pool;
    int dimension = features.column_count;
    float *sums =
        ALLOCATION_LIST_NEW(request->allocations, float, (size_t)pool->class_count *dimension);
    AUTO_FREE int *label_counts = NEW(int, pool->class_count);
    for (int i = 0; i < pool->labeled_count; i++) {
        interpolation->kernels->add_values(matrix_get_row(features, pool->labeled_indices[i]),
                                           dimension, sums + (size_t)pool->labels[i] * dimension);
        label_counts[pool->labels[i]]++;
    }
    float *squared_norms = ALLOCATION_LIST_NEW(request->allocations, float, pool->class_count);
    int anchor_count = 0;
    for (int label = 0; label < pool->class_count; label++) {
        if (label_counts[label] == 0) {
            continue;
        }
        float *anchor = sums + (size_t)anchor_count * dimension;
        for (int j = 0; j < dimension; j++) {
            anchor[j] = sums[(size_t)label * dimension + j] / (float)label_counts[label];
        }
        squared_norms[anchor_count++] =
            interpolation->kernels->compute_dot_product(anchor, anchor, dimension);
    }
    interpolation->anchors =
        (Matrix){.data = sums, .row_count = anchor_count, .column_count = dimension};
    interpolation->squared_anchor_norms = squared_norms;
}

// A positive multiple of p - onehot(label), which does not underflow for a confident prediction.
static void write_scaled_residual(const float *logits, int class_count, int label,
                                  float *residual) {
    memcpy(residual, logits, class_count * sizeof(float));
    residual[label] = -INFINITY;
    residual[label] = -vector_exponentiate_shifted(residual, class_count, 1).sum_f32;
}

// Writes the direction of each row's gradient of the loss at its predicted label, with norm 1.
static void compute_gradient_directions(const Interpolation *interpolation,
                                        const CandidateBlock *block, float *directions) {
    Matrix residuals = block->logits;
    size_t class_count = residuals.column_count;
    AUTO_FREE float *values = NEW_ALIGNED(float, residuals.row_count *class_count);
    for (int i = 0; i < residuals.row_count; i++) {
        write_scaled_residual(matrix_get_row(block->logits, i), (int)class_count,
                              block->predicted_labels[i], values + i * class_count);
    }
    residuals.data = values;
    matrix_multiply(residuals, interpolation->weights, MULTIPLY_AB, directions);
    Matrix gradients = block->features;
    gradients.data = directions;
    matrix_normalize_rows(gradients, directions);
}

static void interpolate_features(const void *context, const CandidateBlock *block, int,
                                 float *perturbed_features) {
    const Interpolation *interpolation = context;
    compute_gradient_directions(interpolation, block, perturbed_features);
    int dimension = block->features.column_count;
    size_t anchor_count = interpolation->anchors.row_count;
    AUTO_FREE float *products = NEW_ALIGNED(float, block->features.row_count *anchor_count);
    matrix_multiply(block->features, interpolation->anchors, MULTIPLY_A_BT, products);
    for (int i = 0; i < block->features.row_count; i++) {
        const float *row = matrix_get_row(block->features, i);
        float squared_norm = interpolation->kernels->compute_dot_product(row, row, dimension);
        float max_squared_distance = 0;
        for (size_t anchor = 0; anchor < anchor_count; anchor++) {
            float squared_distance = squared_norm + interpolation->squared_anchor_norms[anchor] -
                                     2 * products[i * anchor_count + anchor];
            max_squared_distance = MAX(max_squared_distance, squared_distance);
        }
        float step = (float)interpolation->step_fraction * sqrtf(max_squared_distance);
        float *output = perturbed_features + (size_t)i * dimension;
#pragma omp simd
        for (int j = 0; j < dimension; j++) {
            output[j] = row[j] + step * output[j];
        }
    }
}

static bool select_alfamix(const SelectionRequest *request, Selection *selection, Error *error) {
    const AlfaMixOptions *options = request->config->options;
    PoolHead head;
    if (!pool_get_head(request->pool, &head, error)) {
        return false;
    }
    Interpolation interpolation = {
        .kernels = row_kernels_get_current(),
        .weights = head.weights,
        .step_fraction = options->step_scale / sqrt(head.features.column_count),
    };
    compute_anchors(request, head.features, &interpolation);
    const int *change_counts =
        count_prediction_changes(request, &head, interpolate_features, &interpolation, 1);
    select_unstable_rows(request, head.features, change_counts, 1, selection);
    return true;
}

const Strategy ALFAMIX_STRATEGY = {
    .name = "alfamix",
    .summary = "cluster centres of the points whose predicted class changes under feature mixing",
    .required_inputs = INPUT_FEATURES | INPUT_HEAD,
    .options = OPTIONS,
    .options_bytes = sizeof(AlfaMixOptions),
    .select = select_alfamix,
    .get_version = perturbation_get_version,
};
