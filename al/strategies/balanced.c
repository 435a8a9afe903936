// A class-balanced cold start that tolerates merged and split clusters. SCBS assigns one cluster to
// each class, and never recovers from a wrong one. This strategy has several small clusters for
// each class, and estimates from the labels so far which class each of them yields.
#include <math.h>

#include "al/algorithms/cluster_index.h"
#include "al/algorithms/kmeans.h"
#include "al/algorithms/neighbors.h"
#include "al/algorithms/spectral.h"
#include "al/selection/strategy.h"
#include "al/strategies/options.h"

static constexpr int KMEANS_RESTART_COUNT = 4;
// The weight of a cluster's prior, in labels.
static constexpr double PRIOR_LABEL_COUNT = 0.5;
// The weight of the uniform distribution within that prior.
static constexpr double UNIFORM_PRIOR_WEIGHT = 0.05;
// If no cluster yields a class with this probability, labeled rows vote for their neighbors.
static constexpr double MIN_CLUSTER_PROBABILITY = 0.75;
static constexpr int VOTED_NEIGHBOR_COUNT = 30;
// Between two points within the unit ball.
static constexpr double MAX_SQUARED_DISTANCE = 4;

typedef struct {
    int neighbor_count;
    int eigenvectors_per_class;
    int clusters_per_class;
} BalancedOptions;

static const Option OPTIONS[] = {
    {.name = "neighbours",
     .type = OPTION_INT,
     .default_value = "10",
     .help = "of each point in the graph",
     .min = 1,
     .max = 1000,
     .field = OPTION_FIELD(BalancedOptions, neighbor_count)},
    {.name = "eigenvectors_per_class",
     .type = OPTION_INT,
     .default_value = "2",
     .help = "in the spectral embedding",
     .min = 1,
     .max = 100,
     .field = OPTION_FIELD(BalancedOptions, eigenvectors_per_class)},
    {.name = "clusters_per_class",
     .type = OPTION_INT,
     .default_value = "4",
     .help = "of k-means in that embedding",
     .min = 1,
     .max = 100,
     .field = OPTION_FIELD(BalancedOptions, clusters_per_class)},
    EXACT_OPTION,
    {},
};

// Within a batch, a selected row counts as having the label that it was selected for.
typedef struct {
    const ClusterIndex *clusters;
    int class_count;
    double *joint_counts;   // cluster_count x class_count
    double *cluster_counts; // the labels in each cluster
    double *class_counts;
    int *candidate_counts; // in each cluster
} ClusterLabelCounts;

typedef struct {
    const Pool *pool;
    Matrix embedding;
    Neighbor *labeled_neighbors; // for each labeled row; computed on first use
    bool *is_candidate;
    ClusterLabelCounts counts;
} BalancedSearch;

// The clusters depend on no label, so all rounds on a pool share them.
static const ClusterIndex *get_or_compute_clusters(const Pool *pool, const StrategyConfig *config,
                                                   Matrix embedding, Error *error) {
    const BalancedOptions *options = config->options;
    bool is_approximate = strategy_config_is_approximate(config, pool->row_count);
    Hash key = hash_bytes(hash_string((Hash){}, "balanced clusters"), options, sizeof *options);
    key = hash_number(key, is_approximate);
    const ClusterIndex *cached_index = pool_cache_find(pool->cache, key);
    if (cached_index) {
        return cached_index;
    }
    int dimension = MIN(options->eigenvectors_per_class * pool->class_count, pool->row_count);
    AUTO_FREE double *eigenvalues = NEW(double, dimension);
    AUTO_FREE float *eigenvectors = NEW(float, (size_t)dimension * pool->row_count);
    typeof(&spectral_embed) embed = is_approximate ? spectral_embed_approximate : spectral_embed;
    if (!embed(embedding, options->neighbor_count, dimension, eigenvalues, eigenvectors, error)) {
        return nullptr;
    }
    Matrix points = {.data = eigenvectors, .row_count = pool->row_count, .column_count = dimension};
    matrix_normalize_rows(points, eigenvectors);
    int cluster_count = MIN(options->clusters_per_class * pool->class_count, pool->row_count);
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters = kmeans_fit(
        points, cluster_count, KMEANS_RESTART_COUNT, rng_derive_by_name(pool->rng, "balanced"));
    const ClusterIndex *index = build_cluster_index(points, &clusters, &pool->cache->allocations);
    pool_cache_put(pool->cache, key, index);
    return index;
}

static void add_label(ClusterLabelCounts *counts, int cluster, int label) {
    counts->joint_counts[(size_t)cluster * counts->class_count + label]++;
    counts->cluster_counts[cluster]++;
    counts->class_counts[label]++;
}

static ClusterLabelCounts count_cluster_labels(const Pool *pool, const ClusterIndex *clusters,
                                               AllocationList *allocations) {
    size_t cluster_count = clusters->cluster_count;
    size_t joint_count = cluster_count * pool->class_count;
    ClusterLabelCounts counts = {
        .clusters = clusters,
        .class_count = pool->class_count,
        .joint_counts = ALLOCATION_LIST_NEW(allocations, double, joint_count),
        .cluster_counts = ALLOCATION_LIST_NEW(allocations, double, cluster_count),
        .class_counts = ALLOCATION_LIST_NEW(allocations, double, pool->class_count),
        .candidate_counts = ALLOCATION_LIST_NEW(allocations, int, cluster_count),
    };
    for (int i = 0; i < pool->labeled_count; i++) {
        add_label(&counts, clusters->assignments[pool->labeled_indices[i]], pool->labels[i]);
    }
    for (int i = 0; i < pool->unlabeled_count; i++) {
        counts.candidate_counts[clusters->assignments[pool->unlabeled_indices[i]]]++;
    }
    return counts;
}

// The probability that `cluster` yields `label`. The prior is a mixture of the uniform distribution
// and the label distributions of the other clusters, weighted by exp(-2 d^2).
static double estimate_label_probability(const ClusterLabelCounts *counts, int cluster, int label) {
    const ClusterIndex *clusters = counts->clusters;
    const double *distances = cluster_index_get_distances(clusters, cluster);
    size_t class_count = counts->class_count;
    double prior = UNIFORM_PRIOR_WEIGHT / counts->class_count;
    double weight_sum = UNIFORM_PRIOR_WEIGHT;
    for (int other = 0; other < clusters->cluster_count; other++) {
        if (other != cluster && counts->cluster_counts[other] > 0) {
            double weight = exp(-2 * distances[other]);
            prior += weight * counts->joint_counts[other * class_count + label] /
                     counts->cluster_counts[other];
            weight_sum += weight;
        }
    }
    double label_count = counts->joint_counts[cluster * class_count + label];
    return (label_count + PRIOR_LABEL_COUNT * prior / weight_sum) /
           (counts->cluster_counts[cluster] + PRIOR_LABEL_COUNT);
}

// Among the clusters with candidates and no label, maximizes sqrt(size) times the squared distance
// to the nearest labeled cluster. Returns -1 if there is none.
static int find_farthest_unlabeled_cluster(const ClusterLabelCounts *counts) {
    const ClusterIndex *clusters = counts->clusters;
    int best_cluster = -1;
    double max_score = -1;
    for (int cluster = 0; cluster < clusters->cluster_count; cluster++) {
        if (counts->cluster_counts[cluster] > 0 || counts->candidate_counts[cluster] == 0) {
            continue;
        }
        const double *distances = cluster_index_get_distances(clusters, cluster);
        double min_distance = MAX_SQUARED_DISTANCE;
        for (int other = 0; other < clusters->cluster_count; other++) {
            if (counts->cluster_counts[other] > 0) {
                min_distance = fmin(min_distance, distances[other]);
            }
        }
        double score = min_distance * sqrt(clusters->cluster_sizes[cluster]);
        if (score > max_score) {
            best_cluster = cluster;
            max_score = score;
        }
    }
    return best_cluster;
}

static int find_most_probable_cluster(const ClusterLabelCounts *counts, int label) {
    int best_cluster = 0;
    double max_probability = -1;
    for (int cluster = 0; cluster < counts->clusters->cluster_count; cluster++) {
        if (counts->candidate_counts[cluster] == 0) {
            continue;
        }
        double probability = estimate_label_probability(counts, cluster, label);
        if (probability > max_probability) {
            best_cluster = cluster;
            max_probability = probability;
        }
    }
    return best_cluster;
}

// Each labeled row votes for its neighbor of rank r with weight 6 / (r + 3). Adds to each row's
// `total_votes`, and to its `label_votes` if the voter has `label`.
static void add_neighbor_votes(BalancedSearch *search, int label, double *label_votes,
                               double *total_votes) {
    const Pool *pool = search->pool;
    int k = MIN(VOTED_NEIGHBOR_COUNT, pool->row_count);
    if (!search->labeled_neighbors) {
        RowSet labeled_rows = {.matrix = search->embedding,
                               .row_indices = pool->labeled_indices,
                               .row_count = pool->labeled_count};
        search->labeled_neighbors =
            neighbors_find_nearest(row_set_from_matrix(search->embedding), labeled_rows, k, false);
    }
    for (int i = 0; i < pool->labeled_count; i++) {
        const Neighbor *neighbors = search->labeled_neighbors + (size_t)i * k;
        for (int rank = 0; rank < k; rank++) {
            double weight = 6.0 / (rank + 3);
            total_votes[neighbors[rank].column] += weight;
            if (pool->labels[i] == label) {
                label_votes[neighbors[rank].column] += weight;
            }
        }
    }
}

// The candidate with the highest fraction of votes for `label`. Its cluster has one vote.
static int find_most_probable_row(BalancedSearch *search, int label) {
    const ClusterIndex *clusters = search->counts.clusters;
    int row_count = search->pool->row_count;
    AUTO_FREE double *cluster_probabilities = NEW(double, clusters->cluster_count);
    for (int c = 0; c < clusters->cluster_count; c++) {
        cluster_probabilities[c] = estimate_label_probability(&search->counts, c, label);
    }
    AUTO_FREE double *label_votes = NEW(double, row_count);
    AUTO_FREE double *total_votes = NEW(double, row_count);
    add_neighbor_votes(search, label, label_votes, total_votes);

    int best_index = -1;
    double max_probability = -1;
    for (int i = 0; i < row_count; i++) {
        int row_index = clusters->rows_by_centrality[i];
        double cluster_vote = cluster_probabilities[clusters->assignments[row_index]];
        double probability = (label_votes[row_index] + cluster_vote) / (total_votes[row_index] + 1);
        if (search->is_candidate[row_index] && probability > max_probability) {
            best_index = row_index;
            max_probability = probability;
        }
    }
    return best_index;
}

static int find_rarest_class(const ClusterLabelCounts *counts) {
    int rarest_class = 0;
    for (int label = 1; label < counts->class_count; label++) {
        if (counts->class_counts[label] < counts->class_counts[rarest_class]) {
            rarest_class = label;
        }
    }
    return rarest_class;
}

static int select_next_row(BalancedSearch *search) {
    ClusterLabelCounts *counts = &search->counts;
    int label = find_rarest_class(counts);
    if (counts->class_counts[label] == 0) {
        int cluster = find_farthest_unlabeled_cluster(counts);
        if (cluster >= 0) {
            add_label(counts, cluster, label);
            return cluster_index_find_central_row(counts->clusters, cluster, search->is_candidate);
        }
    }
    counts->class_counts[label]++;
    int cluster = find_most_probable_cluster(counts, label);
    if (search->pool->labeled_count == 0 ||
        estimate_label_probability(counts, cluster, label) >= MIN_CLUSTER_PROBABILITY) {
        return cluster_index_find_central_row(counts->clusters, cluster, search->is_candidate);
    }
    return find_most_probable_row(search, label);
}

static bool select_balanced(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    Matrix embedding;
    if (!pool_get_matrix(pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    const ClusterIndex *clusters = get_or_compute_clusters(pool, request->config, embedding, error);
    if (!clusters) {
        return false;
    }
    BalancedSearch search = {.pool = pool,
                             .embedding = embedding,
                             .is_candidate = pool_create_candidate_mask(pool, request->allocations),
                             .counts = count_cluster_labels(pool, clusters, request->allocations)};
    for (int i = 0; i < request->budget; i++) {
        int row_index = select_next_row(&search);
        selection->indices[i] = row_index;
        search.is_candidate[row_index] = false;
        search.counts.candidate_counts[clusters->assignments[row_index]]--;
    }
    free(search.labeled_neighbors);
    return true;
}

static int get_version(const StrategyConfig *) {
    return KMEANS_VERSION;
}

const Strategy BALANCED_STRATEGY = {
    .name = "balanced",
    .summary = "balances the classes from zero labels, through many small spectral clusters",
    .required_inputs = INPUT_EMBEDDING | INPUT_CLASS_COUNT,
    .approximates_large_pools = true,
    .options = OPTIONS,
    .options_bytes = sizeof(BalancedOptions),
    .select = select_balanced,
    .get_version = get_version,
};
