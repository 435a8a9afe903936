// What tasks share, whichever their grid point, strategy, budget and seed.
#pragma once

#include "al/selection/strategy.h"
#include "core/os/temporary_directory.h"
#include "experiments/config/dataset_config.h"
#include "experiments/learners/learner.h"

typedef struct {
    const DatasetConfig *config;
    Dataset *dataset;    // with the hidden labels
    bool owns_dataset;   // false if an earlier entry has the same images
    Hash fingerprint;    // of `dataset`
    Subset split;        // see dataset_config_split_images
    bool is_placeholder; // see placeholder.h
    TemporaryDirectory placeholder_directory;
} ExperimentDataset;

// One data set with one embedding, clustering and precision, for any learner.
typedef struct {
    const ExperimentDataset *entry;
    DatasetContext context;
    bool has_auto_precision;
    int learner_count; // of the pipelines on it
} FeatureSource;

// A feature source with one learner.
typedef struct {
    FeatureSource *source;
    LearnerConfig learner; // with the defaults that depend on the images
    Trainer trainer;
    Hash network_key; // equal for pipelines that differ only in their embedding
} Pipeline;

// The pool and the test set of one seed.
[[nodiscard]] bool pipeline_draw_subset(const Pipeline *pipeline, int seed, Subset *subset,
                                        Error *error);
const Dataset *pipeline_get_dataset(const Pipeline *pipeline);
const Learner *pipeline_get_learner(const Pipeline *pipeline);
// The StrategyInput flags of `strategy` and of the learner.
unsigned pipeline_get_inputs(const Pipeline *pipeline, const StrategyConfig *strategy);
