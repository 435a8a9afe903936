// MiSAL (Algorithm 2): determines the budget regime by a removal test, and runs the strategy for
// that regime.
#include <math.h>

#include "al/algorithms/class_counts.h"
#include "al/selection/primitives.h"
#include "al/strategies/misal_contrast_test.h"
#include "al/strategies/misal_paper_test.h"

typedef enum : int {
    TEST_CONTRAST,
    TEST_PAPER,
} RegimeTest;

typedef enum : int {
    TEST_LEARNER_SAME,
    TEST_LEARNER_LINEAR,
} TestLearner;

typedef struct {
    const StrategyConfig *low_strategy;
    const StrategyConfig *high_strategy;
    RegimeTest test;
    TestLearner learner;
    PaperTest paper_test;
} MisalOptions;

static const Option OPTIONS[] = {
    {.name = "low",
     .type = OPTION_NESTED,
     .default_value = "\"probcover\"",
     .help = "the strategy for the low regime"},
    {.name = "high",
     .type = OPTION_NESTED,
     .default_value = "\"badge\"",
     .help = "the strategy for the high regime"},
    {.name = "remove_low",
     .type = OPTION_NESTED,
     .default_value = "\"typiclust\"",
     .help = "paper test: removes points to test for the low regime"},
    {.name = "remove_high",
     .type = OPTION_NESTED,
     .default_value = "\"inverse-typiclust\"",
     .help = "paper test: removes points to test for the high regime"},
    {.name = "remove",
     .type = OPTION_DOUBLE,
     .default_value = "0.05",
     .help = "paper test: the fraction of the labelled set to remove",
     .min = 1e-6,
     .max = 0.9,
     .field = OPTION_FIELD(MisalOptions, paper_test.removal_fraction)},
    {.name = "validation",
     .type = OPTION_DOUBLE,
     .default_value = "0.01",
     .help = "paper test: the fraction of the labelled set in each fold",
     .min = 1e-6,
     .max = 0.5,
     .field = OPTION_FIELD(MisalOptions, paper_test.validation_fraction)},
    {.name = "folds",
     .type = OPTION_INT,
     .default_value = "10",
     .help = "paper test: the number of folds; each costs three trainings",
     .min = 1,
     .max = 10000,
     .field = OPTION_FIELD(MisalOptions, paper_test.max_fold_count)},
    {.name = "learner",
     .type = OPTION_CHOICE,
     .default_value = "\"same\"",
     .help =
         "what the test trains: the experiment's learner, or softmax regression on the embedding",
     .choices = "same|linear",
     .field = OPTION_FIELD(MisalOptions, learner)},
    // It is last, so that resolve_test can append it.
    {.name = "test",
     .type = OPTION_CHOICE,
     .help = "the regime test; contrast, unless an option of the paper test is changed",
     .choices = "contrast|paper",
     .field = OPTION_FIELD(MisalOptions, test)},
    {},
};

static bool is_paper_test_option(const char *name) {
    return options_find_choice("remove_low|remove_high|remove|validation|folds", name) >= 0;
}

static bool has_default_value(const StrategyConfig *config, const Option *option,
                              StrategyParser parse) {
    const Json *value = json_get(config->json, option->name);
    OWNED(Json) *default_value = json_parse_trusted(option->default_value);
    if (option->type != OPTION_NESTED) {
        return json_equals(value, default_value);
    }
    Error ignored_error; // a default is valid
    OWNED(StrategyConfig) *default_config = parse(default_value, &ignored_error);
    return json_equals(value, default_config->json);
}

static bool resolve_test(StrategyConfig *config, StrategyParser parse, Error *error) {
    MisalOptions *options = config->options;
    const Json *requested_test = json_get(config->json, "test");
    for (const Option *option = OPTIONS; option->name && options->test != TEST_PAPER; option++) {
        if (!is_paper_test_option(option->name) || has_default_value(config, option, parse)) {
            continue;
        }
        if (requested_test) {
            return error_set_invalid_input(
                error, "misal's \"%s\" applies only to \"test\": \"paper\"", option->name);
        }
        options->test = TEST_PAPER;
    }
    json_set(config->json, "test",
             json_create_string(options->test == TEST_PAPER ? "paper" : "contrast"));
    return true;
}

static bool parse_nested_options(StrategyConfig *config, StrategyParser parse, Error *error) {
    MisalOptions *options = config->options;
    const struct {
        const char *key;
        const StrategyConfig **field;
    } bindings[] = {
        {.key = "low", .field = &options->low_strategy},
        {.key = "high", .field = &options->high_strategy},
        {.key = "remove_low", .field = &options->paper_test.low_removal_strategy},
        {.key = "remove_high", .field = &options->paper_test.high_removal_strategy},
    };
    for (int i = 0; i < COUNT_OF(bindings); i++) {
        const StrategyConfig *nested =
            strategy_config_parse_nested(config, config->json, bindings[i].key, parse, error);
        if (!nested) {
            return false;
        }
        *bindings[i].field = nested;
    }
    return resolve_test(config, parse, error);
}

static unsigned get_extra_inputs(const StrategyConfig *config) {
    const MisalOptions *options = config->options;
    bool uses_probe = options->test == TEST_CONTRAST || options->learner == TEST_LEARNER_LINEAR;
    return uses_probe ? INPUT_EMBEDDING : 0;
}

static double count_trainings(const StrategyConfig *config, SelectionWorkload workload) {
    const MisalOptions *options = config->options;
    double regime_count = fmax(strategy_config_count_trainings(options->low_strategy, workload),
                               strategy_config_count_trainings(options->high_strategy, workload));
    if (options->learner == TEST_LEARNER_LINEAR) {
        return regime_count;
    }
    if (options->test == TEST_PAPER) {
        return regime_count + REMOVAL_ARM_COUNT * options->paper_test.max_fold_count;
    }
    return regime_count + contrast_test_count_trainings(workload);
}

static bool has_class_with_two_labels(const Pool *pool) {
    AUTO_FREE int *class_counts =
        count_labels_by_class(pool->labels, pool->labeled_count, pool->class_count);
    for (int label = 0; label < pool->class_count; label++) {
        if (class_counts[label] >= 2) {
            return true;
        }
    }
    return false;
}

static bool run_regime_test(const SelectionRequest *request, Selection *selection, Error *error) {
    if (!has_class_with_two_labels(request->pool)) {
        // At most one label for each class is the lowest budget that there is.
        diagnostics_set_flag(&selection->diagnostics, "untested");
        selection->state.regime = REGIME_LOW;
        return true;
    }
    const MisalOptions *options = request->config->options;
    FitLearner learner =
        options->learner == TEST_LEARNER_LINEAR ? FIT_LINEAR_LEARNER : FIT_CONFIGURED_LEARNER;
    if (options->test == TEST_PAPER) {
        return paper_test_run(&options->paper_test, request, learner, selection, error);
    }
    return contrast_test_run(request, learner, selection, error);
}

static bool select_misal(const SelectionRequest *request, Selection *selection, Error *error) {
    if (!run_regime_test(request, selection, error)) {
        return false;
    }
    const MisalOptions *options = request->config->options;
    Regime regime = selection->state.regime;
    if (regime == REGIME_RANDOM) {
        select_uniformly(request->pool, request->rng, request->budget, selection->indices);
        return true;
    }
    const StrategyConfig *inner =
        regime == REGIME_LOW ? options->low_strategy : options->high_strategy;
    return strategy_select_for_regime(request, regime, inner, selection, error);
}

const Strategy MISAL_STRATEGY = {
    .name = "misal",
    .summary = "a removal test chooses a low-budget strategy, a high-budget one, or random",
    .required_inputs = INPUT_FIT_PREDICT,
    .supports_cold_start = true,
    .options = OPTIONS,
    .options_bytes = sizeof(MisalOptions),
    .published_config = "{\"name\": \"misal\", \"test\": \"paper\"}",
    .select = select_misal,
    .parse_nested_options = parse_nested_options,
    .get_extra_inputs = get_extra_inputs,
    .count_trainings = count_trainings,
};
