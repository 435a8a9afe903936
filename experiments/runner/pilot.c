#include "experiments/runner/pilot.h"

#include <math.h>

#include "core/base/progress.h"
#include "core/base/sort.h"
#include "experiments/learners/learner_state.h"
#include "experiments/learners/registry.h"
#include "experiments/selection/dataset_pool.h"

// Level k has 1 / 2^k of the pool's rows.
static constexpr int MAX_LEVEL_COUNT = 16;
static constexpr int MIN_ROW_COUNT = 400;
// The dimension of the stand-in for a network's features, where no task uses an embedding.
static constexpr int DEFAULT_DIMENSION = 512;
static constexpr int CLUSTERGAN_STEP_COUNT = 10;

struct Pilot {
    const Dataset *dataset;
    Embedder *embedder; // nullptr for synthetic rows
    int dimension;
    Subset subset; // its pool ids are shuffled, so that each level is a prefix
    int coarsest_level;
    const ClusteringConfig *clustering;
    ClusteringConfig short_clustering;
    LearnerConfig linear_learner;
    FeatureProvider *providers[MAX_LEVEL_COUNT]; // created on first use
    AllocationList allocations;
};

static bool choose_embedder(Pilot *pilot, FeatureSource *source, Error *error) {
    Embedder *embedder = dataset_context_get_embedder(&source->context, error);
    int uncached_count;
    if (!embedder ||
        !embedder_count_uncached_images(embedder, pilot->subset.pool_ids, pilot->subset.pool_count,
                                        &uncached_count, error)) {
        return false;
    }
    pilot->dimension = embedder->dimension;
    if (uncached_count == 0 && !source->entry->is_placeholder) {
        pilot->embedder = embedder;
    }
    return true;
}

Pilot *pilot_create(const Pipeline *pipeline, int seed, bool uses_embedding, Error *error) {
    OWNED(Pilot) *pilot = NEW(Pilot, 1);
    pilot->dataset = pipeline_get_dataset(pipeline);
    pilot->dimension = DEFAULT_DIMENSION;
    pilot->clustering = pipeline->source->context.clustering;
    pilot->short_clustering = *pilot->clustering;
    pilot->short_clustering.step_count = CLUSTERGAN_STEP_COUNT;
    pilot->short_clustering.restart_count = 1;
    if (!pipeline_draw_subset(pipeline, seed, &pilot->subset, error) ||
        !learner_config_init(&pilot->linear_learner, nullptr, LEARNER_DEFAULT_LINEAR_PROBE, false,
                             error) ||
        (uses_embedding && !choose_embedder(pilot, pipeline->source, error))) {
        return nullptr;
    }
    int pool_count = pilot->subset.pool_count;
    Rng rng = rng_create(1);
    rng_sample(&rng, pilot->subset.pool_ids, pool_count, pool_count);
    int min_row_count = MAX(MIN_ROW_COUNT, 4 * pilot->dataset->class_count);
    while (pool_count >> (pilot->coarsest_level + 1) >= min_row_count) {
        pilot->coarsest_level++;
    }
    return TAKE(pilot);
}

void pilot_destroy(Pilot *pilot) {
    if (!pilot) {
        return;
    }
    for (int level = 0; level < MAX_LEVEL_COUNT; level++) {
        feature_provider_destroy(pilot->providers[level]);
    }
    learner_config_deinit(&pilot->linear_learner);
    subset_deinit(&pilot->subset);
    allocation_list_deinit(&pilot->allocations);
    free(pilot);
}

static int get_label(const Pilot *pilot, int row) {
    return pilot->dataset->labels[pilot->subset.pool_ids[row]];
}

// Iterative algorithms converge at other rates on noise, so the rows are overlapping clusters in a
// subspace, as a real embedding's are.
static float *create_synthetic_rows(const Pilot *pilot, int row_count) {
    constexpr size_t LATENT_DIMENSION = 32;
    constexpr float CENTER_STDDEV = 0.6F;
    size_t dimension = pilot->dimension;
    Rng rng = rng_create(1);
    size_t center_value_count = pilot->dataset->class_count * LATENT_DIMENSION;
    AUTO_FREE float *centers = NEW(float, center_value_count);
    AUTO_FREE float *basis = NEW(float, LATENT_DIMENSION *dimension);
    rng_fill_normal(&rng, centers, (int64_t)center_value_count, CENTER_STDDEV);
    rng_fill_normal(&rng, basis, (int64_t)(LATENT_DIMENSION * dimension), 1);
    float *rows = NEW(float, row_count *dimension);
    for (int row = 0; row < row_count; row++) {
        float latent[LATENT_DIMENSION];
        rng_fill_normal(&rng, latent, LATENT_DIMENSION, 1);
        for (size_t i = 0; i < LATENT_DIMENSION; i++) {
            float weight = latent[i] + centers[get_label(pilot, row) * LATENT_DIMENSION + i];
#pragma omp simd
            for (size_t j = 0; j < dimension; j++) {
                rows[row * dimension + j] += weight * basis[i * dimension + j];
            }
        }
    }
    return rows;
}

static FeatureProvider *get_provider(Pilot *pilot, int level, Error *error) {
    if (pilot->providers[level]) {
        return pilot->providers[level];
    }
    int row_count = pilot->subset.pool_count >> level;
    float *rows = pilot->embedder
                      ? embedder_embed(pilot->embedder, pilot->subset.pool_ids, row_count, error)
                      : create_synthetic_rows(pilot, row_count);
    if (!rows) {
        return nullptr;
    }
    allocation_list_add(&pilot->allocations, rows);
    pilot->providers[level] = feature_provider_create_for_array((ArrayProviderRequest){
        .features = {.data = rows, .row_count = row_count, .column_count = pilot->dimension},
        .row_count = row_count,
        .class_count = pilot->dataset->class_count,
        .seed = 1,
        .clustering = &pilot->short_clustering,
    });
    // The provider normalizes the rows on first use, which must not be timed.
    Matrix embedding;
    if (!feature_provider_get_embedding(pilot->providers[level], &embedding, error)) {
        return nullptr;
    }
    return pilot->providers[level];
}

// The duration on the whole pool, by the power law through two adjacent levels.
static double extrapolate(double seconds, double coarser_seconds, int level, double min_exponent) {
    constexpr double MAX_EXPONENT = 2;
    double exponent = seconds > 0 && coarser_seconds > 0 ? log2(seconds / coarser_seconds) : 0;
    return seconds * exp2(level * fmin(fmax(exponent, min_exponent), MAX_EXPONENT));
}

// Whether to stop after a sample of `level` that took `elapsed_seconds`.
static bool is_last_level(const Pilot *pilot, int level, double elapsed_seconds, double estimate,
                          PilotLimits limits) {
    constexpr double TYPICAL_GROWTH_FACTOR = 3;
    bool is_at_limit = TYPICAL_GROWTH_FACTOR * elapsed_seconds > limits.max_seconds ||
                       estimate < limits.negligible_seconds;
    return level == 0 || (level < pilot->coarsest_level && is_at_limit);
}

// One task on one level. Its labeled rows are a prefix of `row_indices`.
typedef struct {
    const Pilot *pilot;
    const RunnableTask *runnable;
    FeatureProvider *provider;
    Trainer trainer;
    double budget_scale;
    int *row_indices;
    LearnerState *state;
    Selection *selection; // the latest
} SampleTask;

static void sample_task_deinit(SampleTask *sample) {
    learner_state_destroy(sample->state);
    selection_destroy(sample->selection);
    trainer_clear(&sample->trainer);
    free(sample->row_indices);
}

static int get_labeled_count(const SampleTask *sample, int round_number) {
    const ExperimentTask *task = sample->runnable->task;
    double count = task->initial_count + (double)round_number * task->query_count;
    return (int)fmin(fmax(ceil(sample->budget_scale * count), 0), sample->provider->row_count);
}

// Replaces the state by one on the labeled set after `round_number`.
static bool time_training(SampleTask *sample, int round_number, double *seconds, Error *error) {
    int labeled_count = get_labeled_count(sample, round_number);
    AUTO_FREE int *labels = NEW(int, labeled_count);
    for (int index = 0; index < labeled_count; index++) {
        labels[index] = get_label(sample->pilot, sample->row_indices[index]);
    }
    LabeledExamples examples = {
        .row_indices = sample->row_indices,
        .labels = labels,
        .example_count = labeled_count,
    };
    learner_state_destroy(sample->state);
    double start_seconds = clock_get_seconds();
    sample->state = learner_state_create(&sample->trainer, sample->provider, examples, error);
    bool is_trained =
        sample->state && (labeled_count == 0 || learner_state_train(sample->state, error));
    *seconds = clock_get_seconds() - start_seconds;
    return is_trained;
}

// Moves the selected rows to the front of the unlabeled ones.
static void label_selected_rows(SampleTask *sample) {
    int row_count = sample->provider->row_count;
    AUTO_FREE bool *is_selected = NEW(bool, row_count);
    for (int index = 0; index < sample->selection->index_count; index++) {
        is_selected[sample->selection->indices[index]] = true;
    }
    int next_index = sample->state->examples.example_count;
    for (int index = next_index; index < row_count; index++) {
        int row = sample->row_indices[index];
        if (is_selected[row]) {
            sample->row_indices[index] = sample->row_indices[next_index];
            sample->row_indices[next_index++] = row;
        }
    }
}

static bool time_selection(SampleTask *sample, int round_number, double *seconds, Error *error) {
    const RunnableTask *runnable = sample->runnable;
    *seconds = 0;
    if (strategy_config_runs_program(runnable->strategy)) {
        return true;
    }
    int budget = get_labeled_count(sample, round_number) - sample->state->examples.example_count;
    RoundRequest request = {
        .strategy = runnable->strategy,
        .round_number = round_number,
        .budget = MAX(budget, 0),
        .previous_state = sample->selection ? &sample->selection->state : nullptr,
        .removed_fraction = runnable->removed_fraction,
    };
    RoundPool pool = dataset_pool_get_view(sample->state);
    pool.learner = &runnable->pipeline->learner;
    double start_seconds = clock_get_seconds();
    Selection *selection = select_round_batch(pool, &request, error);
    *seconds = clock_get_seconds() - start_seconds;
    if (!selection) {
        return false;
    }
    selection_destroy(sample->selection);
    sample->selection = selection;
    label_selected_rows(sample);
    return true;
}

static bool time_inference(const SampleTask *sample, double *seconds_per_row, Error *error) {
    double start_seconds = clock_get_seconds();
    Matrix probabilities;
    if (sample->state->examples.example_count > 0 &&
        !learner_state_get_pool_probabilities(sample->state, &probabilities, error)) {
        return false;
    }
    *seconds_per_row = (clock_get_seconds() - start_seconds) / sample->provider->row_count;
    return true;
}

// Runs the first, the second and the last round. Each of the other rounds counts as the mean of the
// latter two, since the first one also fills the strategy's caches.
static bool time_rounds(SampleTask *sample, TaskTiming *timing, Error *error) {
    int round_count = sample->runnable->task->round_count;
    if (!time_training(sample, 0, &timing->initial_training_seconds, error)) {
        return false;
    }
    for (int step = 1; step <= MIN(round_count, 3); step++) {
        int round_number = step == 3 ? round_count : step;
        double unused_seconds;
        if (round_number > 3 && !time_training(sample, round_number - 1, &unused_seconds, error)) {
            return false;
        }
        double selection_seconds;
        double training_seconds;
        if (!time_selection(sample, round_number, &selection_seconds, error) ||
            !time_training(sample, round_number, &training_seconds, error)) {
            return false;
        }
        double weight = step == 1 || round_count == 2 ? 1 : (round_count - 1) / 2.0;
        timing->selection_seconds += weight * selection_seconds;
        timing->training_seconds += weight * training_seconds;
    }
    return time_inference(sample, &timing->inference_seconds_per_row, error);
}

static bool time_sample_task(Pilot *pilot, const RunnableTask *runnable, int level,
                             TaskTiming *timing, Error *error) {
    *timing = (TaskTiming){};
    FeatureProvider *provider = pilot->providers[level];
    const Pipeline *pipeline = runnable->pipeline;
    Matrix memberships;
    if ((pipeline_get_inputs(pipeline, runnable->strategy) & INPUT_MEMBERSHIPS) &&
        !feature_provider_get_memberships(provider, &memberships, error)) {
        return false;
    }
    // A budget shrinks with the pool unless it fits every level.
    const ExperimentTask *task = runnable->task;
    double final_count = task->initial_count + fmax(task->query_count, 0) * task->round_count;
    bool fits_all_levels = 2 * final_count <= (pilot->subset.pool_count >> pilot->coarsest_level);
    const Learner *learner = pipeline_get_learner(pipeline);
    bool needs_stand_in = learner->is_expensive || learner->has_learned_features;
    [[gnu::cleanup(sample_task_deinit)]] SampleTask sample = {
        .pilot = pilot,
        .runnable = runnable,
        .provider = provider,
        .trainer = {.config = needs_stand_in ? &pilot->linear_learner : &pipeline->learner},
        .budget_scale = fits_all_levels ? 1 : exp2(-level),
        .row_indices = create_index_range(provider->row_count),
    };
    return time_rounds(&sample, timing, error);
}

bool pilot_time_task(Pilot *pilot, const RunnableTask *runnable, PilotLimits limits,
                     TaskTiming *timing, Error *error) {
    TaskTiming coarser = {};
    for (int level = pilot->coarsest_level;; level--) {
        if (!get_provider(pilot, level, error)) {
            return false;
        }
        double start_seconds = clock_get_seconds();
        TaskTiming sample;
        if (!time_sample_task(pilot, runnable, level, &sample, error)) {
            return false;
        }
        *timing = (TaskTiming){
            .selection_seconds =
                extrapolate(sample.selection_seconds, coarser.selection_seconds, level, 1),
            .initial_training_seconds = extrapolate(sample.initial_training_seconds,
                                                    coarser.initial_training_seconds, level, 0),
            .training_seconds =
                extrapolate(sample.training_seconds, coarser.training_seconds, level, 0),
            .inference_seconds_per_row = sample.inference_seconds_per_row,
        };
        if (is_last_level(pilot, level, clock_get_seconds() - start_seconds,
                          timing->selection_seconds, limits)) {
            return true;
        }
        coarser = sample;
    }
}

static bool time_sample_clustering(Pilot *pilot, const ClusteringConfig *config, int level,
                                   double *seconds, Error *error) {
    FeatureProvider *provider = get_provider(pilot, level, error);
    Matrix embedding;
    if (!provider || !feature_provider_get_embedding(provider, &embedding, error)) {
        return false;
    }
    int cluster_count = MIN(provider->class_count, provider->row_count);
    AUTO_FREE float *memberships = NEW(float, (size_t)provider->row_count *cluster_count);
    double start_seconds = clock_get_seconds();
    bool is_clustered =
        clustering_compute_memberships(config, embedding, cluster_count, 1, memberships, error);
    *seconds = clock_get_seconds() - start_seconds;
    return is_clustered;
}

// The duration of a step does not depend on the pool, so it follows from two short trainings.
static bool time_clustergan(Pilot *pilot, double *seconds, Error *error) {
    constexpr int EXTRA_STEP_COUNT = 300;
    *seconds = 0;
    int class_count = pilot->dataset->class_count;
    double mac_count = clustering_count_macs(pilot->clustering, class_count);
    if (mac_count == 0) {
        return true;
    }
    ClusteringConfig longer_clustering = pilot->short_clustering;
    longer_clustering.step_count += EXTRA_STEP_COUNT;
    int level = pilot->coarsest_level;
    double warm_up_seconds; // includes page faults and the generation of kernels
    double short_seconds;
    double longer_seconds;
    if (!time_sample_clustering(pilot, &pilot->short_clustering, level, &warm_up_seconds, error) ||
        !time_sample_clustering(pilot, &pilot->short_clustering, level, &short_seconds, error) ||
        !time_sample_clustering(pilot, &longer_clustering, level, &longer_seconds, error)) {
        return false;
    }
    double extra_mac_count = clustering_count_macs(&longer_clustering, class_count) -
                             clustering_count_macs(&pilot->short_clustering, class_count);
    *seconds = fmax(longer_seconds - short_seconds, 0) * mac_count / extra_mac_count;
    return true;
}

bool pilot_time_clustering(Pilot *pilot, PilotLimits limits, double *seconds, Error *error) {
    if (!time_clustergan(pilot, seconds, error)) {
        return false;
    }
    double coarser_seconds = 0;
    for (int level = pilot->coarsest_level;; level--) {
        double sample_seconds;
        if (!time_sample_clustering(pilot, &pilot->short_clustering, level, &sample_seconds,
                                    error)) {
            return false;
        }
        double estimate = extrapolate(sample_seconds, coarser_seconds, level, 1);
        if (is_last_level(pilot, level, sample_seconds, estimate, limits)) {
            *seconds += estimate;
            return true;
        }
        coarser_seconds = sample_seconds;
    }
}
