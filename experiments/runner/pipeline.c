#include "experiments/runner/pipeline.h"

bool pipeline_draw_subset(const Pipeline *pipeline, int seed, Subset *subset, Error *error) {
    const ExperimentDataset *entry = pipeline->source->entry;
    return dataset_config_draw_subset(entry->config, entry->dataset, (uint64_t)seed, subset, error);
}

const Dataset *pipeline_get_dataset(const Pipeline *pipeline) {
    return pipeline->source->entry->dataset;
}

const Learner *pipeline_get_learner(const Pipeline *pipeline) {
    return pipeline->trainer.config->learner;
}

unsigned pipeline_get_inputs(const Pipeline *pipeline, const StrategyConfig *strategy) {
    return strategy_config_get_inputs(strategy) | pipeline_get_learner(pipeline)->required_inputs;
}
