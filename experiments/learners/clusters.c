// The SCBS paper's learner: each cluster stands for the class that the labels assign to it. Its
// features are log Q and its head is a permutation A, so its probabilities are the paper's Q A.
#include <assert.h>

#include "al/algorithms/assignment.h"
#include "experiments/learners/head_model.h"

static LearnerModel *train_model(const LearnerTrainingRequest *request, TrainingReport *,
                                 Error *error) {
    Matrix memberships;
    if (!feature_provider_get_memberships(request->provider, &memberships, error)) {
        return nullptr;
    }
    LabeledExamples examples = request->examples;
    AUTO_FREE int *cluster_classes = assign_classes_to_clusters(
        memberships, examples.row_indices, examples.labels, examples.example_count);
    int cluster_count = memberships.column_count;
    HeadModel *model = head_model_create(cluster_count, cluster_count);
    for (int cluster = 0; cluster < cluster_count; cluster++) {
        model->parameters[(size_t)cluster_classes[cluster] * cluster_count + cluster] = 1;
    }
    return model;
}

static bool extract_features(LearnerModel *, FeatureProvider *provider, ExampleSet examples,
                             AllocationList *allocations, Matrix *features, Error *error) {
    assert(examples.split == SPLIT_POOL);
    Matrix memberships;
    if (!feature_provider_get_memberships(provider, &memberships, error)) {
        return false;
    }
    *features =
        learner_select_rows(memberships, examples.indices, examples.example_count, allocations);
    return true;
}

const Learner CLUSTERS_LEARNER = {
    .name = "clusters",
    .summary = "assigns a class to each cluster, and is tested on the unlabelled pool",
    .required_inputs = INPUT_MEMBERSHIPS,
    .tests_on_pool = true,
    .train = train_model,
    .destroy_model = head_model_destroy,
    .get_head = head_model_get_head,
    .extract_features = extract_features,
};
