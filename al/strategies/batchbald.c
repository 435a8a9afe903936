// BatchBALD: greedily maximizes the mutual information between the labels of the selected rows and
// the dropout sample.
//
// That information is at most log(sample_count). Near the bound, the remaining gains are mostly
// sampling noise, so the search resets the joint distribution and starts a new batch.
#include <math.h>

#include "al/algorithms/heap.h"
#include "al/algorithms/joint_labelings.h"
#include "al/algorithms/kmeans.h"
#include "al/selection/strategy.h"
#include "al/strategies/options.h"
#include "core/base/context.h"
#include "core/base/exception.h"

// A batch ends at this fraction of the bound, or at this size.
static constexpr double SATURATION_FRACTION = 0.9;
static constexpr int MAX_BATCH_SIZE = 64;
// The candidates that one matrix product scores, and that are taken from the heap at a time.
static constexpr int GROUP_SIZE = 16;
static constexpr int MAX_RESCORED_COUNT = 8 * GROUP_SIZE;
static constexpr int DROPOUT_BLOCK_SIZE = 1024;

typedef struct {
    int dropout_sample_count;
    int max_labeling_count;
} BatchBaldOptions;

static const Option OPTIONS[] = {
    DROPOUT_SAMPLES_OPTION(BatchBaldOptions),
    {.name = "labellings",
     .type = OPTION_INT,
     .default_value = "1000",
     .help = "the maximum number of labellings of the selected points to average over",
     .min = 2,
     .max = 100000,
     .field = OPTION_FIELD(BatchBaldOptions, max_labeling_count)},
    CANDIDATES_OPTION("50000"),
    {},
};

// Candidates are numbered by their position in `pool->unlabeled_indices`.
typedef struct {
    int candidate_count;
    int sample_count;
    int class_count;
    float *probabilities; // candidate_count x sample_count x class_count
    float *entropies;     // candidate_count x sample_count
    double *bald_scores;
    bool *is_selected;
    int selected_count;
    JointLabelings joint;
    Heap heap; // upper bounds on the candidates' gains
    // When each bound was computed: 2 * selected_count if exactly, and 1 less if over the merged
    // labelings.
    int *score_versions;
} BatchBaldSearch;

static DropoutSamples get_samples(const BatchBaldSearch *search, int candidate) {
    size_t offset = (size_t)candidate * search->sample_count * search->class_count;
    return (DropoutSamples){.probabilities = search->probabilities + offset,
                            .sample_count = search->sample_count,
                            .class_count = search->class_count,
                            .stride = search->class_count};
}

// Stores each candidate's samples contiguously, because candidates are scored in any order.
static bool load_probabilities(const Pool *pool, BatchBaldSearch *search, Error *error) {
    size_t sample_count = search->sample_count;
    size_t class_count = search->class_count;
    size_t block_size = MIN(DROPOUT_BLOCK_SIZE, search->candidate_count);
    AUTO_FREE float *block =
        memory_allocate_aligned(sample_count * block_size * class_count * sizeof(float));
    float *destination = search->probabilities;
    for (int first = 0; first < search->candidate_count; first += DROPOUT_BLOCK_SIZE) {
        int row_count = MIN(DROPOUT_BLOCK_SIZE, search->candidate_count - first);
        if (!pool_sample_dropout(pool, search->sample_count, pool->unlabeled_indices + first,
                                 row_count, block, error)) {
            return false;
        }
        for (int i = 0; i < row_count; i++) {
            for (size_t sample = 0; sample < sample_count; sample++) {
                memcpy(destination, block + (sample * row_count + i) * class_count,
                       class_count * sizeof(float));
                destination += class_count;
            }
        }
    }
    return true;
}

static void compute_bald_scores(BatchBaldSearch *search) {
#pragma omp parallel for
    for (int i = 0; i < search->candidate_count; i++) {
        DropoutSamples samples = get_samples(search, i);
        search->bald_scores[i] = dropout_samples_compute_entropy_of_mean(samples);
        for (int sample = 0; sample < samples.sample_count; sample++) {
            double entropy = compute_entropy(samples.probabilities + sample * samples.stride,
                                             samples.class_count);
            search->entropies[(size_t)i * samples.sample_count + sample] = (float)entropy;
            search->bald_scores[i] -= entropy / samples.sample_count;
        }
    }
}

// Sets the value of at most GROUP_SIZE entries to their gain: H(y | labeling) - H(y | sample).
static void score_group(const BatchBaldSearch *search, const LabelingSet *labelings,
                        HeapEntry *entries, int entry_count) {
    DropoutSamples samples[GROUP_SIZE] = {};
    for (int i = 0; i < entry_count; i++) {
        samples[i] = get_samples(search, entries[i].item);
    }
    double conditional_entropies[GROUP_SIZE];
    labeling_set_compute_entropies(labelings, samples, entry_count, conditional_entropies);
    for (int i = 0; i < entry_count; i++) {
        const float *entropies = search->entropies + (size_t)entries[i].item * search->sample_count;
        double gain = conditional_entropies[i];
        for (int sample = 0; sample < search->sample_count; sample++) {
            gain -= search->joint.mean_posterior[sample] * entropies[sample];
        }
        entries[i].value = gain;
    }
}

static void rescore_and_push(BatchBaldSearch *search, const LabelingSet *labelings,
                             HeapEntry *entries, int entry_count) {
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int first = 0; first < entry_count; first += GROUP_SIZE) {
        CATCH_EXCEPTION(&exception, score_group(search, labelings, entries + first,
                                                MIN(GROUP_SIZE, entry_count - first)));
    }
    exception_rethrow(&exception);
    for (int i = 0; i < entry_count; i++) {
        heap_push(&search->heap, entries[i].item, entries[i].value);
    }
}

static bool is_top_score_exact(const BatchBaldSearch *search) {
    return search->score_versions[search->heap.entries[0].item] == 2 * search->selected_count;
}

// Information is submodular, so an earlier gain bounds the current one, and only the top of the
// heap is rescored: first over the merged labelings, for a tighter bound, and then exactly.
static void rescore_top_candidates(BatchBaldSearch *search) {
    int exact_version = 2 * search->selected_count;
    int bound_version = exact_version - 1;
    HeapEntry bound_entries[MAX_RESCORED_COUNT];
    HeapEntry exact_entries[MAX_RESCORED_COUNT];
    int bound_count = 0;
    int exact_count = 0;
    while (bound_count < MAX_RESCORED_COUNT && exact_count < MAX_RESCORED_COUNT &&
           search->heap.entry_count > 0 && !is_top_score_exact(search)) {
        HeapEntry entry = heap_pop(&search->heap);
        int *version = &search->score_versions[entry.item];
        if (search->joint.merged.labeling_count > 0 && *version != bound_version) {
            *version = bound_version;
            bound_entries[bound_count++] = entry;
        } else {
            *version = exact_version;
            exact_entries[exact_count++] = entry;
        }
    }
    rescore_and_push(search, &search->joint.merged, bound_entries, bound_count);
    rescore_and_push(search, &search->joint.labelings, exact_entries, exact_count);
}

// Appends the rows of one batch to `selected_indices`.
static void select_batch(const SelectionRequest *request, BatchBaldSearch *search,
                         int *selected_indices) {
    joint_labelings_reset(&search->joint);
    search->heap.entry_count = 0;
    for (int i = 0; i < search->candidate_count; i++) {
        if (!search->is_selected[i]) {
            heap_push(&search->heap, i, search->bald_scores[i]);
        }
    }
    double max_information = SATURATION_FRACTION * log(search->sample_count);
    double information = 0;
    int max_size = MIN(MAX_BATCH_SIZE, request->budget - search->selected_count);
    for (int batch_size = 0; batch_size < max_size; batch_size++) {
        context_throw_if_canceled();
        joint_labelings_merge(&search->joint);
        // The BALD scores are the exact gains of an empty batch.
        while (batch_size > 0 && !is_top_score_exact(search)) {
            rescore_top_candidates(search);
        }
        HeapEntry best = heap_pop(&search->heap);
        search->is_selected[best.item] = true;
        selected_indices[search->selected_count++] = request->pool->unlabeled_indices[best.item];
        information += best.value;
        joint_labelings_add_point(&search->joint, get_samples(search, best.item));
        if (information >= max_information) {
            return;
        }
    }
}

static void search_deinit(BatchBaldSearch *search) {
    heap_deinit(&search->heap);
    joint_labelings_deinit(&search->joint);
}

static bool select_batchbald(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    const BatchBaldOptions *options = request->config->options;
    AllocationList *allocations = request->allocations;
    int candidate_count = pool->unlabeled_count;
    int sample_count = pool_get_dropout_sample_count(pool, options->dropout_sample_count);
    size_t entropy_count = (size_t)candidate_count * sample_count;
    size_t probability_count = entropy_count * pool->class_count;
    [[gnu::cleanup(search_deinit)]] BatchBaldSearch search = {
        .candidate_count = candidate_count,
        .sample_count = sample_count,
        .class_count = pool->class_count,
        .probabilities = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, probability_count),
        .entropies = ALLOCATION_LIST_NEW(allocations, float, entropy_count),
        .bald_scores = ALLOCATION_LIST_NEW(allocations, double, candidate_count),
        .is_selected = ALLOCATION_LIST_NEW(allocations, bool, candidate_count),
        .score_versions = ALLOCATION_LIST_NEW(allocations, int, candidate_count),
    };
    if (!load_probabilities(pool, &search, error)) {
        return false;
    }
    compute_bald_scores(&search);
    search.joint = joint_labelings_init(sample_count, options->max_labeling_count, request->rng);
    search.heap = heap_init(candidate_count);
    int batch_count = 0;
    while (search.selected_count < request->budget) {
        select_batch(request, &search, selection->indices);
        batch_count++;
    }
    diagnostics_set_number(&selection->diagnostics, "batches", batch_count);
    return true;
}

// k-means only bounds the scores, but rounding in a bound can reorder nearly equal candidates.
static int get_version(const StrategyConfig *config) {
    const BatchBaldOptions *options = config->options;
    return options->max_labeling_count < MIN_LABELING_COUNT_TO_MERGE ? 0 : KMEANS_VERSION;
}

const Strategy BATCHBALD_STRATEGY = {
    .name = "batchbald",
    .summary = "the most joint information about the dropout passes",
    .required_inputs = INPUT_DROPOUT_SAMPLES | INPUT_DISTINCT_DROPOUT_SAMPLES,
    .options = OPTIONS,
    .options_bytes = sizeof(BatchBaldOptions),
    .select = select_batchbald,
    .get_version = get_version,
};
