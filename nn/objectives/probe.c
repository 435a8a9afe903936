#include "nn/objectives/probe.h"

#include "core/base/memory.h"
#include "nn/math/lbfgs.h"
#include "nn/models/linear.h"
#include "nn/train/losses.h"

static constexpr float ABSENT_CLASS_BIAS = -1e4F;
static constexpr int ABSENT_CLASS = -1;
// For the gradient of the mean loss. A weaker penalty flattens the minimum, so the tolerance
// shrinks in proportion to c above MAX_C_AT_FULL_TOLERANCE.
static constexpr double GRADIENT_TOLERANCE = 2e-6;
static constexpr double MAX_C_AT_FULL_TOLERANCE = 100;

// The regression over the classes that have examples.
typedef struct {
    Linear layer;
    const float *features;
    const int *labels;
    int row_count;
    double weight_decay;
    const float *prior;     // the parameters at which the penalty is 0
    size_t penalized_count; // the first parameters
    float *logits;
} ProbeProblem;

static double compute_loss(void *context, const float *parameters, float *gradient) {
    const ProbeProblem *problem = context;
    Linear layer = problem->layer;
    linear_forward(layer, parameters, problem->features, problem->row_count, problem->logits);
    double loss = compute_cross_entropy(problem->logits, problem->labels, problem->row_count,
                                        layer.output_count);
    linear_compute_parameter_gradient(layer, problem->features, problem->logits, problem->row_count,
                                      gradient);

    float weight_decay = (float)problem->weight_decay;
    double squared_norm = 0;
#pragma omp simd reduction(+ : squared_norm)
    for (size_t i = 0; i < problem->penalized_count; i++) {
        float difference = parameters[i] - problem->prior[i];
        squared_norm += (double)difference * difference;
        gradient[i] += weight_decay * difference;
    }
    return loss + problem->weight_decay * squared_norm / 2;
}

static float *create_centered_rows(Matrix features, const float *means) {
    size_t dimension = features.column_count;
    float *rows = memory_allocate_aligned(features.row_count * dimension * sizeof(float));
    for (int i = 0; i < features.row_count; i++) {
        for (size_t j = 0; j < dimension; j++) {
            rows[i * dimension + j] = features.data[i * dimension + j] - means[j];
        }
    }
    return rows;
}

// Numbers the classes that occur in `labels` consecutively in `compact_indices`, marks the others
// ABSENT_CLASS, and returns how many occur.
static int index_present_classes(const int *labels, int row_count, int class_count,
                                 int *compact_indices) {
    AUTO_FREE bool *is_present = NEW(bool, class_count);
    for (int i = 0; i < row_count; i++) {
        is_present[labels[i]] = true;
    }
    int present_count = 0;
    for (int label = 0; label < class_count; label++) {
        compact_indices[label] = is_present[label] ? present_count : ABSENT_CLASS;
        present_count += is_present[label];
    }
    return present_count;
}

// weight . (x - means) + bias = weight . x + (bias - weight . means)
static float compute_uncentered_bias(const float *weight, float centered_bias, const float *means,
                                     size_t dimension) {
    double bias = centered_bias;
    for (size_t j = 0; j < dimension; j++) {
        bias -= (double)means[j] * weight[j];
    }
    return (float)bias;
}

// Writes the present classes of `prior`, with the biases for centered features.
static void compact_prior(const float *prior, int class_count, const int *compact_indices,
                          const float *means, Linear layer, float *parameters) {
    size_t dimension = layer.input_count;
    for (int label = 0; label < class_count; label++) {
        int compact_index = compact_indices[label];
        if (compact_index == ABSENT_CLASS) {
            continue;
        }
        const float *weight = prior + label * dimension;
        memcpy(parameters + compact_index * dimension, weight, dimension * sizeof(float));
        parameters[linear_get_bias_offset(layer) + compact_index] =
            prior[class_count * dimension + label] -
            compute_uncentered_bias(weight, 0, means, dimension);
    }
}

void probe_fit(Matrix features, const int *labels, int class_count, double c, float *head) {
    probe_fit_with_prior(features, labels, class_count, c, nullptr, head);
}

void probe_fit_with_prior(Matrix features, const int *labels, int class_count, double c,
                          const float *prior, float *head) {
    size_t dimension = features.column_count;
    int row_count = features.row_count;
    memset(head, 0, class_count * (dimension + 1) * sizeof(float));
    if (row_count == 0) {
        return;
    }
    AUTO_FREE int *compact_indices = NEW(int, class_count);
    int present_count = index_present_classes(labels, row_count, class_count, compact_indices);
    AUTO_FREE int *compact_labels = NEW(int, row_count);
    for (int i = 0; i < row_count; i++) {
        compact_labels[i] = compact_indices[labels[i]];
    }

    // Centering changes only the optimal bias, and improves the problem's conditioning.
    AUTO_FREE float *means = matrix_compute_column_means(features);
    AUTO_FREE float *centered_rows = create_centered_rows(features, means);
    AUTO_FREE float *logits = NEW(float, (size_t)row_count *present_count);
    ProbeProblem problem = {
        .layer = {.input_count = features.column_count, .output_count = present_count},
        .features = centered_rows,
        .labels = compact_labels,
        .row_count = row_count,
        .weight_decay = 1 / (c * row_count),
        .logits = logits,
    };
    size_t parameter_count = linear_get_parameter_count(problem.layer);
    AUTO_FREE float *solution = NEW(float, parameter_count);
    AUTO_FREE float *prior_parameters = NEW(float, parameter_count);
    if (prior) {
        compact_prior(prior, class_count, compact_indices, means, problem.layer, prior_parameters);
        memcpy(solution, prior_parameters, parameter_count * sizeof(float));
    }
    problem.prior = prior_parameters;
    problem.penalized_count = prior ? parameter_count : linear_get_bias_offset(problem.layer);
    double tolerance = GRADIENT_TOLERANCE * MIN(1, MAX_C_AT_FULL_TOLERANCE / c);
    lbfgs_minimize(compute_loss, &problem, solution, (int)parameter_count, tolerance);

    const float *centered_biases = solution + linear_get_bias_offset(problem.layer);
    float *biases = head + class_count * dimension;
    for (int label = 0; label < class_count; label++) {
        int compact_index = compact_indices[label];
        if (compact_index == ABSENT_CLASS) {
            biases[label] = ABSENT_CLASS_BIAS;
            continue;
        }
        const float *weight = solution + compact_index * dimension;
        memcpy(head + label * dimension, weight, dimension * sizeof(float));
        biases[label] =
            compute_uncentered_bias(weight, centered_biases[compact_index], means, dimension);
    }
}
