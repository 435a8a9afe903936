// DCoM: selects by coverage while the labeled balls cover little of the pool, and by uncertainty
// once they cover most of it. Each labeled row has its own radius, which StrategyState carries from
// round to round.
#include <math.h>

#include "al/algorithms/cover.h"
#include "al/algorithms/purity_radius.h"
#include "al/algorithms/uncertainty.h"
#include "al/selection/strategy.h"
#include "al/strategies/options.h"

typedef struct {
    double initial_radius;
    double midpoint;
    double steepness;
} DcomOptions;

static const Option OPTIONS[] = {
    {.name = "delta",
     .type = OPTION_DOUBLE,
     .default_value = "0.6",
     .help = "the radius of the first labelled points",
     .min = 1e-6,
     .max = 2.1,
     .field = OPTION_FIELD(DcomOptions, initial_radius)},
    {.name = "midpoint",
     .type = OPTION_DOUBLE,
     .default_value = "0.8",
     .help = "a: the coverage at which uncertainty starts to dominate",
     .min = 0,
     .max = 1,
     .field = OPTION_FIELD(DcomOptions, midpoint)},
    {.name = "steepness",
     .type = OPTION_DOUBLE,
     .default_value = "50",
     .help = "k: the steepness of that transition",
     .min = 0,
     .max = 500,
     .field = OPTION_FIELD(DcomOptions, steepness)},
    CANDIDATES_OPTION(nullptr),
    EXACT_OPTION,
    {},
};

static double compute_mean_radius(const double *radii, int radius_count,
                                  const DcomOptions *options) {
    if (radius_count == 0) {
        return options->initial_radius;
    }
    double mean = 0;
    for (int i = 0; i < radius_count; i++) {
        mean += radii[i] / radius_count;
    }
    return mean;
}

static double round_radius(double radius) {
    return round(100 * radius) / 100;
}

// The fraction of all rows that lie within the radius of a labeled row.
static double compute_coverage(RowSet labeled_rows, const double *radii) {
    AUTO_FREE bool *is_covered = compute_covered_mask(labeled_rows, radii);
    int covered_count = 0;
    for (int i = 0; i < labeled_rows.matrix.row_count; i++) {
        covered_count += is_covered[i];
    }
    return (double)covered_count / labeled_rows.matrix.row_count;
}

// Rows labeled since the previous round start at its mean radius. The coverage with those radii
// sets the minimum purity, under the new model's predictions, of their final balls.
static double *compute_radii(const SelectionRequest *request, RowSet labeled_rows,
                             Matrix probabilities) {
    const Pool *pool = request->pool;
    const DcomOptions *options = request->config->options;
    const StrategyState *previous = request->previous_state;
    bool has_previous_radii = previous && previous->radii;
    int known_count = has_previous_radii ? MIN(previous->radius_count, pool->labeled_count) : 0;
    double start_radius = options->initial_radius;
    if (known_count > 0) {
        start_radius = round_radius(compute_mean_radius(previous->radii, known_count, options));
    }
    AUTO_FREE double *radii = NEW(double, pool->labeled_count);
    for (int i = 0; i < pool->labeled_count; i++) {
        radii[i] = i < known_count ? previous->radii[i] : start_radius;
    }
    if (!has_previous_radii || !pool->has_model || known_count == pool->labeled_count) {
        return TAKE(radii);
    }
    AUTO_FREE int *predicted_labels = NEW(int, pool->row_count);
    for (int i = 0; i < pool->row_count; i++) {
        predicted_labels[i] = vector_argmax(matrix_get_row(probabilities, i), pool->class_count);
    }
    RowSet new_rows = {.matrix = labeled_rows.matrix,
                       .row_indices = pool->labeled_indices + known_count,
                       .row_count = pool->labeled_count - known_count};
    double min_purity = 0.2 * compute_coverage(labeled_rows, radii) + 0.4;
    [[gnu::cleanup(distance_index_deinit)]] DistanceIndex index =
        distance_index_init(row_set_from_matrix(labeled_rows.matrix), pool->row_count);
    find_pure_radii(&index, predicted_labels, new_rows, pool->labels + known_count, min_purity,
                    radii + known_count);
    for (int i = known_count; i < pool->labeled_count; i++) {
        radii[i] = round_radius(radii[i]);
    }
    return TAKE(radii);
}

// The rows that add nothing to a gain. The authors read them from the graph at `mean_radius`, so no
// labeled ball is larger than that here. The caller frees the result.
static bool *compute_gain_exclusions(RowSet labeled_rows, const double *radii, double mean_radius) {
    AUTO_FREE double *clipped_radii = NEW(double, labeled_rows.row_count);
    for (int i = 0; i < labeled_rows.row_count; i++) {
        clipped_radii[i] = fmin(radii[i], mean_radius);
    }
    return compute_covered_mask(labeled_rows, clipped_radii);
}

// The weight of uncertainty: a logistic function of the coverage that is 1 at full coverage.
static double compute_competence(double coverage, const DcomOptions *options) {
    double a = options->midpoint;
    double k = options->steepness;
    return fmin((1 + exp(-k * (1 - a))) / (1 + exp(-k * (coverage - a))), 1);
}

// competence * uncertainty + (1 - competence) * gain. Both terms are non-negative, and are divided
// by their maximum over the candidates.
static CandidateScore create_score(const CoverProblem *problem, Cover *cover,
                                   const double *uncertainties, double competence) {
    double max_uncertainty = 0;
    for (int i = 0; i < problem->points.row_count; i++) {
        if (problem->is_candidate[i]) {
            max_uncertainty = MAX(max_uncertainty, uncertainties[i]);
        }
    }
    int max_gain = cover_get_gain(cover, cover_find_best(cover, SCORE_BY_GAIN));
    return (CandidateScore){
        .priors = uncertainties,
        .prior_scale = max_uncertainty > 0 ? competence / max_uncertainty : 0,
        .gain_scale = max_gain > 0 ? (1 - competence) / max_gain : 0,
    };
}

static bool are_all_scores_equal(const CoverProblem *problem, const Cover *cover,
                                 CandidateScore score, int best_index) {
    double max_score =
        candidate_score_evaluate(score, best_index, cover_get_gain(cover, best_index));
    for (int i = 0; i < problem->points.row_count; i++) {
        if (problem->is_candidate[i] &&
            candidate_score_evaluate(score, i, cover_get_gain(cover, i)) < max_score) {
            return false;
        }
    }
    return true;
}

// How far each row's margin is below the largest of the pool; 0 without a model.
static double *compute_uncertainties(const SelectionRequest *request, Matrix probabilities) {
    const Pool *pool = request->pool;
    double *values = ALLOCATION_LIST_NEW(request->allocations, double, pool->row_count);
    double max_margin = 0;
    for (int i = 0; pool->has_model && i < pool->row_count; i++) {
        values[i] = compute_margin(matrix_get_row(probabilities, i), pool->class_count);
        max_margin = MAX(max_margin, values[i]);
    }
    for (int i = 0; i < pool->row_count; i++) {
        values[i] = max_margin - values[i];
    }
    return values;
}

static int draw_candidate(const Pool *pool, const bool *is_candidate, Rng *rng) {
    while (true) {
        int row_index = pool->unlabeled_indices[rng_next_int(rng, pool->unlabeled_count)];
        if (is_candidate[row_index]) {
            return row_index;
        }
    }
}

static void select_greedily(const SelectionRequest *request, const CoverProblem *problem,
                            Matrix probabilities, double competence, int *selected_indices) {
    const double *uncertainties = compute_uncertainties(request, probabilities);
    OWNED(Cover) *cover = cover_create(problem);
    Rng rng = request->rng;
    for (int i = 0; i < request->budget; i++) {
        CandidateScore score = create_score(problem, cover, uncertainties, competence);
        int row_index = cover_find_best(cover, score);
        // Rows are often sorted by class, so a tie among all candidates is broken at random.
        if (are_all_scores_equal(problem, cover, score, row_index)) {
            row_index = draw_candidate(request->pool, problem->is_candidate, &rng);
        }
        selected_indices[i] = row_index;
        cover_add_ball(cover, row_index);
    }
}

static bool select_dcom(const SelectionRequest *request, Selection *selection, Error *error) {
    const Pool *pool = request->pool;
    const DcomOptions *options = request->config->options;
    Matrix embedding;
    if (!pool_get_matrix(pool, INPUT_EMBEDDING, &embedding, error)) {
        return false;
    }
    Matrix probabilities = {};
    if (pool->has_model && !pool_get_matrix(pool, INPUT_PROBABILITIES, &probabilities, error)) {
        return false;
    }
    RowSet labeled_rows = {.matrix = embedding,
                           .row_indices = pool->labeled_indices,
                           .row_count = pool->labeled_count};
    StrategyState *state = &selection->state;
    state->radii = compute_radii(request, labeled_rows, probabilities);
    state->radius_count = pool->labeled_count;
    state->coverage = compute_coverage(labeled_rows, state->radii);
    double competence = compute_competence(state->coverage, options);
    diagnostics_set_number(&selection->diagnostics, "competence", competence);

    double radius = compute_mean_radius(state->radii, state->radius_count, options);
    AUTO_FREE bool *is_covered = compute_gain_exclusions(labeled_rows, state->radii, radius);
    CoverProblem problem = {.points = embedding,
                            .squared_radius = (float)(radius * radius),
                            .is_covered = is_covered,
                            .is_candidate = pool_create_candidate_mask(pool, request->allocations)};
    [[gnu::cleanup(radius_graph_deinit)]] RadiusGraph graph = {};
    if (!strategy_config_is_approximate(request->config, pool->row_count)) {
        graph = radius_graph_init(embedding);
        radius_graph_connect(&graph, problem.squared_radius,
                             radius_graph_get_max_pair_count(embedding));
        problem.graph = &graph;
    }
    select_greedily(request, &problem, probabilities, competence, selection->indices);
    return true;
}

static int get_version(const StrategyConfig *) {
    return 2;
}

const Strategy DCOM_STRATEGY = {
    .name = "dcom",
    .summary = "covering, with more weight on uncertainty as coverage grows",
    .required_inputs = INPUT_EMBEDDING | INPUT_PROBABILITIES,
    .supports_cold_start = true,
    .approximates_large_pools = true,
    .options = OPTIONS,
    .options_bytes = sizeof(DcomOptions),
    .select = select_dcom,
    .get_version = get_version,
};
