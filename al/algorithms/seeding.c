// Rejection sampling gives the exact distribution without comparing every point with every selected
// one: draw by a stale distance, which is an upper bound, and accept with probability true / stale.
#include "al/algorithms/seeding.h"

#include <math.h>

#include "core/base/memory.h"

static constexpr int MAX_SERIAL_POINT_COUNT = 1024;

// A complete binary tree of sums. The root is nodes[1], and leaf i is nodes[leaf_count + i].
typedef struct {
    double *nodes;
    size_t leaf_count;
} SumTree;

static void sum_tree_set_leaf(SumTree *tree, int leaf, double weight) {
    tree->nodes[tree->leaf_count + leaf] = weight;
    for (size_t node = (tree->leaf_count + leaf) / 2; node > 0; node /= 2) {
        tree->nodes[node] = tree->nodes[2 * node] + tree->nodes[2 * node + 1];
    }
}

// Recomputes the sums after the leaves were written directly.
static void sum_tree_rebuild(SumTree *tree) {
    for (size_t node = tree->leaf_count - 1; node > 0; node--) {
        tree->nodes[node] = tree->nodes[2 * node] + tree->nodes[2 * node + 1];
    }
}

static int sum_tree_sample_leaf(const SumTree *tree, Rng *rng) {
    double target = rng_next_uniform(rng) * tree->nodes[1];
    size_t node = 1;
    while (node < tree->leaf_count) {
        node *= 2;
        if (target >= tree->nodes[node] && tree->nodes[node + 1] > 0) {
            target -= tree->nodes[node];
            node++;
        }
    }
    return (int)(node - tree->leaf_count);
}

// Rounding can make a computed distance negative.
static double compute_clamped_distance(MetricSpace space, int a, int b, double limit) {
    return fmax(space.compute_distance(space.context, a, b, limit), 0);
}

void seeding_select_points(MetricSpace space, Rng rng, int *selected_indices, int target_count) {
    size_t leaf_count = 2;
    while (leaf_count < (size_t)space.point_count) {
        leaf_count *= 2;
    }
    AUTO_FREE double *nodes = NEW(double, 2 * leaf_count);
    SumTree tree = {.nodes = nodes, .leaf_count = leaf_count};
    double *upper_bounds = nodes + leaf_count;
    // For each point, the number of selected points that its bound includes; 0 if it is selected.
    AUTO_FREE int *compared_counts = NEW(int, space.point_count);
#pragma omp parallel for if (space.point_count > MAX_SERIAL_POINT_COUNT)
    for (int i = 0; i < space.point_count; i++) {
        if (i != selected_indices[0]) {
            compared_counts[i] = 1;
            upper_bounds[i] = compute_clamped_distance(space, i, selected_indices[0], INFINITY);
        }
    }
    sum_tree_rebuild(&tree);

    bool is_uniform = false;
    int selected_count = 1;
    while (selected_count < target_count) {
        if (tree.nodes[1] == 0) {
            is_uniform = true;
            for (int i = 0; i < space.point_count; i++) {
                upper_bounds[i] = compared_counts[i] > 0 ? 1 : 0;
            }
            sum_tree_rebuild(&tree);
        }
        int point = sum_tree_sample_leaf(&tree, &rng);
        double distance = upper_bounds[point];
        double threshold = rng_next_uniform(&rng) * distance;
        while (!is_uniform && compared_counts[point] < selected_count && distance > threshold) {
            int other = selected_indices[compared_counts[point]];
            distance = fmin(distance, compute_clamped_distance(space, point, other, distance));
            compared_counts[point]++;
        }
        if (distance > threshold) {
            selected_indices[selected_count++] = point;
            compared_counts[point] = 0;
            distance = 0;
        }
        sum_tree_set_leaf(&tree, point, distance);
    }
}
