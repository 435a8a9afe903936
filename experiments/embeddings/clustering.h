// The SCBS paper's clustering: a spectral embedding, then memberships from ClusterGAN or fuzzy
// k-means.
#pragma once

#include "core/options/options.h"
#include "nn/math/matrix.h"

typedef enum : int {
    MEMBERSHIP_METHOD_CLUSTERGAN,
    MEMBERSHIP_METHOD_FUZZY_KMEANS,
} MembershipMethod;

typedef enum : int {
    CLUSTER_PRIOR_UNIFORM,
    CLUSTER_PRIOR_ESTIMATED,
} ClusterPriorKind;

typedef struct {
    int neighbor_count;
    MembershipMethod membership_method;
    int step_count;
    int restart_count;
    ClusterPriorKind prior;
    int hidden_count;     // 0 if unset
    double learning_rate; // 0 if unset
    bool normalizes_rows;
    int extra_eigenvector_count;
    Json *json; // canonical, for files and hashing
} ClusteringConfig;

extern const Option CLUSTERING_OPTIONS[];

// `user_options` may be nullptr.
[[nodiscard]] bool clustering_config_init(ClusteringConfig *config, const Json *user_options,
                                          Error *error);
// Accepts {}.
void clustering_config_deinit(ClusteringConfig *config);
// Extends `key` by the options, and by the version of the clustering algorithms.
Hash clustering_config_extend_key(const ClusteringConfig *config, Hash key);

// The multiply-accumulates of ClusterGAN's training; 0 for fuzzy k-means.
double clustering_count_macs(const ClusteringConfig *config, int cluster_count);

// Writes the logarithms of the memberships, row_count x cluster_count. `cluster_count` is at most
// the row count.
[[nodiscard]] bool clustering_compute_memberships(const ClusteringConfig *config, Matrix embedding,
                                                  int cluster_count, uint64_t seed,
                                                  float *memberships, Error *error);
