// The loss function and the learning-rate schedule, at values that are known in closed form.
#include "nn/train/losses.h"
#include "nn/train/schedule.h"
#include "tests/support/support.h"

TEST(cross_entropy_with_large_logits_does_not_overflow) {
    float logits[] = {1000, 0, 0, 0};
    const int labels[] = {1, 0};
    const double expected_gradient[] = {0.5, -0.5, -0.25, 0.25};
    double loss = compute_cross_entropy(logits, labels, 2, 2);
    EXPECT_NEAR(loss, (1000 + log(2)) / 2, 1e-9);
    assert_true(compute_relative_error(logits, expected_gradient, COUNT_OF(logits)) < 1e-7);
}

TEST(cosine_schedule_at_start_and_midpoint_matches_formula) {
    EXPECT_NEAR(compute_cosine_learning_rate(0.4, 0.1, 0, 50), 0.4, 1e-12);
    EXPECT_NEAR(compute_cosine_learning_rate(0.4, 0.1, 25, 50), 0.25, 1e-12);
}

RUN_CASES(CASE(cross_entropy_with_large_logits_does_not_overflow),
          CASE(cosine_schedule_at_start_and_midpoint_matches_formula))
