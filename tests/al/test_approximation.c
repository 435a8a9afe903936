// The near-linear algorithms for large pools, against the exact ones.
#include "al/algorithms/approximate_neighbors.h"
#include "al/algorithms/gain_estimator.h"
#include "al/algorithms/herding.h"
#include "tests/al/selection_helpers.h"

static constexpr int LARGE_ROW_COUNT = MAX_EXACT_ROW_COUNT + 1;
static constexpr int CLASS_COUNT = 10;
static constexpr int LABELED_COUNT = 20;
static constexpr int BUDGET = 40;

static Matrix create_points(int row_count, int column_count, float stddev) {
    Rng rng = rng_create(1);
    return create_clustered_rows(&rng, row_count, column_count, CLASS_COUNT, stddev);
}

static MemoryPool *create_pool(Matrix points) {
    return create_memory_pool((PoolArrays){
        .features = points, .class_count = CLASS_COUNT, .labeled_count = LABELED_COUNT});
}

static double sum_coverage(Matrix points, CoverageKernel kernel, const int *center_indices,
                           int center_count) {
    AUTO_FREE float *distances =
        neighbors_compute_min_distances(points, center_indices, center_count);
    double sum = 0;
    for (int i = 0; i < points.row_count; i++) {
        sum += coverage_kernel_evaluate(kernel, distances[i]);
    }
    return sum;
}

// How much the strategy's selection adds to the coverage of the labeled rows.
static double measure_gain(const MemoryPool *memory, const char *settings, CoverageKernel kernel) {
    OWNED(Selection) *selection = run_selection(memory, settings, BUDGET, 1);
    int center_indices[LABELED_COUNT + BUDGET];
    memcpy(center_indices, memory->pool.labeled_indices, LABELED_COUNT * sizeof(int));
    memcpy(center_indices + LABELED_COUNT, selection->indices, BUDGET * sizeof(int));
    return sum_coverage(memory->embedding, kernel, center_indices, LABELED_COUNT + BUDGET) -
           sum_coverage(memory->embedding, kernel, center_indices, LABELED_COUNT);
}

TEST(approximate_gain_is_near_the_exact_gain) {
    static const struct {
        const char *settings;
        CoverageKernel kernel;
    } cases[] = {
        {.settings = "\"name\": \"maxherding\"", .kernel = {.gamma = 1}},
        {.settings = "\"name\": \"probcover\", \"delta\": 0.5",
         .kernel = {.squared_radius = 0.25F}},
        {.settings = "\"name\": \"dcom\", \"delta\": 0.5", .kernel = {.squared_radius = 0.25F}},
    };
    const MemoryPool *memory = create_pool(create_points(LARGE_ROW_COUNT, 16, 0.7F));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *settings = cases[i].settings;
        double gain = measure_gain(memory, FORMAT("{%s}", settings), cases[i].kernel);
        double exact_gain =
            measure_gain(memory, FORMAT("{%s, \"exact\": true}", settings), cases[i].kernel);
        EXPECT(exact_gain > 10 * BUDGET && gain >= 0.99 * exact_gain, "%s: %g, and exactly %g",
               settings, gain, exact_gain);
    }
}

TEST(approximate_selection_is_independent_of_the_thread_count) {
    const MemoryPool *memory = create_pool(create_points(LARGE_ROW_COUNT, 16, 0.7F));
    set_thread_count(1);
    OWNED(Selection) *serial = run_selection(memory, "\"uherding\"", BUDGET, 1);
    set_thread_count(3);
    OWNED(Selection) *parallel = run_selection(memory, "\"uherding\"", BUDGET, 1);
    assert_memory_equal(serial->indices, parallel->indices, BUDGET * sizeof(int));
}

// Row i equals row i % distinct_count, so some cells are empty and the others are large.
TEST(approximate_selection_takes_each_distinct_row_before_any_copy) {
    constexpr int distinct_count = 30;
    int *source_indices = ALLOCATE(int, LARGE_ROW_COUNT);
    for (int i = 0; i < LARGE_ROW_COUNT; i++) {
        source_indices[i] = i % distinct_count;
    }
    Matrix points = {.row_count = LARGE_ROW_COUNT, .column_count = 8};
    points.data =
        allocation_list_add(&scratch, matrix_gather_rows(create_points(distinct_count, 8, 1),
                                                         source_indices, LARGE_ROW_COUNT));
    const MemoryPool *memory = create_pool(points);
    static const char *const names[] = {"\"maxherding\"", "\"probcover\""};
    for (int i = 0; i < COUNT_OF(names); i++) {
        OWNED(Selection) *selection = run_selection(memory, names[i], BUDGET, 1);
        bool is_selected[distinct_count] = {};
        for (int step = 0; step < distinct_count - LABELED_COUNT; step++) {
            int source_index = source_indices[selection->indices[step]];
            EXPECT(source_index >= LABELED_COUNT && !is_selected[source_index],
                   "%s selected a copy in step %d", names[i], step);
            is_selected[source_index] = true;
        }
    }
}

static double compute_reference_gain(const CoveredPoints *points, int candidate) {
    const float *row = row_set_get_row(points->index->points, candidate);
    double gain = 0;
    for (int column = 0; column < points->index->points.row_count; column++) {
        float distance = distance_index_compute_distance(points->index, row, column);
        float kernel_value = coverage_kernel_evaluate(points->kernel, distance);
        gain += points->weights[column] * fmaxf(kernel_value - points->coverages[column], 0);
    }
    return gain;
}

// After a rise in coverage, the estimates' total relative error at evenly spaced columns.
static double measure_estimate_bias(int row_count, bool uses_all_pairs) {
    Matrix matrix = create_points(row_count, 16, 0.7F);
    CellPartition partition = cell_partition_create(matrix, &scratch);
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index = distance_index_init(
        (RowSet){.matrix = matrix, .row_indices = partition.row_indices, .row_count = row_count},
        row_count);
    float *weights = ALLOCATE(float, row_count);
    float *coverages = ALLOCATE(float, row_count);
    for (int column = 0; column < row_count; column++) {
        weights[column] = (float)(column % 3);
    }
    CoveredPoints points = {.partition = &partition,
                            .index = &index,
                            .kernel = {.gamma = 1},
                            .weights = weights,
                            .coverages = coverages};
    GainEstimator estimator = gain_estimator_create(points, uses_all_pairs, &scratch);
    gain_estimator_update(&estimator);
    for (int column = 0; column < row_count; column += 2) {
        coverages[column] = 0.3F;
    }
    gain_estimator_update(&estimator);
    double estimate_sum = 0;
    double reference_sum = 0;
    for (int column = 0; column < row_count; column += 50) {
        estimate_sum += estimator.gains[column];
        reference_sum += compute_reference_gain(&points, column);
    }
    return estimate_sum / reference_sum - 1;
}

TEST(estimated_gains_are_unbiased) {
    EXPECT_NEAR(measure_estimate_bias(2000, true), 0, 1e-5);
    EXPECT_NEAR(measure_estimate_bias(8000, false), 0, 0.02);
}

// The greedy selection from no centers, with all weights 1, from the whole kernel matrix.
static void select_reference(Matrix points, CoverageKernel kernel, int budget,
                             int *selected_indices) {
    size_t row_count = points.row_count;
    const RowKernels *kernels = row_kernels_get_current();
    AUTO_FREE float *values = NEW(float, row_count *row_count);
    for (size_t i = 0; i < row_count * row_count; i++) {
        values[i] = coverage_kernel_evaluate(
            kernel, kernels->compute_squared_distance(matrix_get_row(points, (int)(i / row_count)),
                                                      matrix_get_row(points, (int)(i % row_count)),
                                                      points.column_count));
    }
    AUTO_FREE float *coverages = NEW(float, row_count);
    AUTO_FREE double *gains = NEW(double, row_count);
    for (int step = 0; step < budget; step++) {
        for (size_t row = 0; row < row_count; row++) {
            gains[row] = 0;
            for (size_t n = 0; n < row_count; n++) {
                gains[row] += MAX((double)values[row * row_count + n] - coverages[n], 0);
            }
        }
        AUTO_FREE int *order = argsort_descending(gains, points.row_count);
        selected_indices[step] = order[0];
        for (size_t n = 0; n < row_count; n++) {
            coverages[n] = fmaxf(coverages[n], values[order[0] * row_count + n]);
        }
    }
}

// The gains of Gaussian noise differ by less than the margin of the quantized bounds.
TEST(exact_herding_of_wide_noise_equals_the_reference) {
    constexpr int row_count = 1500;
    constexpr int budget = 12;
    Matrix points = create_points(row_count, 768, 100);
    float *weights = ALLOCATE(float, row_count);
    for (int i = 0; i < row_count; i++) {
        weights[i] = 1;
    }
    HerdingProblem problem = {
        .points = points,
        .weights = weights,
        .length_scale = 1,
        .candidate_indices = allocation_list_add(&scratch, create_index_range(row_count)),
        .candidate_count = row_count,
    };
    int selected_indices[budget];
    int expected_indices[budget];
    herding_select(&problem, budget, selected_indices);
    select_reference(points, (CoverageKernel){.gamma = 1}, budget, expected_indices);
    assert_memory_equal(selected_indices, expected_indices, sizeof selected_indices);
}

TEST(approximate_neighbors_have_a_high_recall) {
    constexpr int k = 5;
    Matrix points = create_points(12'000, 16, 0.7F);
    RowSet rows = row_set_from_matrix(points);
    AUTO_FREE Neighbor *neighbors = neighbors_find_approximate(points, k);
    AUTO_FREE Neighbor *expected = neighbors_find_nearest(rows, rows, k, true);
    int matching_count = 0;
    for (int i = 0; i < points.row_count * k; i++) {
        matching_count += neighbors[i].column == expected[i].column;
    }
    EXPECT(matching_count > 0.95 * points.row_count * k, "%d neighbors match", matching_count);
}

static bool does_key_change(const char *settings, int row_count) {
    OWNED(StrategyConfig) *config = parse_strategy(settings);
    return !hash_equals(strategy_config_extend_key_by_pool_size((Hash){}, config, row_count),
                        (Hash){});
}

TEST(only_approximate_selections_get_new_store_keys) {
    assert_true(does_key_change("\"probcover\"", LARGE_ROW_COUNT));
    assert_true(does_key_change("\"misal\"", LARGE_ROW_COUNT));
    assert_false(does_key_change("\"probcover\"", MAX_EXACT_ROW_COUNT));
    assert_false(does_key_change("\"typiclust\"", LARGE_ROW_COUNT));
    assert_false(does_key_change("{\"name\": \"probcover\", \"exact\": true}", LARGE_ROW_COUNT));
}

RUN_CASES(CASE(approximate_gain_is_near_the_exact_gain),
          CASE(approximate_selection_is_independent_of_the_thread_count),
          CASE(approximate_selection_takes_each_distinct_row_before_any_copy),
          CASE(estimated_gains_are_unbiased),
          CASE(exact_herding_of_wide_noise_equals_the_reference),
          CASE(approximate_neighbors_have_a_high_recall),
          CASE(only_approximate_selections_get_new_store_keys))
