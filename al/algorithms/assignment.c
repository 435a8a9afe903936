#include "al/algorithms/assignment.h"

#include <math.h>

#include "core/base/memory.h"

// Rows are added one at a time along a shortest augmenting path. Each path starts at the virtual
// column `n`, so the arrays that are indexed by column have n + 1 entries.
typedef struct {
    const double *scores;
    int n;
    double *row_potentials;
    double *column_potentials;
    double *slacks;
    int *matched_rows; // by column; -1 if it is unmatched
    int *previous_columns;
    bool *is_visited;
} HungarianState;

// Lowers the slacks through the row that is matched to `column`, and returns the unvisited column
// with the minimum slack.
static int relax_columns(HungarianState *state, int column) {
    int row = state->matched_rows[column];
    const double *scores = state->scores + (size_t)row * state->n;
    int next_column = -1;
    for (int j = 0; j < state->n; j++) {
        if (state->is_visited[j]) {
            continue;
        }
        double reduced_cost = -scores[j] - state->row_potentials[row] - state->column_potentials[j];
        if (reduced_cost < state->slacks[j]) {
            state->slacks[j] = reduced_cost;
            state->previous_columns[j] = column;
        }
        if (next_column < 0 || state->slacks[j] < state->slacks[next_column]) {
            next_column = j;
        }
    }
    return next_column;
}

static void update_potentials(HungarianState *state, double delta) {
    for (int j = 0; j <= state->n; j++) {
        if (state->is_visited[j]) {
            state->row_potentials[state->matched_rows[j]] += delta;
            state->column_potentials[j] -= delta;
        } else {
            state->slacks[j] -= delta;
        }
    }
}

static void match_row(HungarianState *state, int row) {
    for (int j = 0; j <= state->n; j++) {
        state->slacks[j] = INFINITY;
        state->is_visited[j] = false;
    }
    int column = state->n;
    state->matched_rows[column] = row;
    while (state->matched_rows[column] >= 0) {
        state->is_visited[column] = true;
        column = relax_columns(state, column);
        update_potentials(state, state->slacks[column]);
    }
    while (column != state->n) {
        int previous_column = state->previous_columns[column];
        state->matched_rows[column] = state->matched_rows[previous_column];
        column = previous_column;
    }
}

int *assignment_maximize(const double *scores, int row_count) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    int n = row_count;
    HungarianState state = {.scores = scores,
                            .n = n,
                            .row_potentials = ALLOCATION_LIST_NEW(&allocations, double, n),
                            .column_potentials = ALLOCATION_LIST_NEW(&allocations, double, n + 1),
                            .slacks = ALLOCATION_LIST_NEW(&allocations, double, n + 1),
                            .matched_rows = ALLOCATION_LIST_NEW(&allocations, int, n + 1),
                            .previous_columns = ALLOCATION_LIST_NEW(&allocations, int, n + 1),
                            .is_visited = ALLOCATION_LIST_NEW(&allocations, bool, n + 1)};
    for (int column = 0; column < n; column++) {
        state.matched_rows[column] = -1;
    }
    for (int row = 0; row < n; row++) {
        match_row(&state, row);
    }
    int *matched_columns = NEW(int, n);
    for (int column = 0; column < n; column++) {
        matched_columns[state.matched_rows[column]] = column;
    }
    return matched_columns;
}

int *assign_classes_to_clusters(Matrix memberships, const int *labeled_indices, const int *labels,
                                int labeled_count) {
    int cluster_count = memberships.column_count;
    AUTO_FREE double *joint_counts = NEW(double, (size_t)cluster_count *cluster_count);
    for (int i = 0; i < labeled_count; i++) {
        int cluster = vector_argmax(matrix_get_row(memberships, labeled_indices[i]), cluster_count);
        joint_counts[(size_t)cluster * cluster_count + labels[i]]++;
    }
    return assignment_maximize(joint_counts, cluster_count);
}
