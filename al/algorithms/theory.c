#include "al/algorithms/theory.h"

#include <math.h>

static constexpr int BISECTION_COUNT = 200;
static constexpr double MAX_BUDGET = 1e15;

static double compute_region_error(MixtureModel model, double label_count) {
    return model.exponent > 0 ? pow(1 + model.rate * label_count, -model.exponent)
                              : exp(-model.rate * label_count);
}

double mixture_compute_error(MixtureModel model, double budget, double easy_fraction) {
    double easy_error = compute_region_error(model, easy_fraction * budget);
    double hard_error = compute_region_error(model, model.alpha * (1 - easy_fraction) * budget);
    return model.p * easy_error + (1 - model.p) * hard_error;
}

// The logarithm of the ratio between the error reductions from one more easy and one more hard
// label.
static double compute_easy_advantage(MixtureModel model, double budget, double easy_fraction) {
    double easy = model.rate * easy_fraction * budget;
    double hard = model.rate * model.alpha * (1 - easy_fraction) * budget;
    double saturation =
        model.exponent > 0 ? (model.exponent + 1) * (log1p(easy) - log1p(hard)) : easy - hard;
    return log(model.p / (model.alpha * (1 - model.p))) - saturation;
}

// g of the exponential error: the difference in effective labels at which that advantage is 0.
static double compute_equilibrium_gap(MixtureModel model) {
    return compute_easy_advantage(model, 0, 0) / model.rate;
}

double mixture_compute_best_fraction(MixtureModel model, double budget) {
    if (model.exponent == 0) {
        double fraction =
            (model.alpha * budget + compute_equilibrium_gap(model)) / ((1 + model.alpha) * budget);
        return fmin(fmax(fraction, 0), 1);
    }
    double low = 0;
    double high = 1;
    for (int i = 0; i < BISECTION_COUNT; i++) {
        double middle = (low + high) / 2;
        if (compute_easy_advantage(model, budget, middle) > 0) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return (low + high) / 2;
}

// The budget B >= `min_budget` whose best fraction is p + extra_easy_count / B; or NaN.
static double find_transition_budget(MixtureModel model, double extra_easy_count,
                                     double min_budget) {
    if (model.exponent == 0) {
        double budget = (compute_equilibrium_gap(model) - (1 + model.alpha) * extra_easy_count) /
                        (model.p - model.alpha * (1 - model.p));
        return budget >= min_budget ? budget : NAN;
    }
    double low = fmax(min_budget, 1e-9);
    double high = MAX_BUDGET;
    if (compute_easy_advantage(model, low, model.p + extra_easy_count / low) < 0 ||
        compute_easy_advantage(model, high, model.p + extra_easy_count / high) > 0) {
        return NAN;
    }
    for (int i = 0; i < BISECTION_COUNT; i++) {
        double middle = sqrt(low * high);
        if (compute_easy_advantage(model, middle, model.p + extra_easy_count / middle) > 0) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

// The paper's appendix has p - m (1 - p) / B for the high budget. Drawing all m points from the
// hard region gives p - m p / B, which is used here.
MixtureTransitions mixture_compute_transitions(MixtureModel model, double query_size) {
    return (MixtureTransitions){
        .low = find_transition_budget(model, query_size * (1 - model.p), query_size),
        .equivalent = find_transition_budget(model, 0, 0),
        .high = find_transition_budget(model, -query_size * model.p, query_size),
    };
}

// The fraction after a query from the hard region alone.
static double compute_min_fraction(MixtureModel model, double budget, double query_size) {
    return model.p * (1 - query_size / budget);
}

double mixture_compute_optimal_fraction(MixtureModel model, double budget, double query_size) {
    double min_fraction = compute_min_fraction(model, budget, query_size);
    double max_fraction = min_fraction + query_size / budget;
    return fmin(fmax(mixture_compute_best_fraction(model, budget), min_fraction), max_fraction);
}

double mixture_compute_achievable_fraction(MixtureModel model, double budget, double query_size) {
    double min_fraction = compute_min_fraction(model, budget, query_size);
    double max_fraction = min_fraction + query_size / budget;
    double best_fraction = mixture_compute_best_fraction(model, budget);
    if (best_fraction <= min_fraction || best_fraction >= max_fraction - 1e-12) {
        return mixture_compute_optimal_fraction(model, budget, query_size);
    }
    return model.p;
}
