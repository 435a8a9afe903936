#include "experiments/learners/label_noise.h"

#include "al/algorithms/class_counts.h"
#include "core/base/context.h"
#include "core/base/sort.h"
#include "nn/models/linear.h"
#include "nn/objectives/probe.h"

constexpr int FOLD_COUNT = 5;
// The probe's c, for rows of unit variance. It is far below the linear learner's, so that the probe
// cannot fit the wrong labels.
constexpr double INVERSE_PENALTY = 1;

static double compute_total_variance(Matrix rows) {
    AUTO_FREE float *means = matrix_compute_column_means(rows);
    double squared_sum = 0;
    for (int index = 0; index < rows.row_count; index++) {
        const float *row = matrix_get_row(rows, index);
        for (int column = 0; column < rows.column_count; column++) {
            double deviation = row[column] - means[column];
            squared_sum += deviation * deviation;
        }
    }
    return squared_sum / rows.row_count;
}

// Deals each class to consecutive folds, so that a class of two is in every training set. The
// caller frees the result.
static int *assign_folds(LabeledExamples examples, Rng rng) {
    AUTO_FREE double *keys = NEW(double, examples.example_count);
    for (int index = 0; index < examples.example_count; index++) {
        keys[index] = examples.labels[index] + rng_next_uniform(&rng) / 2;
    }
    AUTO_FREE int *order = argsort_descending(keys, examples.example_count);
    int *folds = NEW(int, examples.example_count);
    for (int rank = 0; rank < examples.example_count; rank++) {
        folds[order[rank]] = rank % FOLD_COUNT;
    }
    return folds;
}

typedef struct [[gnu::designated_init]] {
    Matrix rows; // one for each example
    const int *labels;
    const int *folds;
    int class_count;
    double inverse_penalty;
} CrossValidation;

// Writes the rows of `logits` that belong to `fold`.
static void predict_fold(const CrossValidation *problem, int fold, float *logits) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Matrix rows = problem->rows;
    int *training_indices = ALLOCATION_LIST_NEW(&allocations, int, rows.row_count);
    int *training_labels = ALLOCATION_LIST_NEW(&allocations, int, rows.row_count);
    int training_count = 0;
    for (int index = 0; index < rows.row_count; index++) {
        if (problem->folds[index] != fold) {
            training_indices[training_count] = index;
            training_labels[training_count] = problem->labels[index];
            training_count++;
        }
    }
    Linear layer = {.input_count = rows.column_count, .output_count = problem->class_count};
    float *head = ALLOCATION_LIST_NEW(&allocations, float, linear_get_parameter_count(layer));
    probe_fit(learner_select_rows(rows, training_indices, training_count, &allocations),
              training_labels, problem->class_count, problem->inverse_penalty, head);
    size_t class_count = problem->class_count;
    float *all_logits = ALLOCATION_LIST_NEW(&allocations, float, rows.row_count *class_count);
    linear_forward(layer, head, rows.data, rows.row_count, all_logits);
    for (int index = 0; index < rows.row_count; index++) {
        if (problem->folds[index] == fold) {
            memcpy(logits + index * class_count, all_logits + index * class_count,
                   class_count * sizeof(float));
        }
    }
}

// The probability of the best other class, given that either it or `label` is right.
static double compute_score(const float *logits, int class_count, int label) {
    float max_other_logit = -INFINITY;
    for (int other = 0; other < class_count; other++) {
        if (other != label) {
            max_other_logit = fmaxf(max_other_logit, logits[other]);
        }
    }
    return 1 / (1 + exp((double)logits[label] - max_other_logit));
}

LabelScores label_noise_score_labels(Matrix embedding, LabeledExamples examples, int class_count,
                                     Rng rng, AllocationList *allocations) {
    int example_count = examples.example_count;
    Matrix rows = learner_select_rows(embedding, examples.row_indices, example_count, allocations);
    AUTO_FREE int *folds = assign_folds(examples, rng_derive_by_name(rng, "audit folds"));
    CrossValidation problem = {
        .rows = rows,
        .labels = examples.labels,
        .folds = folds,
        .class_count = class_count,
        .inverse_penalty = INVERSE_PENALTY / fmax(compute_total_variance(rows), 1e-6),
    };
    float *logits = ALLOCATION_LIST_NEW(allocations, float, (size_t)example_count *class_count);
    for (int fold = 0; fold < MIN(FOLD_COUNT, example_count); fold++) {
        context_throw_if_canceled();
        predict_fold(&problem, fold, logits);
    }
    LabelScores result = {
        .probabilities = {.data = logits, .row_count = example_count, .column_count = class_count},
        .scores = ALLOCATION_LIST_NEW(allocations, double, example_count),
    };
    AUTO_FREE int *label_counts =
        count_labels_by_class(examples.labels, example_count, class_count);
    for (int index = 0; index < example_count; index++) {
        float *row = logits + (size_t)index * class_count;
        int label = examples.labels[index];
        bool is_unverifiable = label_counts[label] == 1;
        for (int other = 0; other < class_count; other++) {
            // The strong penalty favors frequent classes. Dividing by the square root of their
            // counts keeps the labels of rare ones from filling the ranking.
            row[other] -= logf((float)MAX(label_counts[other], 1)) / 2;
            if (is_unverifiable) {
                row[other] = other == label ? 0 : -INFINITY;
            }
        }
        result.scores[index] = compute_score(row, class_count, label);
        result.unverifiable_count += is_unverifiable;
    }
    matrix_apply_softmax(logits, example_count, class_count, 1);
    return result;
}
