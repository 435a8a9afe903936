#include "experiments/config/report_config.h"

#include "experiments/config/dataset_config.h"
#include "experiments/learners/registry.h"

// The strategy that reports compare all others with, unless the config names one.
static constexpr char BASELINE_STRATEGY_NAME[] = "random";

const char *report_config_find_baseline_label(const Json *config) {
    if (json_get(config, "baseline")) {
        return json_get_string(config, "baseline");
    }
    JSON_EACH (strategy, json_get(config, "strategies")) {
        if (string_equals(json_get_string(strategy, "name"), BASELINE_STRATEGY_NAME)) {
            return json_get_string(strategy, "label");
        }
    }
    return nullptr;
}

// A learner on the SCBS paper's clustering serves that paper's study of class balance.
static bool has_clustering_learner(const Json *config) {
    const Json *name = json_get(json_get(config, "learner"), "model");
    if (!json_is_string(name)) {
        return false;
    }
    // A learner that this release lacks does not prevent a report.
    Error ignored_error;
    const Learner *learner = learner_find(name, &ignored_error);
    return learner && (learner->required_inputs & INPUT_MEMBERSHIPS);
}

static bool is_gallery_enabled(const Json *config) {
    if (json_get(config, "gallery")) {
        return json_get_bool(config, "gallery");
    }
    return !dataset_json_is_file_backed(json_get_first(json_get(config, "dataset")));
}

ReportConfig report_config_init(const Json *canonical_config) {
    PublishedResults published = published_results_init(canonical_config);
    return (ReportConfig){
        .is_balance_study =
            published.metric == PUBLISHED_METRIC_AB || has_clustering_learner(canonical_config),
        .is_gallery_enabled = is_gallery_enabled(canonical_config),
        .is_gallery_requested = json_get_bool(canonical_config, "gallery"),
        .published = published,
    };
}

void report_config_deinit(ReportConfig *config) {
    published_results_deinit(&config->published);
}

Mixture report_config_get_mixture(const Json *strategy) {
    const Json *parts = json_get(strategy, "parts");
    if (!string_equals(json_get_string(strategy, "name"), "mix") || json_get_length(parts) != 1) {
        return (Mixture){};
    }
    const Json *part_strategy = json_get(json_get_first(parts), "strategy");
    return (Mixture){
        .part_label =
            json_get_string(part_strategy, json_get(part_strategy, "label") ? "label" : "name"),
        .fraction = json_get_double(json_get_first(parts), "share"),
    };
}
