#include "nn/train/collapse.h"

// Rows are distinct if one is at least this far from the first.
static constexpr double MIN_COSINE_DISTANCE = 1e-4;

static double compute_dot_product(Matrix rows, int left_index, int right_index) {
    const float *left = matrix_get_row(rows, left_index);
    const float *right = matrix_get_row(rows, right_index);
    double sum = 0;
    for (int j = 0; j < rows.column_count; j++) {
        sum += (double)left[j] * right[j];
    }
    return sum;
}

bool collapse_is_detected(Matrix rows) {
    double first_squared_norm = compute_dot_product(rows, 0, 0);
    for (int i = 1; i < rows.row_count; i++) {
        double squared_norm = compute_dot_product(rows, i, i);
        bool is_only_one_zero = (squared_norm == 0) != (first_squared_norm == 0);
        double min_product = (1 - MIN_COSINE_DISTANCE) * sqrt(first_squared_norm * squared_norm);
        if (is_only_one_zero || compute_dot_product(rows, 0, i) < min_product) {
            return false;
        }
    }
    return true;
}
