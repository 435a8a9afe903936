// The strategies of the SCBS paper, which all use the memberships of one shared clustering. The
// paper selects one row a round. Within a batch, a selected row counts as its expected class.
#include <math.h>

#include "al/algorithms/assignment.h"
#include "al/algorithms/class_counts.h"
#include "al/selection/strategy.h"

static constexpr int ANY_CLUSTER = -1;

// A function of a row's memberships. The lowest value is selected first.
typedef enum {
    MEASURE_CONFIDENCE, // minus the logarithm of the highest membership
    MEASURE_ENTROPY,
    MEASURE_MARGIN, // the highest membership minus the second highest
} Measure;

// The order of the rows whose highest membership rounds to 1 in f32, as most of a converged
// ClusterGAN's do.
typedef enum : int {
    TIES_RANDOM,
    TIES_INDEX,
    TIES_LOGARITHM, // no tie: the logarithms of the memberships still differ
} TieRule;

typedef enum : int {
    SCOPE_CLUSTER,
    SCOPE_POOL,
} CentroidScope;

typedef struct {
    TieRule tie_rule;
    CentroidScope centroid_scope;
} ScbsOptions;

// The gscbs and lscbs strategies have all but the first.
static const Option CENTROID_OPTIONS[] = {
    {.name = "scope",
     .type = OPTION_CHOICE,
     .default_value = "\"cluster\"",
     .help = "take central points from each cluster in turn, or from the whole pool",
     .choices = "cluster|pool",
     .field = OPTION_FIELD(ScbsOptions, centroid_scope)},
    {.name = "ties",
     .type = OPTION_CHOICE,
     .default_value = "\"random\"",
     .help = "the order of the points whose membership rounds to 1 in f32",
     .choices = "random|index|logarithm",
     .field = OPTION_FIELD(ScbsOptions, tie_rule)},
    {},
};
#define SCBS_OPTIONS (CENTROID_OPTIONS + 1)

// The variant of the gscbs and lscbs strategies.
typedef struct {
    Measure measure;
    bool is_local; // whether to search only the cluster of the rarest class
} ScbsVariant;

typedef enum {
    STEP_CENTROID, // the most confident row of the next cluster, or of the pool
    STEP_BORDER,   // the row with the lowest margin
} Step;

// The variant of centroid, border and hybrid: a sequence of steps that repeats.
typedef struct {
    Step steps[2];
    int step_count;
} CycleVariant;

typedef struct {
    const Pool *pool;
    ScbsOptions options;
    Matrix log_memberships;
    const int *assignments; // the cluster of each row's highest membership
    bool *is_candidate;
} MembershipState;

static double compute_measure(Measure measure, const float *log_memberships, int cluster_count) {
    int top_cluster = vector_argmax(log_memberships, cluster_count);
    if (measure == MEASURE_CONFIDENCE) {
        return -log_memberships[top_cluster];
    }
    double entropy = 0;
    double second_membership = 0;
    for (int c = 0; c < cluster_count; c++) {
        double membership = exp((double)log_memberships[c]);
        entropy -= membership * log_memberships[c];
        if (c != top_cluster) {
            second_membership = fmax(second_membership, membership);
        }
    }
    if (measure == MEASURE_ENTROPY) {
        return entropy;
    }
    return exp((double)log_memberships[top_cluster]) - second_membership;
}

// Gives the saturated rows negative values, below every confidence and entropy measure.
static void apply_tie_rule(const MembershipState *state, double *values) {
    Rng rng = rng_derive_by_name(state->pool->rng, "scbs ties");
    for (int i = 0; i < state->pool->row_count; i++) {
        double offset = state->options.tie_rule == TIES_RANDOM ? rng_next_uniform(&rng) : 0;
        double log_membership = matrix_get_row(state->log_memberships, i)[state->assignments[i]];
        if ((float)exp(log_membership) == 1) {
            values[i] = -1 - offset;
        }
    }
}

static const double *get_or_compute_measures(const MembershipState *state, Measure measure) {
    PoolCache *cache = state->pool->cache;
    Hash key = hash_number(hash_string((Hash){}, "scbs measures"), measure);
    key = hash_number(key, state->options.tie_rule);
    const double *cached_values = pool_cache_find(cache, key);
    if (cached_values) {
        return cached_values;
    }
    double *values = ALLOCATION_LIST_NEW(&cache->allocations, double, state->pool->row_count);
    for (int i = 0; i < state->pool->row_count; i++) {
        values[i] = compute_measure(measure, matrix_get_row(state->log_memberships, i),
                                    state->log_memberships.column_count);
    }
    if (measure != MEASURE_MARGIN && state->options.tie_rule != TIES_LOGARITHM) {
        apply_tie_rule(state, values);
    }
    pool_cache_put(cache, key, values);
    return values;
}

// `request->allocations` owns the state's arrays.
static bool load_membership_state(const SelectionRequest *request, MembershipState *state,
                                  Error *error) {
    const Pool *pool = request->pool;
    Matrix log_memberships;
    if (!pool_get_matrix(pool, INPUT_MEMBERSHIPS, &log_memberships, error)) {
        return false;
    }
    int *assignments = ALLOCATION_LIST_NEW(request->allocations, int, pool->row_count);
    for (int i = 0; i < pool->row_count; i++) {
        assignments[i] =
            vector_argmax(matrix_get_row(log_memberships, i), log_memberships.column_count);
    }
    const ScbsOptions *options = request->config->options; // nullptr for border
    *state = (MembershipState){
        .pool = pool,
        .options = options ? *options : (ScbsOptions){},
        .log_memberships = log_memberships,
        .assignments = assignments,
        .is_candidate = pool_create_candidate_mask(pool, request->allocations),
    };
    return true;
}

// Returns -1 if `cluster` has no candidate.
static int find_lowest_measure(const MembershipState *state, Measure measure, int cluster) {
    const double *values = get_or_compute_measures(state, measure);
    int best_index = -1;
    for (int i = 0; i < state->pool->row_count; i++) {
        bool is_eligible =
            state->is_candidate[i] && (cluster == ANY_CLUSTER || state->assignments[i] == cluster);
        if (is_eligible && (best_index < 0 || values[i] < values[best_index])) {
            best_index = i;
        }
    }
    return best_index;
}

static int find_highest_membership(const MembershipState *state, int cluster) {
    int best_index = -1;
    float max_membership = -INFINITY;
    for (int i = 0; i < state->pool->row_count; i++) {
        float membership = matrix_get_row(state->log_memberships, i)[cluster];
        if (state->is_candidate[i] && (best_index < 0 || membership > max_membership)) {
            best_index = i;
            max_membership = membership;
        }
    }
    return best_index;
}

// If `cluster` has no candidate left, selects the candidate with the highest membership in it.
static int select_best_candidate(MembershipState *state, Measure measure, int cluster) {
    int row_index = find_lowest_measure(state, measure, cluster);
    if (row_index < 0) {
        row_index = find_highest_membership(state, cluster);
    }
    state->is_candidate[row_index] = false;
    return row_index;
}

// Breaks ties uniformly, by reservoir sampling.
static int sample_rarest_class(const int *class_counts, int class_count, Rng *rng) {
    int rarest_class = 0;
    int tie_count = 1;
    for (int label = 1; label < class_count; label++) {
        if (class_counts[label] > class_counts[rarest_class]) {
            continue;
        }
        tie_count = class_counts[label] < class_counts[rarest_class] ? 1 : tie_count + 1;
        if (rng_next_int(rng, tie_count) == 0) {
            rarest_class = label;
        }
    }
    return rarest_class;
}

static int find_cluster_of_class(const int *cluster_classes, int label) {
    int cluster = 0;
    while (cluster_classes[cluster] != label) {
        cluster++;
    }
    return cluster;
}

static bool select_scbs(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    const ScbsVariant *variant = request->config->strategy->variant;
    MembershipState state;
    if (!load_membership_state(request, &state, error)) {
        return false;
    }
    AUTO_FREE int *cluster_classes = assign_classes_to_clusters(
        state.log_memberships, pool->labeled_indices, pool->labels, pool->labeled_count);
    AUTO_FREE int *class_counts =
        count_labels_by_class(pool->labels, pool->labeled_count, pool->class_count);
    Rng rng = request->rng;
    for (int i = 0; i < request->budget; i++) {
        int rarest_class = sample_rarest_class(class_counts, pool->class_count, &rng);
        int cluster =
            variant->is_local ? find_cluster_of_class(cluster_classes, rarest_class) : ANY_CLUSTER;
        selection->indices[i] = select_best_candidate(&state, variant->measure, cluster);
        class_counts[rarest_class]++;
    }
    return true;
}

static bool select_by_cycle(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    const CycleVariant *variant = request->config->strategy->variant;
    MembershipState state;
    if (!load_membership_state(request, &state, error)) {
        return false;
    }
    for (int i = 0; i < request->budget; i++) {
        // Counting from the labeled rows makes rounds of one row equal to a single batch.
        int step_index = pool->labeled_count + i;
        if (variant->steps[step_index % variant->step_count] == STEP_BORDER) {
            selection->indices[i] = select_best_candidate(&state, MEASURE_MARGIN, ANY_CLUSTER);
        } else {
            int next_cluster = step_index / variant->step_count % pool->class_count;
            int cluster = state.options.centroid_scope == SCOPE_POOL ? ANY_CLUSTER : next_cluster;
            selection->indices[i] = select_best_candidate(&state, MEASURE_CONFIDENCE, cluster);
        }
    }
    return true;
}

const Strategy CENTROID_STRATEGY = {
    .name = "centroid",
    .summary = "the most central points, cluster by cluster",
    .required_inputs = INPUT_MEMBERSHIPS,
    .options = CENTROID_OPTIONS,
    .options_bytes = sizeof(ScbsOptions),
    .variant = &(const CycleVariant){.steps = {STEP_CENTROID}, .step_count = 1},
    .select = select_by_cycle,
};

const Strategy BORDER_STRATEGY = {
    .name = "border",
    .summary = "the smallest differences between the top two memberships",
    .required_inputs = INPUT_MEMBERSHIPS,
    .variant = &(const CycleVariant){.steps = {STEP_BORDER}, .step_count = 1},
    .select = select_by_cycle,
};

const Strategy HYBRID_STRATEGY = {
    .name = "hybrid",
    .summary = "centroid and border alternately",
    .required_inputs = INPUT_MEMBERSHIPS,
    .options = CENTROID_OPTIONS,
    .options_bytes = sizeof(ScbsOptions),
    .variant = &(const CycleVariant){.steps = {STEP_CENTROID, STEP_BORDER}, .step_count = 2},
    .select = select_by_cycle,
};

const Strategy GSCBS_ENTROPY_STRATEGY = {
    .name = "gscbs-entropy",
    .summary = "the lowest entropy of memberships, over the pool",
    .required_inputs = INPUT_MEMBERSHIPS,
    .options = SCBS_OPTIONS,
    .options_bytes = sizeof(ScbsOptions),
    .variant = &(const ScbsVariant){.measure = MEASURE_ENTROPY, .is_local = false},
    .select = select_scbs,
};

const Strategy GSCBS_CONFIDENCE_STRATEGY = {
    .name = "gscbs-confidence",
    .summary = "the highest membership, over the pool",
    .required_inputs = INPUT_MEMBERSHIPS,
    .options = SCBS_OPTIONS,
    .options_bytes = sizeof(ScbsOptions),
    .variant = &(const ScbsVariant){.measure = MEASURE_CONFIDENCE, .is_local = false},
    .select = select_scbs,
};

const Strategy LSCBS_ENTROPY_STRATEGY = {
    .name = "lscbs-entropy",
    .summary = "the lowest entropy in the cluster of the rarest class",
    .required_inputs = INPUT_MEMBERSHIPS,
    .options = SCBS_OPTIONS,
    .options_bytes = sizeof(ScbsOptions),
    .variant = &(const ScbsVariant){.measure = MEASURE_ENTROPY, .is_local = true},
    .select = select_scbs,
};

const Strategy LSCBS_CONFIDENCE_STRATEGY = {
    .name = "lscbs-confidence",
    .summary = "the highest membership in the cluster of the rarest class",
    .required_inputs = INPUT_MEMBERSHIPS,
    .options = SCBS_OPTIONS,
    .options_bytes = sizeof(ScbsOptions),
    .variant = &(const ScbsVariant){.measure = MEASURE_CONFIDENCE, .is_local = true},
    .select = select_scbs,
};
