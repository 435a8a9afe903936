#include "al/algorithms/joint_labelings.h"

#include <math.h>

#include "al/algorithms/kmeans.h"
#include "core/base/memory.h"
#include "nn/kernels/rows.h"

static LabelingSet labeling_set_init(int capacity, int sample_count) {
    return (LabelingSet){.posteriors = NEW(float, (size_t)capacity *sample_count),
                         .weights = NEW(double, capacity)};
}

static void labeling_set_deinit(LabelingSet *labelings) {
    free(labelings->posteriors);
    free(labelings->weights);
}

JointLabelings joint_labelings_init(int sample_count, int max_labeling_count, Rng rng) {
    JointLabelings joint = {.sample_count = sample_count,
                            .max_labeling_count = max_labeling_count,
                            .labelings = labeling_set_init(max_labeling_count, sample_count),
                            .merged = labeling_set_init(MERGED_LABELING_COUNT, sample_count),
                            .mean_posterior = NEW(double, sample_count),
                            .rng = rng};
    joint_labelings_reset(&joint);
    return joint;
}

void joint_labelings_deinit(JointLabelings *joint) {
    labeling_set_deinit(&joint->labelings);
    labeling_set_deinit(&joint->merged);
    free(joint->mean_posterior);
}

void joint_labelings_reset(JointLabelings *joint) {
    joint->labelings.labeling_count = 1;
    joint->labelings.weights[0] = 1;
    float uniform_probability = 1 / (float)joint->sample_count;
    for (int i = 0; i < joint->sample_count; i++) {
        joint->labelings.posteriors[i] = uniform_probability;
        joint->mean_posterior[i] = uniform_probability;
    }
}

// Applies Bayes' rule, and returns the probability of `label`.
static double condition_on_label(const float *prior, DropoutSamples point, int label,
                                 float *posterior) {
    const float *likelihoods = point.probabilities + label;
    double evidence = 0;
    for (int i = 0; i < point.sample_count; i++) {
        evidence += (double)prior[i] * likelihoods[i * point.stride];
    }
    for (int i = 0; i < point.sample_count; i++) {
        posterior[i] = evidence > 0
                           ? (float)((double)prior[i] * likelihoods[i * point.stride] / evidence)
                           : prior[i];
    }
    return evidence;
}

// Systematic sampling: equally spaced positions on the axis of cumulative weight.
typedef struct {
    double spacing;
    double next_position;
    double cumulative_weight;
} SystematicSampler;

// Returns the spacing times the number of positions that fall within the next `weight`.
static double resample_weight(SystematicSampler *sampler, double weight) {
    sampler->cumulative_weight += weight;
    if (sampler->next_position >= sampler->cumulative_weight) {
        return 0;
    }
    double position_count =
        ceil((sampler->cumulative_weight - sampler->next_position) / sampler->spacing);
    double resampled_weight = sampler->spacing * position_count;
    sampler->next_position += resampled_weight;
    return resampled_weight;
}

static void update_mean_posterior(JointLabelings *joint) {
    const LabelingSet *labelings = &joint->labelings;
    size_t sample_count = joint->sample_count;
    for (size_t sample = 0; sample < sample_count; sample++) {
        double mean = 0;
        for (int i = 0; i < labelings->labeling_count; i++) {
            mean += labelings->weights[i] * labelings->posteriors[i * sample_count + sample];
        }
        joint->mean_posterior[sample] = mean;
    }
}

void joint_labelings_add_point(JointLabelings *joint, DropoutSamples point) {
    const LabelingSet *labelings = &joint->labelings;
    size_t sample_count = joint->sample_count;
    int max_count = joint->max_labeling_count;
    bool is_sampled = (int64_t)labelings->labeling_count * point.class_count > max_count;
    double spacing = 1.0 / max_count;
    SystematicSampler sampler = {.spacing = spacing,
                                 .next_position = rng_next_uniform(&joint->rng) * spacing};
    LabelingSet extended = labeling_set_init(max_count, joint->sample_count);
    for (int i = 0; i < labelings->labeling_count; i++) {
        const float *prior = labelings->posteriors + i * sample_count;
        for (int label = 0; label < point.class_count && extended.labeling_count < max_count;
             label++) {
            float *posterior = extended.posteriors + extended.labeling_count * sample_count;
            double weight =
                labelings->weights[i] * condition_on_label(prior, point, label, posterior);
            if (is_sampled) {
                weight = resample_weight(&sampler, weight);
            }
            if (weight > 0) {
                extended.weights[extended.labeling_count++] = weight;
            }
        }
    }
    labeling_set_deinit(&joint->labelings);
    joint->labelings = extended;
    update_mean_posterior(joint);
}

void joint_labelings_merge(JointLabelings *joint) {
    const LabelingSet *labelings = &joint->labelings;
    LabelingSet *merged = &joint->merged;
    if (labelings->labeling_count < MIN_LABELING_COUNT_TO_MERGE) {
        merged->labeling_count = 0;
        return;
    }
    Matrix posteriors = {.data = labelings->posteriors,
                         .row_count = labelings->labeling_count,
                         .column_count = joint->sample_count};
    [[gnu::cleanup(kmeans_result_deinit)]] KMeansResult clusters =
        kmeans_fit(posteriors, MERGED_LABELING_COUNT, 1, joint->rng);
    size_t sample_count = joint->sample_count;
    merged->labeling_count = MERGED_LABELING_COUNT;
    memset(merged->posteriors, 0, MERGED_LABELING_COUNT * sample_count * sizeof(float));
    memset(merged->weights, 0, MERGED_LABELING_COUNT * sizeof(double));
    for (int i = 0; i < labelings->labeling_count; i++) {
        merged->weights[clusters.assignments[i]] += labelings->weights[i];
    }
    for (int i = 0; i < labelings->labeling_count; i++) {
        int cluster = clusters.assignments[i];
        double relative_weight = labelings->weights[i] / merged->weights[cluster];
        const float *posterior = matrix_get_row(posteriors, i);
        float *merged_posterior = merged->posteriors + cluster * sample_count;
        for (size_t sample = 0; sample < sample_count; sample++) {
            merged_posterior[sample] += (float)(relative_weight * posterior[sample]);
        }
    }
}

void labeling_set_compute_entropies(const LabelingSet *labelings, const DropoutSamples *points,
                                    int point_count, double *entropies) {
    int sample_count = points[0].sample_count;
    size_t class_count = points[0].class_count;
    // The three arrays have one column for each pair of a point and a class.
    size_t column_count = point_count * class_count;
    size_t row_count = (size_t)sample_count + labelings->labeling_count + 1;
    AUTO_FREE float *likelihoods = memory_resize(nullptr, row_count * column_count, sizeof(float));
    float *predictions = likelihoods + sample_count * column_count;
    float *entropy_terms = predictions + labelings->labeling_count * column_count;
    for (int i = 0; i < point_count; i++) {
        for (int sample = 0; sample < sample_count; sample++) {
            memcpy(likelihoods + sample * column_count + i * class_count,
                   points[i].probabilities + sample * points[i].stride,
                   class_count * sizeof(float));
        }
    }
    Matrix posterior_matrix = {.data = labelings->posteriors,
                               .row_count = labelings->labeling_count,
                               .column_count = sample_count};
    Matrix likelihood_matrix = {
        .data = likelihoods, .row_count = sample_count, .column_count = (int)column_count};
    matrix_multiply(posterior_matrix, likelihood_matrix, MULTIPLY_AB, predictions);

    const RowKernels *kernels = row_kernels_get_current();
    memset(entropy_terms, 0, column_count * sizeof(float));
    for (int i = 0; i < labelings->labeling_count; i++) {
        kernels->add_entropy_terms(predictions + i * column_count, (int)column_count,
                                   (float)labelings->weights[i], entropy_terms);
    }
    for (int i = 0; i < point_count; i++) {
        entropies[i] = 0;
        for (size_t c = 0; c < class_count; c++) {
            entropies[i] += entropy_terms[i * class_count + c];
        }
    }
}
