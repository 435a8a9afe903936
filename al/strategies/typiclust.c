// TypiClust: clusters the pool, cycles through the clusters in ascending order of their label
// counts, and selects the most typical candidate of each. Its inverse selects the least typical.
#include "al/algorithms/kmeans.h"
#include "al/algorithms/neighbors.h"
#include "al/selection/strategy.h"
#include "core/base/exception.h"
#include "core/base/sort.h"

// Smaller clusters are used only when the others have no candidates left.
static constexpr int MIN_CLUSTER_SIZE = 6;
static constexpr int MAX_SELECTIONS_PER_SEARCH = 64;

typedef struct {
    int max_cluster_count;
    int neighbor_count;
} TypiClustOptions;

static const Option OPTIONS[] = {
    {.name = "max_clusters",
     .type = OPTION_INT,
     .default_value = "500",
     .help = "the maximum number of clusters, which is otherwise labelled + budget",
     .min = 1,
     .max = 1e6,
     .field = OPTION_FIELD(TypiClustOptions, max_cluster_count)},
    {.name = "neighbours",
     .type = OPTION_INT,
     .default_value = "20",
     .help = "a typical point has a low mean squared distance to this many neighbours",
     .min = 1,
     .max = 1000,
     .field = OPTION_FIELD(TypiClustOptions, neighbor_count)},
    {},
};

typedef struct {
    int sign; // 1 selects the lowest mean distance, and -1 the highest
} TypiClustVariant;

typedef struct {
    int *candidate_indices;
    int candidate_count;
    int *output_positions; // the entries of the selection that this cluster fills
    int quota;             // the length of `output_positions`
} ClusterQuota;

typedef struct {
    Matrix embedding;
    int neighbor_count;
    int sign;
    int *selected_indices;
} TypicalitySearch;

// The mean squared distance to the first `k` of `neighbors` that are not selected.
static double compute_mean_distance(const Neighbor *neighbors, int k, const bool *is_selected) {
    double sum = 0;
    int summed_count = 0;
    for (const Neighbor *neighbor = neighbors; summed_count < k; neighbor++) {
        if (!is_selected[neighbor->column]) {
            sum += neighbor->squared_distance;
            summed_count++;
        }
    }
    return k > 0 ? sum / k : 0;
}

static void remove_selected_candidates(ClusterQuota *cluster, const bool *is_selected) {
    int remaining_count = 0;
    for (int i = 0; i < cluster->candidate_count; i++) {
        if (!is_selected[i]) {
            cluster->candidate_indices[remaining_count++] = cluster->candidate_indices[i];
        }
    }
    cluster->candidate_count = remaining_count;
}

// Makes `selection_count` selections from one neighbor search, whose lists are long enough to lose
// every row that is selected meanwhile.
static void select_from_cluster(const TypicalitySearch *search, ClusterQuota *cluster,
                                int selection_count) {
    int candidate_count = cluster->candidate_count;
    int list_length = MIN(search->neighbor_count, candidate_count / 2) + selection_count - 1;
    list_length = MIN(list_length, candidate_count - 1);
    RowSet candidates = {.matrix = search->embedding,
                         .row_indices = cluster->candidate_indices,
                         .row_count = candidate_count};
    AUTO_FREE Neighbor *neighbors =
        neighbors_find_nearest(candidates, candidates, list_length, true);
    AUTO_FREE bool *is_selected = NEW(bool, candidate_count);
    for (int step = 0; step < selection_count; step++) {
        int k = MIN(search->neighbor_count, (candidate_count - step) / 2);
        int best_position = -1;
        double min_score = 0;
        for (int i = 0; i < candidate_count; i++) {
            if (is_selected[i]) {
                continue;
            }
            const Neighbor *list = neighbors + (size_t)i * list_length;
            double score = search->sign * compute_mean_distance(list, k, is_selected);
            if (best_position < 0 || score < min_score) {
                best_position = i;
                min_score = score;
            }
        }
        is_selected[best_position] = true;
        search->selected_indices[cluster->output_positions[step]] =
            cluster->candidate_indices[best_position];
    }
    remove_selected_candidates(cluster, is_selected);
    cluster->output_positions += selection_count;
    cluster->quota -= selection_count;
}

static bool has_identical_candidates(Matrix embedding, const ClusterQuota *cluster) {
    for (int i = 1; i < cluster->candidate_count; i++) {
        if (memcmp(matrix_get_row(embedding, cluster->candidate_indices[i]),
                   matrix_get_row(embedding, cluster->candidate_indices[0]),
                   embedding.column_count * sizeof(float)) != 0) {
            return false;
        }
    }
    return true;
}

[[gnu::noinline]] static void fill_quota(const TypicalitySearch *search, ClusterQuota *cluster) {
    // Duplicates are equally typical. They may be most of a pool, so they skip the search.
    if (has_identical_candidates(search->embedding, cluster)) {
        for (int i = 0; i < cluster->quota; i++) {
            search->selected_indices[cluster->output_positions[i]] = cluster->candidate_indices[i];
        }
        return;
    }
    while (cluster->quota > 0) {
        select_from_cluster(search, cluster, MIN(cluster->quota, MAX_SELECTIONS_PER_SEARCH));
    }
}

// All quotas are 0. `request->allocations` owns the result.
static ClusterQuota *group_candidates(const SelectionRequest *request,
                                      const KMeansResult *clusters) {
    const Pool *pool = request->pool;
    AllocationList *allocations = request->allocations;
    ClusterQuota *quotas = ALLOCATION_LIST_NEW(allocations, ClusterQuota, clusters->cluster_count);
    int *candidate_indices = ALLOCATION_LIST_NEW(allocations, int, pool->row_count);
    int *output_positions = ALLOCATION_LIST_NEW(allocations, int, pool->row_count);
    int offset = 0;
    for (int c = 0; c < clusters->cluster_count; c++) {
        quotas[c] = (ClusterQuota){.candidate_indices = candidate_indices + offset,
                                   .output_positions = output_positions + offset};
        offset += clusters->cluster_sizes[c];
    }
    for (int i = 0; i < pool->unlabeled_count; i++) {
        int row_index = pool->unlabeled_indices[i];
        ClusterQuota *cluster = &quotas[clusters->assignments[row_index]];
        cluster->candidate_indices[cluster->candidate_count++] = row_index;
    }
    return quotas;
}

// By ascending label count, and then by descending size. The caller frees the result.
static int *sort_clusters(const Pool *pool, const KMeansResult *clusters) {
    AUTO_FREE double *priorities = NEW(double, clusters->cluster_count);
    for (int c = 0; c < clusters->cluster_count; c++) {
        priorities[c] = clusters->cluster_sizes[c];
    }
    for (int i = 0; i < pool->labeled_count; i++) {
        priorities[clusters->assignments[pool->labeled_indices[i]]] -= pool->row_count + 1;
    }
    return argsort_descending(priorities, clusters->cluster_count);
}

// Distributes the budget over the sorted clusters, round-robin.
static void assign_cluster_quotas(const SelectionRequest *request, const KMeansResult *clusters,
                                  ClusterQuota *quotas) {
    AUTO_FREE int *order = sort_clusters(request->pool, clusters);
    int min_size = MIN_CLUSTER_SIZE;
    int assigned_count = 0;
    while (assigned_count < request->budget) {
        int previous_count = assigned_count;
        for (int i = 0; i < clusters->cluster_count && assigned_count < request->budget; i++) {
            ClusterQuota *cluster = &quotas[order[i]];
            if (clusters->cluster_sizes[order[i]] >= min_size &&
                cluster->quota < cluster->candidate_count) {
                cluster->output_positions[cluster->quota++] = assigned_count;
                assigned_count++;
            }
        }
        if (assigned_count == previous_count) {
            min_size = 0;
        }
    }
}

static bool select_by_typicality(const SelectionRequest *request, Selection *selection,
                                 Error *error) {
    const Pool *pool = request->pool;
    const TypiClustOptions *options = request->config->options;
    const TypiClustVariant *variant = request->config->strategy->variant;
    TypicalitySearch search = {.neighbor_count = options->neighbor_count,
                               .sign = variant->sign,
                               .selected_indices = selection->indices};
    if (!pool_get_matrix(pool, INPUT_EMBEDDING, &search.embedding, error)) {
        return false;
    }
    int cluster_count = MIN(pool->labeled_count + request->budget, options->max_cluster_count);
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        kmeans_fit(search.embedding, cluster_count, 1, request->rng);
    ClusterQuota *quotas = group_candidates(request, &clusters);
    assign_cluster_quotas(request, &clusters, quotas);
    // With few clusters, it is faster to parallelize each neighbor search.
    bool is_parallel = MIN(cluster_count, request->budget) >= 4 * cpu_get_thread_count();
    Exception exception = {};
#pragma omp parallel for schedule(dynamic) if (is_parallel)
    for (int c = 0; c < cluster_count; c++) {
        CATCH_EXCEPTION(&exception, fill_quota(&search, &quotas[c]));
    }
    exception_rethrow(&exception);
    diagnostics_set_number(&selection->diagnostics, "clusters", cluster_count);
    diagnostics_set_number(&selection->diagnostics, "inertia", clusters.inertia);
    return true;
}

static int get_version(const StrategyConfig *) {
    return KMEANS_VERSION;
}

const Strategy TYPICLUST_STRATEGY = {
    .name = "typiclust",
    .summary = "the most typical points of the clusters with the fewest labels",
    .required_inputs = INPUT_EMBEDDING,
    .options = OPTIONS,
    .options_bytes = sizeof(TypiClustOptions),
    .variant = &(const TypiClustVariant){.sign = 1},
    .select = select_by_typicality,
    .get_version = get_version,
};

const Strategy INVERSE_TYPICLUST_STRATEGY = {
    .name = "inverse-typiclust",
    .summary = "the least typical points of those clusters",
    .required_inputs = INPUT_EMBEDDING,
    .options = OPTIONS,
    .options_bytes = sizeof(TypiClustOptions),
    .variant = &(const TypiClustVariant){.sign = -1},
    .select = select_by_typicality,
    .get_version = get_version,
};
