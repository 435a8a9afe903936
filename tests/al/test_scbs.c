// The SCBS paper's strategies, one row a round, against their definitions on fixed memberships.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 300;
constexpr int CLASS_COUNT = 3;
constexpr int ROUND_COUNT = 40;
constexpr int ANY_CLUSTER = -1;

typedef struct {
    Matrix memberships;
    int labeled_indices[ROUND_COUNT];
    int labels[ROUND_COUNT];
    int labeled_count;
    bool is_labeled[ROW_COUNT];
} LabelingState;

// The lowest value is selected.
typedef double (*Measure)(const float *memberships);

static double measure_confidence(const float *memberships) {
    return 1 - (double)memberships[vector_argmax(memberships, CLASS_COUNT)];
}

static double measure_entropy(const float *memberships) {
    double entropy = 0;
    for (int c = 0; c < CLASS_COUNT; c++) {
        entropy -= memberships[c] * log((double)memberships[c]);
    }
    return entropy;
}

static double measure_margin(const float *memberships) {
    int top = vector_argmax(memberships, CLASS_COUNT);
    float second =
        fmaxf(memberships[(top + 1) % CLASS_COUNT], memberships[(top + 2) % CLASS_COUNT]);
    return (double)memberships[top] - second;
}

static int get_cluster(const LabelingState *state, int row_index) {
    return vector_argmax(matrix_get_row(state->memberships, row_index), CLASS_COUNT);
}

static int find_best_row(const LabelingState *state, Measure measure, int cluster) {
    int best_index = -1;
    double min_value = INFINITY;
    for (int i = 0; i < ROW_COUNT; i++) {
        bool is_in_cluster = cluster == ANY_CLUSTER || get_cluster(state, i) == cluster;
        double value = measure(matrix_get_row(state->memberships, i));
        if (!state->is_labeled[i] && is_in_cluster && value < min_value) {
            best_index = i;
            min_value = value;
        }
    }
    return best_index;
}

// Whether some optimal assignment of classes to clusters gives `cluster` one of the rarest classes.
static bool is_cluster_of_rarest_class(const LabelingState *state, int cluster) {
    static const int permutations[][CLASS_COUNT] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    int class_counts[CLASS_COUNT] = {};
    for (int i = 0; i < state->labeled_count; i++) {
        class_counts[state->labels[i]]++;
    }
    int min_class_count = MIN(class_counts[0], MIN(class_counts[1], class_counts[2]));
    int max_match_count = 0;
    int max_match_count_with_rarest = -1;
    for (int p = 0; p < COUNT_OF(permutations); p++) {
        const int *cluster_classes = permutations[p];
        int match_count = 0;
        for (int i = 0; i < state->labeled_count; i++) {
            int labeled_cluster = get_cluster(state, state->labeled_indices[i]);
            match_count += cluster_classes[labeled_cluster] == state->labels[i];
        }
        max_match_count = MAX(max_match_count, match_count);
        if (class_counts[cluster_classes[cluster]] == min_class_count) {
            max_match_count_with_rarest = MAX(max_match_count_with_rarest, match_count);
        }
    }
    return max_match_count_with_rarest == max_match_count;
}

// `selected_cluster` resolves the random tie between the rarest classes.
static int find_expected_row(const LabelingState *state, const char *name, int selected_cluster) {
    int round = state->labeled_count;
    bool is_hybrid = string_equals(name, "hybrid");
    if (string_equals(name, "border") || (is_hybrid && round % 2 == 1)) {
        return find_best_row(state, measure_margin, ANY_CLUSTER);
    }
    if (is_hybrid) {
        return find_best_row(state, measure_confidence, round / 2 % CLASS_COUNT);
    }
    if (string_equals(name, "centroid")) {
        return find_best_row(state, measure_confidence, round % CLASS_COUNT);
    }
    Measure measure = string_ends_with(name, "entropy") ? measure_entropy : measure_confidence;
    if (string_starts_with(name, "gscbs")) {
        return find_best_row(state, measure, ANY_CLUSTER);
    }
    EXPECT(is_cluster_of_rarest_class(state, selected_cluster),
           "%s: round %d selects from cluster %d, whose class is not the rarest", name, round,
           selected_cluster);
    return find_best_row(state, measure, selected_cluster);
}

static int select_one_row(const LabelingState *state, Pool pool, const char *name, Rng rng) {
    int unlabeled_indices[ROW_COUNT];
    pool.unlabeled_indices = unlabeled_indices;
    pool.unlabeled_count = 0;
    for (int i = 0; i < ROW_COUNT; i++) {
        if (!state->is_labeled[i]) {
            unlabeled_indices[pool.unlabeled_count++] = i;
        }
    }
    pool.labeled_indices = state->labeled_indices;
    pool.labels = state->labels;
    pool.labeled_count = state->labeled_count;
    SelectionRequest request = {.pool = &pool, .budget = 1, .rng = rng};
    OWNED(Selection) *selection = run_request(request, FORMAT("\"%s\"", name));
    return selection->indices[0];
}

// Its only matrix is the logarithms of `memberships`.
static Pool create_membership_pool(Matrix memberships) {
    float *logarithms = ALLOCATE(float, (size_t)ROW_COUNT *CLASS_COUNT);
    for (int i = 0; i < ROW_COUNT * CLASS_COUNT; i++) {
        logarithms[i] = logf(memberships.data[i]);
    }
    MemoryPool *memory = ALLOCATE(MemoryPool, 1);
    memory->log_memberships = memberships;
    memory->log_memberships.data = logarithms;
    return (Pool){.row_count = ROW_COUNT,
                  .class_count = CLASS_COUNT,
                  .source = {.context = memory, .get_matrix = memory_pool_get_matrix}};
}

static void expect_defined_rounds(const char *name, int seed) {
    Rng rng = rng_create(seed);
    LabelingState state = {.memberships =
                               create_random_probabilities(&rng, ROW_COUNT, CLASS_COUNT)};
    [[gnu::cleanup(pool_cache_deinit)]] PoolCache cache = {};
    Pool pool = create_membership_pool(state.memberships);
    pool.cache = &cache;
    for (int round = 0; round < ROUND_COUNT; round++) {
        int actual = select_one_row(&state, pool, name, rng_create(seed * ROUND_COUNT + round));
        int cluster = get_cluster(&state, actual);
        int expected = find_expected_row(&state, name, cluster);
        EXPECT(actual == expected, "%s, seed %d: round %d selects row %d, expected %d", name, seed,
               round, actual, expected);
        // Cluster c has class c + 1, except for a quarter of its rows.
        bool is_outlier = rng_next_int(&rng, 4) == 0;
        state.labels[round] = (cluster + 1 + is_outlier) % CLASS_COUNT;
        state.labeled_indices[round] = actual;
        state.is_labeled[actual] = true;
        state.labeled_count++;
    }
}

TEST(scbs_strategies_in_each_round_select_the_defined_row) {
    static const char *const names[] = {"centroid",        "border",           "hybrid",
                                        "gscbs-entropy",   "gscbs-confidence", "lscbs-entropy",
                                        "lscbs-confidence"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        for (int seed = 1; seed <= 5; seed++) {
            expect_defined_rounds(names[i], seed);
        }
    }
}

constexpr int BATCH_SIZE = 30;
constexpr int FIRST_SATURATED_ROW = 30;

// Row i is in cluster i / 100. Its highest membership rises with i, and rounds to 1 in f32 from
// FIRST_SATURATED_ROW on.
static Pool create_saturated_pool(void) {
    float *logarithms = ALLOCATE(float, (size_t)ROW_COUNT *CLASS_COUNT);
    for (int i = 0; i < ROW_COUNT; i++) {
        double other_membership = (i < FIRST_SATURATED_ROW ? 1e-5 : 1e-8) / (i + 1);
        for (int c = 0; c < CLASS_COUNT; c++) {
            bool is_top = c == i * CLASS_COUNT / ROW_COUNT;
            logarithms[i * CLASS_COUNT + c] =
                (float)(is_top ? log1p(-2 * other_membership) : log(other_membership));
        }
    }
    MemoryPool *memory = ALLOCATE(MemoryPool, 1);
    memory->log_memberships =
        (Matrix){.data = logarithms, .row_count = ROW_COUNT, .column_count = CLASS_COUNT};
    return (Pool){.row_count = ROW_COUNT,
                  .class_count = CLASS_COUNT,
                  .unlabeled_indices = allocation_list_add(&scratch, create_index_range(ROW_COUNT)),
                  .unlabeled_count = ROW_COUNT,
                  .source = {.context = memory, .get_matrix = memory_pool_get_matrix},
                  .rng = rng_create(1)};
}

static Selection *select_batch(const Pool *pool, const char *name, const char *ties) {
    SelectionRequest request = {.pool = pool, .budget = BATCH_SIZE, .rng = rng_create(1)};
    return run_request(request, FORMAT("{\"name\": \"%s\", \"ties\": \"%s\"}", name, ties));
}

// The three rules share one cache, as the strategies of one experiment do.
TEST(saturated_rows_follow_the_tie_rule) {
    static const char *const names[] = {"gscbs-entropy", "gscbs-confidence"};
    [[gnu::cleanup(pool_cache_deinit)]] PoolCache cache = {};
    Pool pool = create_saturated_pool();
    pool.cache = &cache;
    for (int n = 0; n < COUNT_OF(names); n++) {
        OWNED(Selection) *by_index = select_batch(&pool, names[n], "index");
        OWNED(Selection) *by_logarithm = select_batch(&pool, names[n], "logarithm");
        OWNED(Selection) *at_random = select_batch(&pool, names[n], "random");
        int cluster_counts[CLASS_COUNT] = {};
        for (int i = 0; i < BATCH_SIZE; i++) {
            assert_int_equal(by_index->indices[i], FIRST_SATURATED_ROW + i);
            assert_int_equal(by_logarithm->indices[i], ROW_COUNT - 1 - i);
            assert_true(at_random->indices[i] >= FIRST_SATURATED_ROW);
            cluster_counts[at_random->indices[i] * CLASS_COUNT / ROW_COUNT]++;
        }
        for (int c = 0; c < CLASS_COUNT; c++) {
            assert_true(cluster_counts[c] > 0);
        }
    }
}

TEST(centroid_scope_selects_by_cluster_or_from_the_pool) {
    Pool pool = create_saturated_pool();
    SelectionRequest request = {.pool = &pool, .budget = BATCH_SIZE};
    OWNED(Selection) *by_cluster = select_batch(&pool, "centroid", "logarithm");
    OWNED(Selection) *from_pool = run_request(
        request, "{\"name\": \"centroid\", \"scope\": \"pool\", \"ties\": \"logarithm\"}");
    for (int i = 0; i < BATCH_SIZE; i++) {
        int last_row = (i % CLASS_COUNT + 1) * ROW_COUNT / CLASS_COUNT - 1;
        assert_int_equal(by_cluster->indices[i], last_row - i / CLASS_COUNT);
        assert_int_equal(from_pool->indices[i], ROW_COUNT - 1 - i);
    }
}

RUN_CASES(CASE(scbs_strategies_in_each_round_select_the_defined_row),
          CASE(saturated_rows_follow_the_tie_rule),
          CASE(centroid_scope_selects_by_cluster_or_from_the_pool))
