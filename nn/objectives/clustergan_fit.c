// ClusterGAN's training loop, and the memberships that its encoder gives.
#include <math.h>

#include "core/base/context.h"
#include "core/base/progress.h"
#include "nn/objectives/clustergan.h"
#include "nn/train/adam.h"

static constexpr AdamConfig ADAM_CONFIG = {.beta1 = 0.5, .beta2 = 0.9};
static constexpr float INITIAL_CENTER_LOSS_WEIGHT = 10;

typedef struct {
    Matrix points;
    ClusterPrior prior;
    ClusterGanConfig config;
    Rng rng;
    ClusterGan gan;
    Optimizer *critic_optimizer;
    Optimizer *generator_optimizer;
    Optimizer *encoder_optimizer;
    float *real_rows;
} GanTrainer;

static void gan_trainer_init(GanTrainer *trainer, Matrix points, int cluster_count,
                             ClusterPrior prior, ClusterGanConfig config, Rng rng) {
    *trainer = (GanTrainer){.points = points, .prior = prior, .config = config, .rng = rng};
    ClusterGan *gan = &trainer->gan;
    clustergan_init(gan, points.column_count, cluster_count, config.hidden_count, rng);
    gan->centers = prior.centers;
    trainer->critic_optimizer = adam_create_optimizer(&gan->critic.parameters, ADAM_CONFIG);
    trainer->generator_optimizer = adam_create_optimizer(&gan->generator.parameters, ADAM_CONFIG);
    trainer->encoder_optimizer = adam_create_optimizer(&gan->encoder.parameters, ADAM_CONFIG);
    trainer->real_rows = NEW(float, (size_t)CLUSTERGAN_BATCH_SIZE *points.column_count);
}

static void gan_trainer_deinit(GanTrainer *trainer) {
    free(trainer->real_rows);
    optimizer_destroy(trainer->critic_optimizer);
    optimizer_destroy(trainer->generator_optimizer);
    optimizer_destroy(trainer->encoder_optimizer);
    clustergan_deinit(&trainer->gan);
}

static void update_critic(GanTrainer *trainer) {
    Matrix points = trainer->points;
    float interpolation_weights[CLUSTERGAN_BATCH_SIZE];
    for (size_t i = 0; i < CLUSTERGAN_BATCH_SIZE; i++) {
        const float *point = matrix_get_row(points, rng_next_int(&trainer->rng, points.row_count));
        memcpy(trainer->real_rows + i * points.column_count, point,
               points.column_count * sizeof(float));
        interpolation_weights[i] = (float)rng_next_uniform(&trainer->rng);
    }
    clustergan_sample_latents(&trainer->gan, trainer->prior.fractions, &trainer->rng);
    clustergan_run_critic_step(
        &trainer->gan, trainer->real_rows, interpolation_weights,
        optimizer_begin_step(trainer->critic_optimizer, trainer->config.learning_rate));
}

// Returns the loss.
static double update_generator(GanTrainer *trainer, int step) {
    clustergan_sample_latents(&trainer->gan, trainer->prior.fractions, &trainer->rng);
    if (trainer->prior.centers) {
        // Falls linearly to 0 over the first half of the steps.
        float remaining_fraction =
            fmaxf(1 - 2 * (float)step / (float)trainer->config.step_count, 0);
        trainer->gan.center_loss_weight = INITIAL_CENTER_LOSS_WEIGHT * remaining_fraction;
    }
    return clustergan_run_generator_step(
        &trainer->gan,
        optimizer_begin_step(trainer->generator_optimizer, trainer->config.learning_rate),
        optimizer_begin_step(trainer->encoder_optimizer, trainer->config.learning_rate));
}

static bool run_steps(GanTrainer *trainer, Error *error) {
    int step_count = trainer->config.step_count;
    Progress progress = progress_start("ClusterGAN", "steps", 0, step_count);
    for (int step = 0; step < step_count; step++) {
        if (!context_check_not_canceled(error)) {
            return false;
        }
        for (int i = 0; i < CLUSTERGAN_CRITIC_STEP_COUNT; i++) {
            update_critic(trainer);
        }
        double loss = update_generator(trainer, step);
        if (!isfinite(loss)) {
            return error_set_system(error,
                                    "ClusterGAN diverged; set clustering.memberships to fuzzy");
        }
        progress_update(&progress, step + 1);
    }
    return true;
}

// Sums in double without the maximum's term, and uses log1p: callers rank memberships that are so
// close to 1 that an f32 softmax would make them equal.
static void compute_log_softmax(const float *logits, int class_count, float *log_probabilities) {
    int max_index = vector_argmax(logits, class_count);
    double other_sum = 0;
    for (int j = 0; j < class_count; j++) {
        if (j != max_index) {
            other_sum += exp((double)logits[j] - logits[max_index]);
        }
    }
    double log_sum = log1p(other_sum);
    for (int j = 0; j < class_count; j++) {
        log_probabilities[j] = (float)((double)logits[j] - logits[max_index] - log_sum);
    }
}

static void encode_points(ClusterGan *gan, Matrix points, float *log_memberships) {
    Mlp *encoder = &gan->encoder;
    for (int first = 0; first < points.row_count; first += CLUSTERGAN_BATCH_SIZE) {
        int row_count = MIN(CLUSTERGAN_BATCH_SIZE, points.row_count - first);
        for (int i = 0; i < row_count; i++) {
            memcpy(mlp_get_activation(encoder, 0, i), matrix_get_row(points, first + i),
                   points.column_count * sizeof(float));
        }
        mlp_forward(encoder, (Range){.first = 0, .end = row_count});
        for (int i = 0; i < row_count; i++) {
            const float *latent = mlp_get_activation(encoder, MLP_OUTPUT_LEVEL, i);
            compute_log_softmax(latent + CLUSTERGAN_NOISE_DIMENSION, gan->cluster_count,
                                log_memberships + (size_t)(first + i) * gan->cluster_count);
        }
    }
}

bool clustergan_fit(Matrix points, int cluster_count, ClusterPrior prior, ClusterGanConfig config,
                    Rng rng, float *log_memberships, Error *error) {
    [[gnu::cleanup(gan_trainer_deinit)]] GanTrainer trainer = {};
    gan_trainer_init(&trainer, points, cluster_count, prior, config, rng);
    bool is_complete = run_steps(&trainer, error);
    progress_finish();
    if (!is_complete) {
        return false;
    }
    encode_points(&trainer.gan, points, log_memberships);
    return true;
}
