// MiSAL's mixture model. An easy region has probability p, and a hard one 1 - p. With a fraction q
// of B labels in the easy region, the error is p E(qB) + (1 - p) E(alpha (1 - q) B).
#pragma once

typedef struct {
    double p;
    double alpha;    // alpha < p / (1 - p)
    double rate;     // a
    double exponent; // 0 for E(x) = exp(-a x); otherwise E(x) = (1 + a x)^-exponent
} MixtureModel;

double mixture_compute_error(MixtureModel model, double budget, double easy_fraction);
// The q that minimizes the error: in closed form for the exponential E, and by bisection otherwise.
double mixture_compute_best_fraction(MixtureModel model, double budget);

// The budgets at which a query of m points attains exactly the best q. A budget is at least m; it
// is NaN if there is none.
typedef struct {
    double low;        // with the whole query from the easy region
    double equivalent; // with a random query
    double high;       // with the whole query from the hard region
} MixtureTransitions;

MixtureTransitions mixture_compute_transitions(MixtureModel model, double query_size);

// The attainable q nearest to the best one, after B - m random labels and a query of m (Equation
// 7).
double mixture_compute_optimal_fraction(MixtureModel model, double budget, double query_size);
// The q of the pure strategy (easy, random or hard) that the transitions prescribe (Equation 8).
double mixture_compute_achievable_fraction(MixtureModel model, double budget, double query_size);
