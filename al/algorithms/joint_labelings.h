// The joint distribution of the labels of several points under Monte Carlo dropout, for BatchBALD.
// A labeling assigns a class to each point. It has a probability, and a posterior over the dropout
// samples. Labelings are enumerated while they are few, and sampled after that.
#pragma once

#include "al/algorithms/uncertainty.h"
#include "core/base/random.h"

constexpr int MERGED_LABELING_COUNT = 64;
constexpr int MIN_LABELING_COUNT_TO_MERGE = 4 * MERGED_LABELING_COUNT;

typedef struct {
    int labeling_count;
    float *posteriors; // labeling_count x sample_count
    double *weights;   // the probability of each labeling
} LabelingSet;

typedef struct {
    int sample_count;
    int max_labeling_count;
    LabelingSet labelings;
    LabelingSet merged; // written by joint_labelings_merge
    double *mean_posterior;
    Rng rng;
} JointLabelings;

// The distribution for no points.
JointLabelings joint_labelings_init(int sample_count, int max_labeling_count, Rng rng);
void joint_labelings_deinit(JointLabelings *joint);
// Removes all points. The random stream continues.
void joint_labelings_reset(JointLabelings *joint);

// Extends each labeling by each label of `point`. If that gives more than `max_labeling_count`, it
// keeps a systematic sample of them.
void joint_labelings_add_point(JointLabelings *joint, DropoutSamples point);

// Clusters the labelings by their posteriors into `joint->merged`, which is left empty if there are
// fewer than MIN_LABELING_COUNT_TO_MERGE. Entropy is concave in the posterior, so an entropy over
// the merged labelings is an upper bound on the exact one.
void joint_labelings_merge(JointLabelings *joint);

// For each of `points`, the entropy of its label given the labeling. `point_count` is at least 1.
void labeling_set_compute_entropies(const LabelingSet *labelings, const DropoutSamples *points,
                                    int point_count, double *entropies);
