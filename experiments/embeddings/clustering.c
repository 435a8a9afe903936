#include "experiments/embeddings/clustering.h"

#include <math.h>

#include "al/algorithms/spectral.h"
#include "al/algorithms/spectral_partition.h"
#include "al/algorithms/version.h"
#include "core/base/context.h"
#include "core/base/progress.h"
#include "nn/objectives/clustergan.h"

// Raise it whenever the same options can give other memberships.
constexpr int CLUSTERING_VERSION = 1;
// ClusterGAN's default learning rate is inversely proportional to its width, from this point.
constexpr int BASE_HIDDEN_COUNT = 64;
constexpr double BASE_LEARNING_RATE = 0.01;

const Option CLUSTERING_OPTIONS[] = {
    {.name = "neighbours",
     .type = OPTION_INT,
     .default_value = "10",
     .help = "of each point in the graph",
     .min = 1,
     .max = 1000,
     .field = OPTION_FIELD(ClusteringConfig, neighbor_count)},
    {.name = "memberships",
     .type = OPTION_CHOICE,
     .default_value = "\"clustergan\"",
     .help = "from ClusterGAN as in the paper, or from fuzzy k-means",
     .choices = "clustergan|fuzzy",
     .field = OPTION_FIELD(ClusteringConfig, membership_method)},
    {.name = "steps",
     .type = OPTION_INT,
     .default_value = "6000",
     .help = "of ClusterGAN's generator",
     .min = 0,
     .max = 1e8,
     .field = OPTION_FIELD(ClusteringConfig, step_count)},
    {.name = "restarts",
     .type = OPTION_INT,
     .default_value = "3",
     .help = "of ClusterGAN; the one with the highest modularity is used",
     .min = 1,
     .max = 1000,
     .field = OPTION_FIELD(ClusteringConfig, restart_count)},
    {.name = "prior",
     .type = OPTION_CHOICE,
     .default_value = "\"estimated\"",
     .help = "ClusterGAN's cluster fractions; estimated takes them, and the initial centres, from "
             "k-means",
     .choices = "uniform|estimated",
     .field = OPTION_FIELD(ClusteringConfig, prior)},
    {.name = "width",
     .type = OPTION_INT,
     .help = "of ClusterGAN's hidden layers (default: 64 for each 32 classes, at most 256)",
     .min = 1,
     .max = 4096,
     .field = OPTION_FIELD(ClusteringConfig, hidden_count)},
    {.name = "learning_rate",
     .type = OPTION_DOUBLE,
     .help = "of ClusterGAN's Adam (default: 0.64 / width)",
     .min = 1e-8,
     .max = 1,
     .field = OPTION_FIELD(ClusteringConfig, learning_rate)},
    {.name = "normalise",
     .type = OPTION_BOOL,
     .default_value = "false",
     .help = "scale each row of the eigenvectors to length 1",
     .field = OPTION_FIELD(ClusteringConfig, normalizes_rows)},
    {.name = "extra_eigenvectors",
     .type = OPTION_INT,
     .default_value = "1",
     .help = "also try up to this many more than one for each class; the count with the highest "
             "modularity is used",
     .min = 0,
     .max = 100,
     .field = OPTION_FIELD(ClusteringConfig, extra_eigenvector_count)},
    {},
};

bool clustering_config_init(ClusteringConfig *config, const Json *user_options, Error *error) {
    *config = (ClusteringConfig){};
    config->json =
        options_resolve(OPTION_TABLES(CLUSTERING_OPTIONS), user_options, "\"clustering\"", error);
    if (!config->json) {
        return false;
    }
    options_bind(CLUSTERING_OPTIONS, config->json, config);
    return true;
}

void clustering_config_deinit(ClusteringConfig *config) {
    json_destroy(config->json);
    *config = (ClusteringConfig){};
}

Hash clustering_config_extend_key(const ClusteringConfig *config, Hash key) {
    return hash_algorithm_version(hash_json(key, config->json),
                                  CLUSTERING_VERSION + KMEANS_VERSION);
}

// The points have about one coordinate for each cluster, so few clusters need only a narrow
// network, which converges in far fewer operations than the published one.
static ClusterGanConfig create_gan_config(const ClusteringConfig *config, int cluster_count) {
    int default_count =
        MIN(ROUND_UP(2 * cluster_count, BASE_HIDDEN_COUNT), CLUSTERGAN_HIDDEN_COUNT);
    int hidden_count = config->hidden_count > 0 ? config->hidden_count : default_count;
    double default_rate = BASE_LEARNING_RATE * BASE_HIDDEN_COUNT / hidden_count;
    return (ClusterGanConfig){
        .hidden_count = hidden_count,
        .learning_rate = config->learning_rate > 0 ? config->learning_rate : default_rate,
        .step_count = config->step_count,
    };
}

double clustering_count_macs(const ClusteringConfig *config, int cluster_count) {
    if (config->membership_method != MEMBERSHIP_METHOD_CLUSTERGAN) {
        return 0;
    }
    int hidden_count = create_gan_config(config, cluster_count).hidden_count;
    return clustergan_count_macs(cluster_count, cluster_count, hidden_count) * config->step_count *
           config->restart_count;
}

static double compute_membership_modularity(const SparseGraph *graph, const float *memberships,
                                            int cluster_count) {
    AUTO_FREE int *assignments = NEW(int, graph->node_count);
    for (int i = 0; i < graph->node_count; i++) {
        assignments[i] = vector_argmax(memberships + (size_t)i * cluster_count, cluster_count);
    }
    return graph_compute_modularity(graph, assignments, cluster_count);
}

// Keeps the restart whose clusters have the highest modularity in `graph`. `estimate` is the
// k-means clustering of `points`.
static bool run_clustergan(const ClusteringConfig *config, const SparseGraph *graph, Matrix points,
                           const KMeansResult *estimate, Rng rng, float *memberships,
                           Error *error) {
    int cluster_count = estimate->cluster_count;
    bool is_estimated = config->prior == CLUSTER_PRIOR_ESTIMATED;
    AUTO_FREE double *fractions = NEW(double, cluster_count);
    for (int cluster = 0; cluster < cluster_count; cluster++) {
        fractions[cluster] = is_estimated
                                 ? (double)estimate->cluster_sizes[cluster] / points.row_count
                                 : 1.0 / cluster_count;
    }
    ClusterPrior prior = {.fractions = fractions,
                          .centers = is_estimated ? estimate->centers : nullptr};
    ClusterGanConfig gan_config = create_gan_config(config, cluster_count);

    size_t value_count = (size_t)points.row_count * cluster_count;
    AUTO_FREE float *candidate = NEW(float, value_count);
    double max_modularity = -INFINITY;
    for (int restart = 0; restart < config->restart_count; restart++) {
        if (!context_check_not_canceled(error) ||
            !clustergan_fit(points, cluster_count, prior, gan_config,
                            rng_derive_by_index(rng, restart), candidate, error)) {
            return false;
        }
        double modularity = compute_membership_modularity(graph, candidate, cluster_count);
        log_info("  ClusterGAN run %d of %d: modularity %.4f", restart + 1, config->restart_count,
                 modularity);
        if (modularity > max_modularity) {
            max_modularity = modularity;
            memcpy(memberships, candidate, value_count * sizeof(float));
        }
    }
    return true;
}

bool clustering_compute_memberships(const ClusteringConfig *config, Matrix embedding,
                                    int cluster_count, uint64_t seed, float *memberships,
                                    Error *error) {
    log_info("  clustering %d points", embedding.row_count);
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    SparseGraph graph = spectral_build_graph(embedding, config->neighbor_count, &allocations);
    SpectralPartitionConfig partition_config = {
        .cluster_count = cluster_count,
        .extra_eigenvector_count = config->extra_eigenvector_count,
        .normalizes_rows = config->normalizes_rows,
    };
    Rng rng = rng_derive_by_name(rng_create(seed), "clustering");
    [[gnu::cleanup(spectral_partition_deinit)]] SpectralPartition partition = {};
    if (!spectral_partition_init(&partition, &graph, partition_config,
                                 rng_derive_by_name(rng, "partition"), error)) {
        return false;
    }
    log_info("  k-means on %d eigenvectors: modularity %.4f", partition.dimension,
             partition.modularity);
    Matrix points = {.data = partition.coordinates,
                     .row_count = embedding.row_count,
                     .column_count = partition.dimension};
    if (config->membership_method == MEMBERSHIP_METHOD_FUZZY_KMEANS) {
        fuzzy_kmeans_fit(points, &partition.clusters, memberships);
        return true;
    }
    return run_clustergan(config, &graph, points, &partition.clusters, rng, memberships, error);
}
