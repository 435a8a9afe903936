#include "al/algorithms/accuracy_estimate.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/base/sort.h"

constexpr double NORMAL_QUANTILE = 1.959963984540054; // at 97.5%
// Smaller strata would give unreliable weights and variances.
constexpr int MIN_STRATUM_SAMPLE_COUNT = 20;
constexpr int MAX_STRATUM_COUNT = 10;

static AccuracyEstimate create_wilson_interval(double accuracy, double effective_count,
                                               int sample_count) {
    double shrinkage = NORMAL_QUANTILE * NORMAL_QUANTILE / effective_count;
    double center = (accuracy + shrinkage / 2) / (1 + shrinkage);
    double radius =
        sqrt(shrinkage * accuracy * (1 - accuracy) + shrinkage * shrinkage / 4) / (1 + shrinkage);
    return (AccuracyEstimate){
        .accuracy = accuracy,
        .lower_bound = accuracy > 0 ? center - radius : 0,
        .upper_bound = accuracy < 1 ? center + radius : 1,
        .sample_count = sample_count,
    };
}

AccuracyEstimate accuracy_estimate_from_counts(double correct_count, int sample_count) {
    if (sample_count == 0) {
        return (AccuracyEstimate){.accuracy = NAN, .upper_bound = 1};
    }
    return create_wilson_interval(correct_count / sample_count, sample_count, sample_count);
}

// The sample, in descending order of confidence.
typedef struct {
    int *ranks;          // within the population
    int *correct_counts; // entry i counts the first i members
    int sample_count;
    int population_count;
} RankedSample;

// The fraction of the population that precedes the stratum that starts at `position`.
static double get_boundary(const RankedSample *sample, int position) {
    if (position == 0 || position == sample->sample_count) {
        return position > 0;
    }
    double rank = (sample->ranks[position - 1] + sample->ranks[position] + 1) / 2.0;
    return rank / sample->population_count;
}

// The strata have equal shares of the sample, so that none is empty. With weights w, accuracies p
// and sample sizes n, the estimate is sum(w p), and its variance is sum(w^2 p (1 - p) / (n - 1)).
// Wilson's interval then takes the size of a plain sample with that variance.
static AccuracyEstimate combine_strata(const RankedSample *sample, int stratum_count) {
    int sample_count = sample->sample_count;
    double accuracy = 0;
    double variance = 0;
    for (int stratum = 0; stratum < stratum_count; stratum++) {
        int start = (int)((long)sample_count * stratum / stratum_count);
        int end = (int)((long)sample_count * (stratum + 1) / stratum_count);
        double weight = get_boundary(sample, end) - get_boundary(sample, start);
        double stratum_accuracy =
            (double)(sample->correct_counts[end] - sample->correct_counts[start]) / (end - start);
        accuracy += weight * stratum_accuracy;
        variance += weight * weight * stratum_accuracy * (1 - stratum_accuracy) / (end - start - 1);
    }
    double effective_count = variance > 0 ? accuracy * (1 - accuracy) / variance : sample_count;
    return create_wilson_interval(accuracy, effective_count, sample_count);
}

AccuracyEstimate accuracy_estimate_from_strata(const double *confidences,
                                               const PredictionOutcome *outcomes,
                                               int population_count) {
    AUTO_FREE int *order = argsort_descending(confidences, population_count);
    AUTO_FREE int *ranks = NEW(int, population_count);
    AUTO_FREE int *correct_counts = NEW(int, population_count + 1);
    int sample_count = 0;
    for (int rank = 0; rank < population_count; rank++) {
        PredictionOutcome outcome = outcomes[order[rank]];
        if (outcome != OUTCOME_NOT_SAMPLED) {
            ranks[sample_count] = rank;
            correct_counts[sample_count + 1] =
                correct_counts[sample_count] + (outcome == OUTCOME_CORRECT);
            sample_count++;
        }
    }
    int correct_count = correct_counts[sample_count];
    int stratum_count = MIN(sample_count / MIN_STRATUM_SAMPLE_COUNT, MAX_STRATUM_COUNT);
    if (stratum_count < 2 || correct_count == sample_count) {
        return accuracy_estimate_from_counts(correct_count, sample_count);
    }
    RankedSample sample = {
        .ranks = ranks,
        .correct_counts = correct_counts,
        .sample_count = sample_count,
        .population_count = population_count,
    };
    return combine_strata(&sample, stratum_count);
}
