#include "nn/math/eigen.h"

#include <arpack.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/sort.h"
#include "nn/math/solver_lock.h"

constexpr int MAX_DENSE_NODE_COUNT = 300;
constexpr int MAX_SERIAL_NODE_COUNT = 2048;
constexpr int MAX_RESTART_COUNT = 5000;
constexpr double TOLERANCE = 1e-8;
constexpr double NORMALIZED_TOLERANCE = 1e-5;

// The matrix S L S, for a diagonal S.
typedef struct {
    const SparseGraph *graph;
    double *node_scales;   // the diagonal of S
    double *scaled_values; // scratch, for each node
    double tolerance;
} Laplacian;

// A connected component and its eigenpairs.
typedef struct {
    const Laplacian *laplacian;
    const int *nodes;
    int node_count;
    int eigenpair_count;
    double *eigenvalues;
    double *eigenvectors; // eigenpair_count x node_count
} Component;

// y = S L S x.
static void multiply_laplacian(const Component *component, const double *x, double *y) {
    const SparseGraph *graph = component->laplacian->graph;
    const double *scales = component->laplacian->node_scales;
    double *values = component->laplacian->scaled_values;
    for (int i = 0; i < component->node_count; i++) {
        values[component->nodes[i]] = scales[component->nodes[i]] * x[i];
    }
#pragma omp parallel for if (component->node_count > MAX_SERIAL_NODE_COUNT)
    for (int i = 0; i < component->node_count; i++) {
        int node = component->nodes[i];
        double sum = 0;
        for (size_t edge = graph->edge_offsets[node]; edge < graph->edge_offsets[node + 1];
             edge++) {
            sum += graph->edge_weights[edge] * (values[node] - values[graph->edge_targets[edge]]);
        }
        y[i] = scales[node] * sum;
    }
}

// Returns LAPACK's status, which is 0 on success.
static int solve_dense(Component *component, AllocationList *allocations) {
    size_t node_count = component->node_count;
    size_t entry_count = node_count * node_count;
    component->eigenvalues = ALLOCATION_LIST_NEW(allocations, double, node_count);
    component->eigenvectors = ALLOCATION_LIST_NEW(allocations, double, entry_count);
    AUTO_FREE double *basis_vector = NEW(double, node_count);
    for (size_t i = 0; i < node_count; i++) {
        basis_vector[i] = 1;
        multiply_laplacian(component, basis_vector, component->eigenvectors + i * node_count);
        basis_vector[i] = 0;
    }
    return LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', component->node_count,
                          component->eigenvectors, component->node_count, component->eigenvalues);
}

// Implicitly restarted Lanczos on L + I, because ARPACK's tolerance is relative to the eigenvalue,
// and L has a zero eigenvalue. Returns ARPACK's status, which is 0 on success.
static int solve_sparse(Component *component, AllocationList *allocations) {
    double tolerance = component->laplacian->tolerance;
    a_int node_count = component->node_count;
    a_int eigenpair_count = component->eigenpair_count;
    a_int basis_size = MAX(2 * eigenpair_count + 20, 40);
    basis_size = MIN(basis_size, node_count);
    a_int work_size = basis_size * (basis_size + 8);
    AUTO_FREE double *residual = NEW(double, node_count);
    AUTO_FREE double *lanczos_basis = NEW(double, (size_t)basis_size *(size_t)node_count);
    AUTO_FREE double *work_vectors = NEW(double, 3 * (size_t)node_count);
    AUTO_FREE double *work = NEW(double, work_size);
    Rng rng = rng_create(0);
    for (int i = 0; i < node_count; i++) {
        residual[i] = rng_next_in_range(&rng, -1, 1);
    }

    // ARPACK's IPARAM (exact shifts, the iteration limit, regular mode), IPNTR, IDO and INFO.
    a_int parameters[11] = {[0] = 1, [2] = MAX_RESTART_COUNT, [6] = 1};
    a_int work_offsets[14] = {};
    a_int request = 0;
    a_int status = 1; // `residual` holds the starting vector
    while (true) {
        context_throw_if_canceled();
        dsaupd_c(&request, "I", node_count, "SA", eigenpair_count, tolerance, residual, basis_size,
                 lanczos_basis, node_count, parameters, work_offsets, work_vectors, work, work_size,
                 &status);
        if (abs(request) != 1) { // 1 and -1 request a matrix-vector product
            break;
        }
        const double *x = work_vectors + work_offsets[0] - 1;
        double *y = work_vectors + work_offsets[1] - 1;
        multiply_laplacian(component, x, y);
        for (int i = 0; i < node_count; i++) {
            y[i] += x[i];
        }
    }
    if (status != 0) {
        return status;
    }

    size_t entry_count = (size_t)node_count * eigenpair_count;
    component->eigenvalues = ALLOCATION_LIST_NEW(allocations, double, eigenpair_count);
    component->eigenvectors = ALLOCATION_LIST_NEW(allocations, double, entry_count);
    AUTO_FREE a_int *selection_work = NEW(a_int, basis_size);
    dseupd_c(1, "A", selection_work, component->eigenvalues, component->eigenvectors, node_count, 0,
             "I", node_count, "SA", eigenpair_count, tolerance, residual, basis_size, lanczos_basis,
             node_count, parameters, work_offsets, work_vectors, work, work_size, &status);
    for (int i = 0; i < eigenpair_count; i++) {
        component->eigenvalues[i] -= 1;
    }
    return status;
}

static bool solve_component(Component *component, AllocationList *allocations, Error *error) {
    [[maybe_unused, gnu::cleanup(solver_lock_release)]] pthread_mutex_t *lock =
        solver_lock_acquire();
    bool is_small =
        component->node_count <= MAX(MAX_DENSE_NODE_COUNT, 2 * component->eigenpair_count);
    int status =
        is_small ? solve_dense(component, allocations) : solve_sparse(component, allocations);
    if (status != 0) {
        return error_set_system(error,
                                "the graph's eigenvectors did not converge (solver status %d for a "
                                "component of %d nodes); try another number of neighbours",
                                status, component->node_count);
    }
    component->eigenvalues[0] = 0; // exactly, so that ties go to the larger component
    return true;
}

// Breadth-first search over the nodes that are not yet visited. Returns the component's node count.
static int collect_component(const SparseGraph *graph, int root, int *nodes, bool *is_visited) {
    nodes[0] = root;
    is_visited[root] = true;
    int node_count = 1;
    for (int i = 0; i < node_count; i++) {
        int node = nodes[i];
        for (size_t edge = graph->edge_offsets[node]; edge < graph->edge_offsets[node + 1];
             edge++) {
            int neighbor = graph->edge_targets[edge];
            if (!is_visited[neighbor]) {
                is_visited[neighbor] = true;
                nodes[node_count++] = neighbor;
            }
        }
    }
    return node_count;
}

// Returns the components in descending order of size. `allocations` owns them.
static Component *find_components(const Laplacian *laplacian, AllocationList *allocations,
                                  int *component_count) {
    const SparseGraph *graph = laplacian->graph;
    int *nodes = ALLOCATION_LIST_NEW(allocations, int, graph->node_count);
    AUTO_FREE bool *is_visited = NEW(bool, graph->node_count);
    AUTO_FREE Component *unsorted = NEW(Component, graph->node_count);
    AUTO_FREE double *sizes = NEW(double, graph->node_count);
    int count = 0;
    for (int root = 0; root < graph->node_count; root++) {
        if (is_visited[root]) {
            continue;
        }
        int node_count = collect_component(graph, root, nodes, is_visited);
        unsorted[count] = (Component){
            .laplacian = laplacian,
            .nodes = nodes,
            .node_count = node_count,
        };
        sizes[count] = node_count;
        nodes += node_count;
        count++;
    }

    AUTO_FREE int *order = argsort_descending(sizes, count);
    Component *components = ALLOCATION_LIST_NEW(allocations, Component, count);
    for (int i = 0; i < count; i++) {
        components[i] = unsorted[order[i]];
    }
    *component_count = count;
    return components;
}

// The component whose next unused eigenvalue is the smallest. Ties go to the lower index.
static int find_next_component(const Component *components, int component_count,
                               const int *used_counts) {
    int best = -1;
    for (int i = 0; i < component_count; i++) {
        if (used_counts[i] == components[i].eigenpair_count) {
            continue;
        }
        double eigenvalue = components[i].eigenvalues[used_counts[i]];
        if (best < 0 || eigenvalue < components[best].eigenvalues[used_counts[best]]) {
            best = i;
        }
    }
    return best;
}

static Laplacian create_laplacian(const SparseGraph *graph, bool is_normalized,
                                  AllocationList *allocations) {
    Laplacian laplacian = {
        .graph = graph,
        .node_scales = ALLOCATION_LIST_NEW(allocations, double, graph->node_count),
        .scaled_values = ALLOCATION_LIST_NEW(allocations, double, graph->node_count),
        .tolerance = is_normalized ? NORMALIZED_TOLERANCE : TOLERANCE,
    };
    for (int node = 0; node < graph->node_count; node++) {
        double degree = 0;
        for (size_t edge = graph->edge_offsets[node]; edge < graph->edge_offsets[node + 1];
             edge++) {
            degree += graph->edge_weights[edge];
        }
        laplacian.node_scales[node] = is_normalized && degree > 0 ? 1 / sqrt(degree) : 1;
    }
    return laplacian;
}

static bool compute_eigenpairs(const SparseGraph *graph, bool is_normalized, int eigenpair_count,
                               double *eigenvalues, float *eigenvectors, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Laplacian laplacian = create_laplacian(graph, is_normalized, &allocations);
    int component_count;
    Component *components = find_components(&laplacian, &allocations, &component_count);
    component_count = MIN(component_count, eigenpair_count);
    // Each of the other components contributes a zero eigenvalue.
    int max_count_per_component = eigenpair_count - (component_count - 1);
    for (int i = 0; i < component_count; i++) {
        components[i].eigenpair_count = MIN(max_count_per_component, components[i].node_count);
        if (!solve_component(&components[i], &allocations, error)) {
            return false;
        }
    }

    // Merges the components' sorted eigenpairs.
    memset(eigenvectors, 0, sizeof(float) * graph->node_count * eigenpair_count);
    AUTO_FREE int *used_counts = NEW(int, component_count);
    for (int column = 0; column < eigenpair_count; column++) {
        int component_index = find_next_component(components, component_count, used_counts);
        const Component *component = &components[component_index];
        size_t rank = used_counts[component_index];
        used_counts[component_index]++;
        eigenvalues[column] = component->eigenvalues[rank];
        const double *eigenvector = component->eigenvectors + rank * component->node_count;
        for (int i = 0; i < component->node_count; i++) {
            eigenvectors[(size_t)component->nodes[i] * eigenpair_count + column] =
                (float)eigenvector[i];
        }
    }
    return true;
}

bool laplacian_compute_eigenpairs(const SparseGraph *graph, int eigenpair_count,
                                  double *eigenvalues, float *eigenvectors, Error *error) {
    return compute_eigenpairs(graph, false, eigenpair_count, eigenvalues, eigenvectors, error);
}

bool laplacian_compute_normalized_eigenpairs(const SparseGraph *graph, int eigenpair_count,
                                             double *eigenvalues, float *eigenvectors,
                                             Error *error) {
    return compute_eigenpairs(graph, true, eigenpair_count, eigenvalues, eigenvectors, error);
}
