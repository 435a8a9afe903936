// ClusterGAN (Mukherjee et al., 2019) for vectors: a WGAN-GP whose latent is noise followed by a
// one-hot cluster index, and an encoder that recovers the latent from the generator's output. The
// encoder's softmax gives the cluster memberships.
//
// It alternates between two losses on vectors, so it has its own loop and is not an Objective.
#pragma once

#include "nn/models/mlp.h"

// The settings of Mukherjee et al.
constexpr int CLUSTERGAN_HIDDEN_COUNT = 256;
constexpr double CLUSTERGAN_LEARNING_RATE = 1e-4;
constexpr int CLUSTERGAN_BATCH_SIZE = 64;
constexpr int CLUSTERGAN_NOISE_DIMENSION = 5;
// Before each generator step.
constexpr int CLUSTERGAN_CRITIC_STEP_COUNT = 5;
// The real rows that training samples for each generator step.
constexpr int CLUSTERGAN_REAL_ROW_COUNT = CLUSTERGAN_CRITIC_STEP_COUNT * CLUSTERGAN_BATCH_SIZE;

typedef struct {
    // Each cluster's expected fraction of the points.
    const double *fractions;
    // Optional, cluster_count x dimension. Unequal fractions need centers: without them a one-hot
    // index converges to an arbitrary cluster, whose size may not match its fraction.
    const float *centers;
} ClusterPrior;

typedef struct [[gnu::designated_init]] {
    int hidden_count; // the units of each hidden layer
    double learning_rate;
    int step_count; // of the generator
} ClusterGanConfig;

// Writes the logarithms of the memberships, points.row_count x cluster_count. Fails if the loss is
// not finite.
[[nodiscard]] bool clustergan_fit(Matrix points, int cluster_count, ClusterPrior prior,
                                  ClusterGanConfig config, Rng rng, float *log_memberships,
                                  Error *error);

// The multiply-accumulates of one generator step and the critic steps before it.
double clustergan_count_macs(int dimension, int cluster_count, int hidden_count);

// The networks and their single steps, on which clustergan_fit is built.
typedef struct {
    int dimension;
    int cluster_count;
    Mlp generator;
    Mlp critic;
    Mlp encoder;
    // The one-hot index of each current latent.
    int sampled_clusters[CLUSTERGAN_BATCH_SIZE];
    // Borrowed, cluster_count x dimension; read only if `center_loss_weight` is positive.
    const float *centers;
    // The weight, in the generator's loss, of its output's squared distance to the cluster's
    // center.
    float center_loss_weight;
} ClusterGan;

void clustergan_init(ClusterGan *gan, int dimension, int cluster_count, int hidden_count, Rng rng);
void clustergan_deinit(ClusterGan *gan);

// Samples a batch of latents into the generator's input.
void clustergan_sample_latents(ClusterGan *gan, const double *cluster_fractions, Rng *rng);

// Each step uses the current latents, passes its gradients to the callbacks, and returns its loss.
// `real_rows` is one batch. The gradient penalty of row i is evaluated at
// fake + interpolation_weights[i] * (real - fake).
double clustergan_run_critic_step(ClusterGan *gan, const float *real_rows,
                                  const float *interpolation_weights, GradientCallback callback);
double clustergan_run_generator_step(ClusterGan *gan, GradientCallback generator_callback,
                                     GradientCallback encoder_callback);
