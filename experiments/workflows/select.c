#include "experiments/workflows/select.h"

#include "al/strategies/registry.h"
#include "experiments/learners/registry.h"

Selection *workflow_select_rows(const SelectRequest *request, Error *error) {
    OWNED(Json) *options = json_create_object();
    json_add_string(options, "name", request->strategy);
    if (!arguments_apply_assignments(request->assignments, options, error)) {
        return nullptr;
    }
    OWNED(Json) *learner_options = json_detach(options, "learner");
    OWNED(Json) *clustering_options = json_detach(options, "clustering");
    OWNED(StrategyConfig) *strategy = strategy_config_create(options, error);
    if (!strategy) {
        return nullptr;
    }
    [[gnu::cleanup(learner_config_deinit)]] LearnerConfig learner = {};
    if (!learner_config_init(&learner, learner_options, LEARNER_DEFAULT_LINEAR_PROBE, false,
                             error)) {
        return nullptr;
    }
    [[gnu::cleanup(clustering_config_deinit)]] ClusteringConfig clustering = {};
    if (!clustering_config_init(&clustering, clustering_options, error)) {
        return nullptr;
    }
    ArraySelectionConfig config = {
        .strategy = strategy,
        .learner = &learner,
        .clustering = &clustering,
        .class_count = request->class_count,
        .budget = request->budget,
        .seed = (uint64_t)request->seed,
    };
    Selection *selection = request->arrays
                               ? select_from_arrays(request->arrays, &config, error)
                               : select_from_array_files(request->paths, &config, error);
    if (selection) {
        round_log_diagnostics(selection);
    }
    return selection;
}
