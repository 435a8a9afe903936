// ProbCover: repeatedly selects the point whose ball contains the most uncovered points.
#include <math.h>

#include "al/algorithms/cover.h"
#include "al/algorithms/kmeans.h"
#include "al/algorithms/purity_radius.h"
#include "al/selection/strategy.h"
#include "al/strategies/options.h"
#include "core/base/sort.h"

typedef struct {
    OptionalDouble radius;
} ProbCoverOptions;

static const Option OPTIONS[] = {
    {.name = "delta",
     .type = OPTION_DOUBLE,
     .help = "the balls' radius (default: the largest at which 95% of balls stay within a k-means "
             "cluster)",
     .min = 1e-6,
     .max = 2.1,
     .field = OPTION_FIELD(ProbCoverOptions, radius)},
    CANDIDATES_OPTION(nullptr),
    EXACT_OPTION,
    {},
};

typedef struct {
    Matrix embedding;
    float squared_radius;
    RadiusGraph *graph; // nullptr if the covering is approximate
    bool *is_candidate;
    int *center_indices; // the labeled rows, and then the selected ones
    int center_count;
    int target_count;
} CoverSearch;

static int get_cluster_count(const Pool *pool) {
    return MIN(MAX(pool->class_count, 2), pool->row_count);
}

static float get_squared_radius_option(const ProbCoverOptions *options) {
    return (float)(options->radius.value * options->radius.value);
}

static void connect_graph(const Pool *pool, const ProbCoverOptions *options, RadiusGraph *graph) {
    Matrix embedding = graph->distance_index.points.matrix;
    size_t max_pair_count = radius_graph_get_max_pair_count(embedding);
    if (options->radius.is_set) {
        radius_graph_connect(graph, get_squared_radius_option(options), max_pair_count);
        return;
    }
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        kmeans_fit(embedding, get_cluster_count(pool), 1, rng_derive_by_name(pool->rng, "purity"));
    radius_graph_connect_by_purity(graph, clusters.assignments, max_pair_count);
}

// The radius and the edges depend on no label, so all rounds on a pool share them.
static void load_or_connect_graph(const Pool *pool, const ProbCoverOptions *options,
                                  RadiusGraph *graph) {
    double radius = options->radius.is_set ? options->radius.value : 0;
    Hash key = hash_bytes(hash_string((Hash){}, "probcover graph"), &radius, sizeof radius);
    const RadiusGraph *cached_graph = pool_cache_find(pool->cache, key);
    if (cached_graph) {
        radius_graph_borrow_edges(graph, cached_graph);
        return;
    }
    connect_graph(pool, options, graph);
    pool_cache_put(pool->cache, key, radius_graph_move_edges(graph, &pool->cache->allocations));
}

// The squared radius of an approximate covering.
static float load_or_estimate_radius(const Pool *pool, const ProbCoverOptions *options,
                                     Matrix embedding) {
    if (options->radius.is_set) {
        return get_squared_radius_option(options);
    }
    Hash key = hash_string((Hash){}, "probcover radius");
    const float *cached_radius = pool_cache_find(pool->cache, key);
    if (cached_radius) {
        return *cached_radius;
    }
    float *squared_radius = ALLOCATION_LIST_NEW(&pool->cache->allocations, float, 1);
    *squared_radius = estimate_purity_radius(embedding, get_cluster_count(pool),
                                             rng_derive_by_name(pool->rng, "purity"));
    pool_cache_put(pool->cache, key, squared_radius);
    return *squared_radius;
}

// The median of the candidates' positive squared distances to a center; 0 if there is none.
static float compute_median_distance(const float *center_distances, const bool *is_candidate,
                                     int row_count) {
    AUTO_FREE double *distances = NEW(double, row_count);
    int distance_count = 0;
    for (int i = 0; i < row_count; i++) {
        if (is_candidate[i] && center_distances[i] > 0) {
            distances[distance_count++] = center_distances[i];
        }
    }
    sort_doubles(distances, distance_count);
    return (float)distances[distance_count / 2];
}

// Reduces the radius so that half of the candidates are uncovered.
static void shrink_radius(CoverSearch *search, const float *center_distances) {
    float median = compute_median_distance(center_distances, search->is_candidate,
                                           search->embedding.row_count);
    search->squared_radius = fminf(search->squared_radius, median);
    RadiusGraph *graph = search->graph;
    if (!graph) {
        return;
    }
    graph->squared_radius = search->squared_radius;
    // The edges may fit in memory at the smaller radius.
    if (!graph->edge_offsets && graph->squared_radius > 0) {
        radius_graph_connect(graph, graph->squared_radius,
                             radius_graph_get_max_pair_count(search->embedding));
    }
}

// Appends centers until there are `target_count`, or no candidate covers a new point.
static void cover_greedily(CoverSearch *search, const float *center_distances) {
    int row_count = search->embedding.row_count;
    AUTO_FREE bool *is_covered = NEW(bool, row_count);
    for (int i = 0; i < row_count; i++) {
        is_covered[i] = center_distances[i] < search->squared_radius;
    }
    OWNED(Cover) *cover = cover_create(&(CoverProblem){.points = search->embedding,
                                                       .squared_radius = search->squared_radius,
                                                       .graph = search->graph,
                                                       .is_covered = is_covered,
                                                       .is_candidate = search->is_candidate});
    while (search->center_count < search->target_count) {
        int row_index = cover_find_best(cover, SCORE_BY_GAIN);
        if (cover_get_gain(cover, row_index) == 0) {
            return;
        }
        search->center_indices[search->center_count++] = row_index;
        if (search->center_count < search->target_count) {
            cover_add_ball(cover, row_index);
        }
    }
}

static void select_centers(CoverSearch *search, Diagnostics *diagnostics) {
    for (int pass = 0; search->center_count < search->target_count; pass++) {
        if (pass > 0 && search->squared_radius == 0) {
            break;
        }
        AUTO_FREE float *center_distances = neighbors_compute_min_distances(
            search->embedding, search->center_indices, search->center_count);
        if (pass > 0) {
            shrink_radius(search, center_distances);
            diagnostics_set_number(diagnostics, "last_delta", sqrt((double)search->squared_radius));
        }
        if (search->squared_radius > 0) {
            cover_greedily(search, center_distances);
        }
    }
    // Any candidates that remain are duplicates of centers.
    for (int i = 0; search->center_count < search->target_count; i++) {
        if (search->is_candidate[i]) {
            search->center_indices[search->center_count++] = i;
        }
    }
}

static bool select_probcover(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    Matrix embedding;
    if (!pool_get_matrix(pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    int target_count = pool->labeled_count + request->budget;
    CoverSearch search = {
        .embedding = embedding,
        .is_candidate = pool_create_candidate_mask(pool, request->allocations),
        .center_indices = ALLOCATION_LIST_NEW(request->allocations, int, target_count),
        .center_count = pool->labeled_count,
        .target_count = target_count,
    };
    for (int i = 0; i < pool->labeled_count; i++) {
        search.center_indices[i] = pool->labeled_indices[i];
    }
    [[gnu::cleanup(radius_graph_deinit)]] RadiusGraph graph = {};
    if (strategy_config_is_approximate(request->config, pool->row_count)) {
        search.squared_radius = load_or_estimate_radius(pool, request->config->options, embedding);
    } else {
        graph = radius_graph_init(embedding);
        load_or_connect_graph(pool, request->config->options, &graph);
        search.graph = &graph;
        search.squared_radius = graph.squared_radius;
    }
    diagnostics_set_number(&selection->diagnostics, "delta", sqrt((double)search.squared_radius));
    select_centers(&search, &selection->diagnostics);
    memcpy(selection->indices, search.center_indices + pool->labeled_count,
           request->budget * sizeof(int));
    return true;
}

static unsigned get_extra_inputs(const StrategyConfig *config) {
    const ProbCoverOptions *options = config->options;
    return options->radius.is_set ? 0 : INPUT_CLASS_COUNT;
}

static int get_version(const StrategyConfig *config) {
    const ProbCoverOptions *options = config->options;
    return options->radius.is_set ? 0 : KMEANS_VERSION;
}

const Strategy PROBCOVER_STRATEGY = {
    .name = "probcover",
    .summary = "greedy covering of the embedding with balls",
    .required_inputs = INPUT_EMBEDDING,
    .approximates_large_pools = true,
    .options = OPTIONS,
    .options_bytes = sizeof(ProbCoverOptions),
    .select = select_probcover,
    .get_extra_inputs = get_extra_inputs,
    .get_version = get_version,
};
