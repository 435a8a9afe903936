// ClusterGAN's networks and losses. clustergan_fit.c has the training loop.
#include "nn/objectives/clustergan.h"

#include <math.h>
#include <omp.h>

#include "nn/train/losses.h"

static constexpr int BATCH_SIZE = CLUSTERGAN_BATCH_SIZE;
static constexpr int NOISE_DIMENSION = CLUSTERGAN_NOISE_DIMENSION;
// One block of a hidden layer's weight gradient. With fewer units, a thread would be idle.
static constexpr int HIDDEN_UNITS_PER_THREAD = 64;
static constexpr float NOISE_STDDEV = 0.1F;
static constexpr float GRADIENT_PENALTY_WEIGHT = 10;
static constexpr float RECOVERY_LOSS_WEIGHT = 10;

// The critic's input has three batches, which start at these rows.
static constexpr int REAL_OFFSET = 0;
static constexpr int FAKE_OFFSET = BATCH_SIZE;
static constexpr int INTERPOLATED_OFFSET = 2 * BATCH_SIZE;
static constexpr int CRITIC_ROW_COUNT = 3 * BATCH_SIZE;

static MlpShape get_mlp_shape(int input_count, int hidden_count, int output_count,
                              int max_row_count) {
    return (MlpShape){
        .input_count = input_count,
        .hidden_count = hidden_count,
        .output_count = output_count,
        .max_row_count = max_row_count,
    };
}

void clustergan_init(ClusterGan *gan, int dimension, int cluster_count, int hidden_count, Rng rng) {
    *gan = (ClusterGan){.dimension = dimension, .cluster_count = cluster_count};
    int latent_dimension = NOISE_DIMENSION + cluster_count;
    mlp_init(&gan->generator, get_mlp_shape(latent_dimension, hidden_count, dimension, BATCH_SIZE),
             rng_derive_by_name(rng, "generator"));
    mlp_init(&gan->critic, get_mlp_shape(dimension, hidden_count, 1, CRITIC_ROW_COUNT),
             rng_derive_by_name(rng, "critic"));
    mlp_init(&gan->encoder, get_mlp_shape(dimension, hidden_count, latent_dimension, BATCH_SIZE),
             rng_derive_by_name(rng, "encoder"));
}

void clustergan_deinit(ClusterGan *gan) {
    mlp_deinit(&gan->generator);
    mlp_deinit(&gan->critic);
    mlp_deinit(&gan->encoder);
}

double clustergan_count_macs(int dimension, int cluster_count, int hidden_count) {
    // One row's forward pass. The encoder costs as much as the generator.
    double generator_macs =
        hidden_count * (hidden_count + dimension + NOISE_DIMENSION + (double)cluster_count);
    double critic_macs = hidden_count * (hidden_count + dimension + 1.0);
    // Three passes over three rows, and one tangent pass.
    double critic_step_macs = generator_macs + 10 * critic_macs;
    // Three passes of the generator and of the encoder, and two of the critic.
    double generator_step_macs = 6 * generator_macs + 2 * critic_macs;
    return BATCH_SIZE * (CLUSTERGAN_CRITIC_STEP_COUNT * critic_step_macs + generator_step_macs);
}

static int sample_cluster(const double *fractions, int cluster_count, Rng *rng) {
    double remainder = rng_next_uniform(rng);
    for (int cluster = 0; cluster < cluster_count - 1; cluster++) {
        remainder -= fractions[cluster];
        if (remainder < 0) {
            return cluster;
        }
    }
    return cluster_count - 1;
}

void clustergan_sample_latents(ClusterGan *gan, const double *cluster_fractions, Rng *rng) {
    for (int row = 0; row < BATCH_SIZE; row++) {
        float *latent = mlp_get_activation(&gan->generator, 0, row);
        rng_fill_normal(rng, latent, NOISE_DIMENSION, NOISE_STDDEV);
        int cluster = sample_cluster(cluster_fractions, gan->cluster_count, rng);
        gan->sampled_clusters[row] = cluster;
        for (int j = 0; j < gan->cluster_count; j++) {
            latent[NOISE_DIMENSION + j] = (float)(j == cluster);
        }
    }
}

static int get_team_size(const ClusterGan *gan) {
    int thread_count = cpu_get_thread_count();
    int block_count = CEIL_DIV(gan->critic.layers[0].output_count, HIDDEN_UNITS_PER_THREAD);
    return MIN(thread_count, block_count);
}

static Range get_thread_rows(void) {
    return range_get_partition(BATCH_SIZE, omp_get_thread_num(), omp_get_num_threads());
}

static Range shift_range(Range rows, int offset) {
    return (Range){.first = rows.first + offset, .end = rows.end + offset};
}

static double compute_mean_loss(const double losses[BATCH_SIZE]) {
    double sum = 0;
    for (int row = 0; row < BATCH_SIZE; row++) {
        sum += losses[row];
    }
    return sum / BATCH_SIZE;
}

static float *get_output(const Mlp *mlp, int row) {
    return mlp_get_activation(mlp, MLP_OUTPUT_LEVEL, row);
}

static float *get_output_delta(const Mlp *mlp, int row) {
    return mlp_get_delta(mlp, MLP_OUTPUT_LEVEL, row);
}

// Returns weight * (|g| - 1)^2 for the row's input gradient g. Replaces the row's input by the mean
// penalty's derivative with respect to g, which is the direction for mlp_forward_tangent.
static double compute_gradient_penalty(Mlp *critic, int row, int dimension) {
    const float *input_gradient = mlp_get_delta(critic, 0, row);
    double squared_norm = 1e-24; // avoids a division by 0
    for (int j = 0; j < dimension; j++) {
        squared_norm += (double)input_gradient[j] * input_gradient[j];
    }
    double norm = sqrt(squared_norm);
    float scale = (float)(2 * GRADIENT_PENALTY_WEIGHT * (norm - 1) / (norm * BATCH_SIZE));
    float *direction = mlp_get_activation(critic, 0, row);
    for (int j = 0; j < dimension; j++) {
        direction[j] = scale * input_gradient[j];
    }
    return GRADIENT_PENALTY_WEIGHT * (norm - 1) * (norm - 1);
}

static void set_critic_row(ClusterGan *gan, int row, const float *real,
                           float interpolation_weight) {
    Mlp *critic = &gan->critic;
    const float *fake = get_output(&gan->generator, row);
    float *real_input = mlp_get_activation(critic, 0, REAL_OFFSET + row);
    float *fake_input = mlp_get_activation(critic, 0, FAKE_OFFSET + row);
    float *interpolated_input = mlp_get_activation(critic, 0, INTERPOLATED_OFFSET + row);
    for (int j = 0; j < gan->dimension; j++) {
        real_input[j] = real[j];
        fake_input[j] = fake[j];
        interpolated_input[j] = fake[j] + interpolation_weight * (real[j] - fake[j]);
    }
    *get_output_delta(critic, REAL_OFFSET + row) = -1.F / BATCH_SIZE;
    *get_output_delta(critic, FAKE_OFFSET + row) = 1.F / BATCH_SIZE;
    *get_output_delta(critic, INTERPOLATED_OFFSET + row) = 1;
}

// A row's loss is critic(fake) - critic(real) + the gradient penalty.
static void compute_critic_losses(ClusterGan *gan, Range rows, const float *real_rows,
                                  const float *interpolation_weights, double *losses) {
    Mlp *critic = &gan->critic;
    mlp_forward(&gan->generator, rows);
    for (int row = rows.first; row < rows.end; row++) {
        set_critic_row(gan, row, real_rows + (size_t)row * gan->dimension,
                       interpolation_weights[row]);
    }
    for (int offset = 0; offset < CRITIC_ROW_COUNT; offset += BATCH_SIZE) {
        mlp_forward(critic, shift_range(rows, offset));
    }
    mlp_backward(critic, shift_range(rows, REAL_OFFSET), 1);
    mlp_backward(critic, shift_range(rows, FAKE_OFFSET), 1);
    mlp_backward(critic, shift_range(rows, INTERPOLATED_OFFSET), 0);
    for (int row = rows.first; row < rows.end; row++) {
        double penalty =
            compute_gradient_penalty(critic, INTERPOLATED_OFFSET + row, gan->dimension);
        losses[row] = penalty + *get_output(critic, FAKE_OFFSET + row) -
                      *get_output(critic, REAL_OFFSET + row);
    }
    mlp_forward_tangent(critic, shift_range(rows, INTERPOLATED_OFFSET));
}

double clustergan_run_critic_step(ClusterGan *gan, const float *real_rows,
                                  const float *interpolation_weights, GradientCallback callback) {
    double losses[BATCH_SIZE];
#pragma omp parallel num_threads(get_team_size(gan))
    {
        compute_critic_losses(gan, get_thread_rows(), real_rows, interpolation_weights, losses);
#pragma omp barrier
        // The penalty's gradient with respect to the biases is 0.
        mlp_compute_weight_gradients(&gan->critic, CRITIC_ROW_COUNT, INTERPOLATED_OFFSET, callback);
    }
    return compute_mean_loss(losses);
}

// The encoder's error in recovering the row's latent: the mean squared error of the noise, plus the
// cross-entropy of the cluster. Sets the encoder's output delta.
static double compute_recovery_loss(ClusterGan *gan, int row) {
    int latent_dimension = NOISE_DIMENSION + gan->cluster_count;
    const float *latent = mlp_get_activation(&gan->generator, 0, row);
    float *delta = get_output_delta(&gan->encoder, row);
    memcpy(delta, get_output(&gan->encoder, row), latent_dimension * sizeof(float));
    double loss = compute_cross_entropy(delta + NOISE_DIMENSION, &gan->sampled_clusters[row], 1,
                                        gan->cluster_count);
    for (int j = 0; j < NOISE_DIMENSION; j++) {
        float difference = delta[j] - latent[j];
        loss += difference * difference / NOISE_DIMENSION;
        delta[j] = 2 * difference / NOISE_DIMENSION;
    }
    for (int j = 0; j < latent_dimension; j++) {
        delta[j] *= RECOVERY_LOSS_WEIGHT / BATCH_SIZE;
    }
    return RECOVERY_LOSS_WEIGHT * loss;
}

static void forward_generated_rows(const ClusterGan *gan, Range rows, Mlp *consumer) {
    // The generator's output and the consumer's input have the same stride.
    size_t value_count = (rows.end - rows.first) * consumer->strides[0];
    memcpy(mlp_get_activation(consumer, 0, rows.first), get_output(&gan->generator, rows.first),
           value_count * sizeof(float));
    mlp_forward(consumer, rows);
}

// Sets the generator's output delta from the critic's, the encoder's and the center loss's
// gradients, and adds the center loss to `loss`.
static void set_generator_delta(ClusterGan *gan, int row, double *loss) {
    float weight = gan->center_loss_weight;
    const float *fake = get_output(&gan->generator, row);
    const float *critic_gradient = mlp_get_delta(&gan->critic, 0, row);
    const float *encoder_gradient = mlp_get_delta(&gan->encoder, 0, row);
    size_t center_offset = (size_t)gan->sampled_clusters[row] * gan->dimension;
    float *delta = get_output_delta(&gan->generator, row);
    for (int j = 0; j < gan->dimension; j++) {
        float difference = weight > 0 ? fake[j] - gan->centers[center_offset + j] : 0;
        *loss += weight * difference * difference;
        delta[j] = critic_gradient[j] + encoder_gradient[j] + 2 * weight * difference / BATCH_SIZE;
    }
}

// A row's loss is the recovery loss - critic(fake) + the center loss.
static void compute_generator_losses(ClusterGan *gan, Range rows, double *losses) {
    mlp_forward(&gan->generator, rows);
    forward_generated_rows(gan, rows, &gan->critic);
    forward_generated_rows(gan, rows, &gan->encoder);
    for (int row = rows.first; row < rows.end; row++) {
        *get_output_delta(&gan->critic, row) = -1.F / BATCH_SIZE;
        losses[row] = compute_recovery_loss(gan, row) - *get_output(&gan->critic, row);
    }
    mlp_backward(&gan->critic, rows, 0);
    mlp_backward(&gan->encoder, rows, 0);
    for (int row = rows.first; row < rows.end; row++) {
        set_generator_delta(gan, row, &losses[row]);
    }
    mlp_backward(&gan->generator, rows, 1);
}

double clustergan_run_generator_step(ClusterGan *gan, GradientCallback generator_callback,
                                     GradientCallback encoder_callback) {
    double losses[BATCH_SIZE];
#pragma omp parallel num_threads(get_team_size(gan))
    {
        compute_generator_losses(gan, get_thread_rows(), losses);
#pragma omp barrier
        mlp_compute_weight_gradients(&gan->encoder, BATCH_SIZE, BATCH_SIZE, encoder_callback);
        mlp_compute_weight_gradients(&gan->generator, BATCH_SIZE, BATCH_SIZE, generator_callback);
    }
    return compute_mean_loss(losses);
}
