// DCoM's radii and gains in later rounds, against a direct evaluation of their definitions.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 300;
constexpr int KNOWN_COUNT = 4;
constexpr int LABELED_COUNT = 12;
constexpr double MEAN_KNOWN_RADIUS = 0.55;

static MemoryPool *create_pool(int seed) {
    Rng rng = rng_create(seed);
    return create_memory_pool(
        (PoolArrays){.features = create_clustered_rows(&rng, ROW_COUNT, 5, 3, 0.8F),
                     .class_count = 3,
                     .labeled_count = LABELED_COUNT});
}

// The steepness makes the competence negligible below full coverage.
static Selection *select_next_round(const MemoryPool *memory) {
    double radii[KNOWN_COUNT] = {0.3, 0.9, 0.4, 0.6};
    StrategyState previous = {.radii = radii, .radius_count = KNOWN_COUNT};
    SelectionRequest request = {.pool = &memory->pool, .budget = 1, .previous_state = &previous};
    return run_request(request, "{\"name\": \"dcom\", \"midpoint\": 1, \"steepness\": 500}");
}

static bool is_in_ball(const MemoryPool *memory, int center, double radius, int row) {
    return compute_reference_distance(memory->embedding, center, row) < radius * radius;
}

static bool is_covered(const MemoryPool *memory, const double *radii, double max_radius, int row) {
    for (int center = 0; center < LABELED_COUNT; center++) {
        if (is_in_ball(memory, center, fmin(radii[center], max_radius), row)) {
            return true;
        }
    }
    return false;
}

static double compute_purity(const MemoryPool *memory, int center, double radius) {
    int ball_count = 0;
    int matching_count = 0;
    for (int row = 0; row < ROW_COUNT; row++) {
        if (is_in_ball(memory, center, radius, row)) {
            int predicted_label = vector_argmax(matrix_get_row(memory->probabilities, row), 3);
            ball_count++;
            matching_count += predicted_label == memory->pool.labels[center];
        }
    }
    return (double)matching_count / ball_count;
}

static double search_radius(const MemoryPool *memory, int center, double min_purity) {
    double low = 0;
    double high = 1.1;
    while (high - low > 0.05) {
        double middle = (low + high) / 2;
        if (compute_purity(memory, center, middle) < min_purity) {
            high = middle;
        } else {
            low = middle;
        }
    }
    return round(50 * (low + high)) / 100;
}

TEST(new_radii_are_bisected_at_the_purity_of_the_current_coverage) {
    for (int seed = 1; seed <= 5; seed++) {
        const MemoryPool *memory = create_pool(seed);
        OWNED(Selection) *selection = select_next_round(memory);
        double start_radii[LABELED_COUNT];
        for (int center = 0; center < LABELED_COUNT; center++) {
            start_radii[center] =
                center < KNOWN_COUNT ? selection->state.radii[center] : MEAN_KNOWN_RADIUS;
        }
        int covered_count = 0;
        for (int row = 0; row < ROW_COUNT; row++) {
            covered_count += is_covered(memory, start_radii, INFINITY, row);
        }
        double min_purity = 0.2 * covered_count / ROW_COUNT + 0.4;
        EXPECT_NEAR(selection->state.radii[1], 0.9, 0);
        for (int center = KNOWN_COUNT; center < LABELED_COUNT; center++) {
            double expected_radius = search_radius(memory, center, min_purity);
            EXPECT_NEAR(selection->state.radii[center], expected_radius, 1e-9);
        }
    }
}

static int count_newly_covered(const MemoryPool *memory, const double *radii, int center) {
    double mean_radius = 0;
    for (int index = 0; index < LABELED_COUNT; index++) {
        mean_radius += radii[index] / LABELED_COUNT;
    }
    int gain = 0;
    for (int row = 0; row < ROW_COUNT; row++) {
        gain += is_in_ball(memory, center, mean_radius, row) &&
                !is_covered(memory, radii, mean_radius, row);
    }
    return gain;
}

TEST(gain_limits_the_labeled_balls_to_the_mean_radius) {
    for (int seed = 1; seed <= 5; seed++) {
        const MemoryPool *memory = create_pool(seed);
        OWNED(Selection) *selection = select_next_round(memory);
        int max_gain = 0;
        for (int row = LABELED_COUNT; row < ROW_COUNT; row++) {
            int gain = count_newly_covered(memory, selection->state.radii, row);
            max_gain = MAX(max_gain, gain);
        }
        assert_int_equal(count_newly_covered(memory, selection->state.radii, selection->indices[0]),
                         max_gain);
    }
}

RUN_CASES(CASE(new_radii_are_bisected_at_the_purity_of_the_current_coverage),
          CASE(gain_limits_the_labeled_balls_to_the_mean_radius))
