#include "experiments/selection/array_selection.h"

#include "core/base/context.h"
#include "core/base/progress.h"
#include "core/base/sort.h"
#include "experiments/learners/registry.h"
#include "experiments/selection/array_pool.h"
#include "experiments/selection/dataset_pool.h"

constexpr int NO_MISSING_LABEL = -1;

// Renumbers the labels from 0 in ascending order, and sets the class count. Returns the lowest
// label that is absent although a higher one is present.
static int compact_labels(ValidatedArrays *validated) {
    AUTO_FREE bool *is_present = NEW(bool, DATASET_MAX_CLASS_COUNT);
    for (int i = 0; i < validated->labeled_count; i++) {
        is_present[validated->labels[i]] = true;
    }
    AUTO_FREE int *new_labels = NEW(int, DATASET_MAX_CLASS_COUNT);
    int missing_label = NO_MISSING_LABEL;
    int class_count = 0;
    for (int label = 0; label < DATASET_MAX_CLASS_COUNT; label++) {
        if (!is_present[label]) {
            continue;
        }
        if (missing_label == NO_MISSING_LABEL && label != class_count) {
            missing_label = class_count;
        }
        new_labels[label] = class_count++;
    }
    for (int i = 0; i < validated->labeled_count; i++) {
        validated->labels[i] = new_labels[validated->labels[i]];
    }
    validated->class_count = class_count;
    return missing_label;
}

// An absent label is either a class without examples or no class at all, and the labels cannot
// tell.
static bool infer_class_count(ValidatedArrays *validated, const char *labels_name,
                              const ArraySelectionConfig *config, Error *error) {
    const char *name = config->strategy->strategy->name;
    unsigned inputs = round_get_required_inputs(config->strategy, config->learner);
    bool requires_class_count = inputs & (INPUT_CLASS_COUNT | INPUT_MEMBERSHIPS);
    // An external program receives the class count and the labels.
    bool requires_original_labels = requires_class_count || (inputs & INPUT_EXTERNAL_PROGRAM);
    int missing_label = compact_labels(validated);
    if (missing_label != NO_MISSING_LABEL && requires_original_labels) {
        return error_set_invalid_input(
            error,
            "%s has no label %d but has higher ones, so the number of classes that "
            "%s needs is ambiguous; number the classes from 0 without gaps, or give "
            "%s K if %d is a class with no label yet",
            labels_name, missing_label, name, PARAMETER_NAME("classes"), missing_label);
    }
    if (requires_class_count) {
        if (validated->class_count < 2) {
            return error_set_invalid_input(error, "%s needs the number of classes; give %s K", name,
                                           PARAMETER_NAME("classes"));
        }
        log_info("no %s given: taking %d from the labels", PARAMETER_NAME("classes"),
                 validated->class_count);
    }
    validated->class_count = MAX(validated->class_count, 1);
    return true;
}

static bool check_required_arrays(const InputArrays *arrays, int labeled_count,
                                  const StrategyConfig *strategy, Error *error) {
    const char *name = strategy->strategy->name;
    unsigned inputs = strategy_config_get_inputs(strategy);
    const Array *probabilities = arrays->probabilities.array;
    if ((inputs & (INPUTS_FROM_EMBEDDER | INPUT_FEATURES)) && !arrays->embeddings.array) {
        return error_set_invalid_input(error, "%s needs %s", name, PARAMETER_NAME("embeddings"));
    }
    if ((inputs & INPUT_DISTINCT_DROPOUT_SAMPLES) && probabilities &&
        (probabilities->rank < 3 || probabilities->shape[0] < 2)) {
        return error_set_invalid_input(
            error,
            "%s needs %s of shape passes x n x classes with two passes or more, and %s is %s", name,
            PARAMETER_NAME("probs"), arrays->probabilities.name,
            array_format_shape(probabilities).text);
    }
    if (probabilities || !(inputs & (INPUT_PROBABILITIES | INPUT_DROPOUT_SAMPLES))) {
        return true;
    }
    if (arrays->embeddings.array && labeled_count > 0) {
        log_info("no %s given: taking them from softmax regression on the %d labelled embeddings",
                 PARAMETER_NAME("probs"), labeled_count);
        return true;
    }
    if (strategy_config_requires_model(strategy) || labeled_count > 0) {
        return error_set_invalid_input(error, "%s needs %s, or %s with some %s to train on", name,
                                       PARAMETER_NAME("probs"), PARAMETER_NAME("embeddings"),
                                       PARAMETER_NAME("labels"));
    }
    return true;
}

// The rows that equal the representative of their image: a labeled copy, or else the first copy.
// Rows that differ show that `first_copy_indices` describes another array. The caller frees the
// result.
static int *list_redundant_copies(const ValidatedArrays *validated, const int *first_copy_indices,
                                  int *copy_count) {
    *copy_count = 0;
    Matrix features = validated->features.matrix;
    if (!first_copy_indices || !features.data) {
        return nullptr;
    }
    AUTO_FREE int *representatives = create_index_range(features.row_count);
    for (int i = 0; i < validated->labeled_count; i++) {
        int row = validated->labeled_indices[i];
        representatives[first_copy_indices[row]] = row;
    }
    int *copy_indices = NEW(int, features.row_count);
    size_t row_bytes = features.column_count * sizeof(float);
    for (int row = 0; row < features.row_count; row++) {
        int representative = representatives[first_copy_indices[row]];
        if (representative != row &&
            memcmp(matrix_get_row(features, row), matrix_get_row(features, representative),
                   row_bytes) == 0) {
            copy_indices[(*copy_count)++] = row;
        }
    }
    return copy_indices;
}

static Selection *run_round(const InputArrays *arrays, const ValidatedArrays *validated,
                            const ArraySelectionConfig *config, Error *error) {
    bool requires_features = strategy_config_get_inputs(config->strategy) & INPUT_FEATURES;
    OWNED(FeatureProvider) *provider = feature_provider_create_for_array((ArrayProviderRequest){
        .features = validated->features.matrix,
        .normalizes_in_place = validated->features.allocation && !requires_features,
        .row_count = validated->row_count,
        .class_count = validated->class_count,
        .seed = config->seed,
        .clustering = config->clustering,
    });
    [[gnu::cleanup(trainer_clear)]] Trainer trainer = {.config = config->learner};
    LabeledExamples examples = {
        .row_indices = validated->labeled_indices,
        .labels = validated->labels,
        .example_count = validated->labeled_count,
    };
    OWNED(LearnerState) *state = learner_state_create(&trainer, provider, examples, error);
    if (!state) {
        return nullptr;
    }
    [[gnu::cleanup(array_pool_deinit)]] ArrayPool array_pool = {
        .features = validated->features.matrix,
        .probabilities = arrays->probabilities.array,
        .fallback = dataset_pool_get_view(state),
    };
    int copy_count;
    AUTO_FREE int *copy_indices =
        list_redundant_copies(validated, arrays->first_copy_indices, &copy_count);
    RoundRequest request = {
        .strategy = config->strategy,
        .round_number = 1,
        .budget = config->budget,
        .excluded_indices = copy_indices,
        .excluded_count = copy_count,
        .is_label_order_unknown = true,
    };
    RoundPool view = array_pool_get_view(&array_pool);
    view.pool.is_embedding_disposable = config->strategy->nested_count == 0;
    return select_round_batch(view, &request, error);
}

// `config` has a learner and a clustering.
static Selection *validate_and_select(const InputArrays *arrays, const ArraySelectionConfig *config,
                                      Error *error) {
    if (config->learner->learner->has_learned_features) {
        error_set(error, ERROR_INVALID_INPUT, "%s needs images; on arrays, the learner is linear",
                  config->learner->learner->name);
        return nullptr;
    }
    [[gnu::cleanup(validated_arrays_deinit)]] ValidatedArrays validated = {};
    if (!validated_arrays_init(&validated, arrays, config->class_count, error) ||
        !check_required_arrays(arrays, validated.labeled_count, config->strategy, error)) {
        return nullptr;
    }
    if (validated.class_count == 0 &&
        !infer_class_count(&validated, arrays->labels.name, config, error)) {
        return nullptr;
    }
    Context context = *context_get_current();
    if (context.thread_count == 0) {
        bool is_small = validated.row_count <= MAX_SERIAL_SELECTION_ROW_COUNT;
        context.thread_count = is_small ? 1 : cpu_get_thread_count();
    }
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&context);
    return run_round(arrays, &validated, config, error);
}

Selection *select_from_arrays(const InputArrays *arrays, const ArraySelectionConfig *config,
                              Error *error) {
    [[gnu::cleanup(learner_config_deinit)]] LearnerConfig default_learner = {};
    [[gnu::cleanup(clustering_config_deinit)]] ClusteringConfig default_clustering = {};
    if (!learner_config_init(&default_learner, nullptr, LEARNER_DEFAULT_LINEAR_PROBE, false,
                             error) ||
        !clustering_config_init(&default_clustering, nullptr, error)) {
        return nullptr;
    }
    ArraySelectionConfig complete_config = *config;
    complete_config.learner = config->learner ? config->learner : &default_learner;
    complete_config.clustering = config->clustering ? config->clustering : &default_clustering;
    return validate_and_select(arrays, &complete_config, error);
}
