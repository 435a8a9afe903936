// `auto` with a stub network. test_definitions.c has it without one.
#include "tests/al/selection_helpers.h"

constexpr int ROW_COUNT = 200;
constexpr int LABELED_COUNT = 2;
constexpr int CLASS_COUNT = 2;
// Row i is in group i % GROUP_COUNT: the combination of 2 embedding and 5 feature clusters.
// Groups 0 and 1 contain the labeled rows.
constexpr int GROUP_COUNT = 10;

typedef struct {
    int predicted_label; // for every row
    int call_count;
} LinearLearnerStub;

static bool predict_constant_label(void *context, const FitPredictRequest *request,
                                   float *probabilities, Error *) {
    const MemoryPool *memory = context;
    LinearLearnerStub *stub = memory->user_data;
    stub->call_count++;
    assert_true(request->learner == FIT_LINEAR_LEARNER);
    for (int i = 0; i < request->predicted_count * CLASS_COUNT; i++) {
        probabilities[i] = i % CLASS_COUNT == stub->predicted_label;
    }
    return true;
}

// The network predicts class 0 for all rows: confidently for the even ones, and barely for the odd
// ones. The linear learner predicts `linear_label`.
static Selection *select_with_stub_network(int linear_label, int budget) {
    static const float row_pair[2 * CLASS_COUNT] = {0.9999F, 0.0001F, 0.51F, 0.49F};
    float *probabilities = ALLOCATE(float, (size_t)ROW_COUNT *CLASS_COUNT);
    for (int i = 0; i < ROW_COUNT * CLASS_COUNT; i++) {
        probabilities[i] = row_pair[i % COUNT_OF(row_pair)];
    }
    Rng rng = rng_create(1);
    MemoryPool *memory = create_memory_pool((PoolArrays){
        .features = create_clustered_rows(&rng, ROW_COUNT, 64, 2, 0.05F),
        .class_count = CLASS_COUNT,
        .probabilities = {.data = probabilities,
                          .row_count = ROW_COUNT,
                          .column_count = CLASS_COUNT},
        .labeled_count = LABELED_COUNT,
    });
    memory->features = create_clustered_rows(&rng, ROW_COUNT, 64, 5, 0.05F);
    memory->pool.has_learned_features = true;
    memory->pool.source.fit_predict = predict_constant_label;
    LinearLearnerStub *stub = ALLOCATE(LinearLearnerStub, 1);
    stub->predicted_label = linear_label;
    memory->user_data = stub;

    Selection *selection = run_selection(memory, "\"auto\"", budget, 1);
    assert_int_equal(stub->call_count, 1);
    return selection;
}

static int count_rows_in_group(const int *row_indices, int row_count, int group) {
    int member_count = 0;
    for (int i = 0; i < row_count; i++) {
        member_count += row_indices[i] % GROUP_COUNT == group;
    }
    return member_count;
}

TEST(auto_with_zero_agreement_selects_one_row_of_each_unlabeled_group) {
    constexpr int budget = GROUP_COUNT - LABELED_COUNT;
    OWNED(Selection) *selection = select_with_stub_network(1, budget);
    for (int group = 0; group < GROUP_COUNT; group++) {
        int actual_count = count_rows_in_group(selection->indices, budget, group);
        int expected_count = group < LABELED_COUNT ? 0 : 1;
        EXPECT(actual_count == expected_count, "group %d has %d selected rows, expected %d", group,
               actual_count, expected_count);
    }
}

TEST(auto_with_full_agreement_selects_uncertain_rows) {
    static const int uncertain_unlabeled_groups[] = {3, 5, 7, 9};
    constexpr int budget = 8;
    constexpr int leading_count = COUNT_OF(uncertain_unlabeled_groups);
    OWNED(Selection) *selection = select_with_stub_network(0, budget);
    for (int i = 0; i < leading_count; i++) {
        int group = uncertain_unlabeled_groups[i];
        int actual_count = count_rows_in_group(selection->indices, leading_count, group);
        EXPECT(actual_count == 1, "group %d has %d of the first %d selected rows, expected 1",
               group, actual_count, leading_count);
    }
    for (int i = 0; i < budget; i++) {
        EXPECT(selection->indices[i] % 2 == 1,
               "step %d selects row %d, whose prediction is confident", i, selection->indices[i]);
    }
}

RUN_CASES(CASE(auto_with_zero_agreement_selects_one_row_of_each_unlabeled_group),
          CASE(auto_with_full_agreement_selects_uncertain_rows))
