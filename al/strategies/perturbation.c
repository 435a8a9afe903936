#include "al/strategies/perturbation.h"

#include "al/algorithms/kmeans.h"
#include "al/selection/primitives.h"
#include "core/base/context.h"
#include "core/base/exception.h"
#include "nn/kernels/rows.h"

constexpr int BLOCK_ROW_COUNT = 256;

static void predict_labels(const PoolHead *head, Matrix features, float *logits, int *labels) {
    size_t class_count = head->weights.row_count;
    for (int i = 0; i < features.row_count; i++) {
        memcpy(logits + i * class_count, head->biases, class_count * sizeof(float));
    }
    matrix_multiply(features, head->weights, MULTIPLY_A_BT | MULTIPLY_ACCUMULATE, logits);
    for (int i = 0; i < features.row_count; i++) {
        labels[i] = vector_argmax(logits + i * class_count, (int)class_count);
    }
}

typedef struct {
    const PoolHead *head;
    Perturbation perturb;
    const void *context;
    int pass_count;
} PerturbationTest;

[[gnu::noinline]] static void test_block(const PerturbationTest *test, const int *row_indices,
                                         int row_count, int *change_counts) {
    context_throw_if_canceled();
    int feature_count = test->head->features.column_count;
    int class_count = test->head->weights.row_count;
    AUTO_FREE float *features = matrix_gather_rows(test->head->features, row_indices, row_count);
    AUTO_FREE float *logits = NEW_ALIGNED(float, (size_t)row_count *class_count);
    int labels[BLOCK_ROW_COUNT];
    CandidateBlock block = {
        .row_indices = row_indices,
        .features = {.data = features, .row_count = row_count, .column_count = feature_count},
        .logits = {.data = logits, .row_count = row_count, .column_count = class_count},
        .predicted_labels = labels,
    };
    predict_labels(test->head, block.features, logits, labels);

    AUTO_FREE float *perturbed_values = NEW_ALIGNED(float, (size_t)row_count *feature_count);
    AUTO_FREE float *perturbed_logits = NEW_ALIGNED(float, (size_t)row_count *class_count);
    Matrix perturbed_features = block.features;
    perturbed_features.data = perturbed_values;
    for (int pass = 0; pass < test->pass_count; pass++) {
        int perturbed_labels[BLOCK_ROW_COUNT];
        test->perturb(test->context, &block, pass, perturbed_values);
        predict_labels(test->head, perturbed_features, perturbed_logits, perturbed_labels);
        for (int i = 0; i < row_count; i++) {
            change_counts[i] += perturbed_labels[i] != labels[i];
        }
    }
}

int *count_prediction_changes(const SelectionRequest *request, const PoolHead *head,
                              Perturbation perturb, const void *context, int pass_count) {
    const Pool *pool = request->pool;
    int *change_counts = ALLOCATION_LIST_NEW(request->allocations, int, pool->unlabeled_count);
    PerturbationTest test = {
        .head = head, .perturb = perturb, .context = context, .pass_count = pass_count};
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int first = 0; first < pool->unlabeled_count; first += BLOCK_ROW_COUNT) {
        int row_count = MIN(BLOCK_ROW_COUNT, pool->unlabeled_count - first);
        CATCH_EXCEPTION(&exception, test_block(&test, pool->unlabeled_indices + first, row_count,
                                               change_counts + first));
    }
    exception_rethrow(&exception);
    return change_counts;
}

// Writes the row nearest to the center of each cluster that is not empty, and returns their count.
static int select_cluster_centers(const SelectionRequest *request, Matrix features,
                                  const int *row_indices, int row_count, int *selected_indices) {
    AUTO_FREE float *values = matrix_gather_rows(features, row_indices, row_count);
    Matrix points = {.data = values, .row_count = row_count, .column_count = features.column_count};
    matrix_normalize_rows(points, values);
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        kmeans_fit(points, request->budget, 1, rng_derive_by_name(request->rng, "clusters"));

    const RowKernels *kernels = row_kernels_get_current();
    AUTO_FREE float *min_distances = NEW(float, request->budget);
    AUTO_FREE int *nearest_indices = NEW(int, request->budget);
    for (int cluster = 0; cluster < request->budget; cluster++) {
        min_distances[cluster] = INFINITY;
    }
    for (int i = 0; i < row_count; i++) {
        size_t cluster = clusters.assignments[i];
        float distance = kernels->compute_squared_distance(
            matrix_get_row(points, i), clusters.centers + cluster * points.column_count,
            points.column_count);
        if (distance < min_distances[cluster]) {
            min_distances[cluster] = distance;
            nearest_indices[cluster] = row_indices[i];
        }
    }
    int selected_count = 0;
    for (int cluster = 0; cluster < request->budget; cluster++) {
        if (isfinite(min_distances[cluster])) {
            selected_indices[selected_count++] = nearest_indices[cluster];
        }
    }
    return selected_count;
}

void select_unstable_rows(const SelectionRequest *request, Matrix features,
                          const int *change_counts, int min_change_count, Selection *selection) {
    Pool pool = *request->pool;
    AUTO_FREE int *unstable_indices = NEW(int, pool.unlabeled_count);
    int unstable_count = 0;
    for (int i = 0; i < pool.unlabeled_count; i++) {
        if (change_counts[i] >= min_change_count) {
            unstable_indices[unstable_count++] = pool.unlabeled_indices[i];
        }
    }
    diagnostics_set_number(&selection->diagnostics, "unstable", unstable_count);

    int selected_count = unstable_count;
    if (unstable_count > request->budget) {
        selected_count = select_cluster_centers(request, features, unstable_indices, unstable_count,
                                                selection->indices);
    } else {
        memcpy(selection->indices, unstable_indices, unstable_count * sizeof(int));
    }
    pool_remove_candidates(&pool, selection->indices, selected_count, request->allocations);
    select_uniformly(&pool, request->rng, request->budget - selected_count,
                     selection->indices + selected_count);
}

int perturbation_get_version(const StrategyConfig *) {
    return KMEANS_VERSION;
}
