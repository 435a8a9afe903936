#include "experiments/config/published.h"

#include <math.h>

#include "al/strategies/registry.h"

// "figures" is keyed by data set, then budget, then strategy.
static constexpr int FIGURE_KEY_COUNT = 3;

const Option PUBLISHED_OPTIONS[] = {
    {.name = "source", .type = OPTION_STRING, .help = "the paper and its table"},
    {.name = "metric",
     .type = OPTION_CHOICE,
     .help = "what the figures measure",
     .choices = "accuracy|ab"},
    {.name = "remarks", .type = OPTION_NESTED, .help = "sentences to show with the figures"},
    {.name = "protocol",
     .type = OPTION_NESTED,
     .help = "the paper's value for each key path of the config"},
    {.name = "figures",
     .type = OPTION_NESTED,
     .help = "by data set, budget and strategy: a mean, or [mean, standard error]"},
    {},
};

static bool is_number_pair(const Json *value) {
    return json_is_array(value) && json_get_length(value) == 2 &&
           json_is_number(json_get_item(value, 0)) && json_is_number(json_get_item(value, 1));
}

static bool check_figures(const Json *node, int remaining_depth, Error *error) {
    if (remaining_depth == 0) {
        if (!json_is_number(node) && !is_number_pair(node)) {
            return error_set_at_json(
                error, node, "a published figure must be a number, or [mean, standard error]");
        }
        return true;
    }
    if (!json_is_object(node)) {
        return error_set_at_json(
            error, node,
            "published \"figures\" must be objects keyed by data set, then budget, then strategy");
    }
    JSON_EACH (child, node) {
        if (!check_figures(child, remaining_depth - 1, error)) {
            return false;
        }
    }
    return true;
}

bool published_check_options(const Json *user_options, Error *error) {
    OWNED(Json) *options =
        options_resolve(OPTION_TABLES(PUBLISHED_OPTIONS), user_options, "\"published\"", error);
    if (!options) {
        return false;
    }
    if (!json_get(options, "source")) {
        return error_set_at_json(error, user_options, "\"published\" needs a \"source\"");
    }
    const Json *remarks = json_get(options, "remarks");
    if (remarks && !json_is_string_array(remarks)) {
        return error_set_at_json(error, remarks, "\"remarks\" must be a list of strings");
    }
    const Json *protocol = json_get(options, "protocol");
    if (protocol && !json_is_object(protocol)) {
        return error_set_at_json(error, protocol,
                                 "\"protocol\" must be an object such as {\"learner.epochs\": 50}");
    }
    const Json *figures = json_get(options, "figures");
    return !figures || check_figures(figures, FIGURE_KEY_COUNT, error);
}

static void add_figure(PublishedResults *published, const Json *dataset, const Json *budget,
                       const Json *value) {
    PublishedFigure figure = {
        .dataset_label = json_get_key(dataset),
        .budget_name = json_get_key(budget),
        .strategy_label = json_get_key(value),
        .mean = json_as_double(value),
        .standard_error = NAN,
    };
    if (is_number_pair(value)) {
        figure.mean = json_as_double(json_get_item(value, 0));
        figure.standard_error = json_as_double(json_get_item(value, 1));
    }
    GROW_ARRAY(published->figures, published->figure_count);
    published->figures[published->figure_count++] = figure;
}

// Follows a dotted key path, in which a list stands for its first item. nullptr if a key is absent.
static const Json *find_setting(const Json *config, const char *key_path) {
    const Json *node = config;
    const char *cursor = key_path;
    while (node && *cursor) {
        size_t key_length = strcspn(cursor, ".");
        AUTO_FREE char *key = string_format("%.*s", (int)key_length, cursor);
        node = json_get(json_is_array(node) ? json_get_first(node) : node, key);
        cursor += key_length + (cursor[key_length] == '.');
    }
    return node;
}

// Adds nothing if the values are equal. nullptr is a setting that is not set.
static void add_deviation(PublishedResults *published, const char *setting_name, const Json *actual,
                          const Json *expected) {
    if (actual == expected || json_equals(actual, expected)) {
        return;
    }
    AUTO_FREE char *actual_text = json_format(actual);
    AUTO_FREE char *expected_text = json_format(expected);
    GROW_ARRAY(published->deviations, published->deviation_count);
    published->deviations[published->deviation_count++] =
        string_format("%s is %s here and %s in the paper.", setting_name,
                      actual ? actual_text : "not set", expected ? expected_text : "not set");
}

static void add_protocol_deviations(PublishedResults *published, const Json *config,
                                    const Json *protocol) {
    JSON_EACH (expected, protocol) {
        const char *key_path = json_get_key(expected);
        const Json *actual = find_setting(config, key_path);
        // A number in the protocol is compared with the length of a list, as for "seeds".
        OWNED(Json) *length = nullptr;
        if (json_is_array(actual) && json_is_number(expected)) {
            length = json_create_number(json_get_length(actual));
            actual = length;
        }
        add_deviation(published, key_path, actual, json_is_null(expected) ? nullptr : expected);
    }
}

// nullptr for a strategy with a required option, such as an external program.
static StrategyConfig *create_published_config(const Json *name) {
    Error ignored_error;
    OWNED(StrategyConfig) *defaults = strategy_config_create(name, &ignored_error);
    if (!defaults || !defaults->strategy->published_config) {
        return TAKE(defaults);
    }
    OWNED(Json) *options = json_parse_trusted(defaults->strategy->published_config);
    return strategy_config_create(options, &ignored_error);
}

static void add_strategy_deviations(PublishedResults *published, const Json *strategy) {
    OWNED(StrategyConfig) *defaults = create_published_config(json_get(strategy, "name"));
    if (!defaults) {
        return;
    }
    JSON_EACH (option, strategy) {
        const char *key = json_get_key(option);
        if (!string_equals(key, "label")) {
            AUTO_FREE char *name =
                string_format("%s's %s", json_get_string(strategy, "label"), key);
            add_deviation(published, name, option, json_get(defaults->json, key));
        }
    }
}

// A report omits the figures of a damaged plan.json, and does not fail.
static bool is_well_formed(const Json *options) {
    Error ignored_error;
    return options && published_check_options(options, &ignored_error);
}

PublishedResults published_results_init(const Json *canonical_config) {
    const Json *options = json_get(canonical_config, "published");
    if (!is_well_formed(options)) {
        return (PublishedResults){};
    }
    bool is_ab = string_equals(json_get_string(options, "metric"), "ab");
    PublishedResults published = {
        .source = json_get_string(options, "source"),
        .metric = is_ab ? PUBLISHED_METRIC_AB : PUBLISHED_METRIC_ACCURACY,
    };
    JSON_EACH (remark, json_get(options, "remarks")) {
        GROW_ARRAY(published.remarks, published.remark_count);
        published.remarks[published.remark_count++] = json_as_string(remark);
    }
    JSON_EACH (dataset, json_get(options, "figures")) {
        JSON_EACH (budget, dataset) {
            JSON_EACH (value, budget) {
                add_figure(&published, dataset, budget, value);
            }
        }
    }
    add_protocol_deviations(&published, canonical_config, json_get(options, "protocol"));
    JSON_EACH (strategy, json_get(canonical_config, "strategies")) {
        add_strategy_deviations(&published, strategy);
    }
    return published;
}

void published_results_deinit(PublishedResults *published) {
    for (int index = 0; index < published->deviation_count; index++) {
        free(published->deviations[index]);
    }
    free(published->deviations);
    free(published->figures);
    free(published->remarks);
    *published = (PublishedResults){};
}

const PublishedFigure *published_results_find_figure(const PublishedResults *published,
                                                     const char *dataset_label,
                                                     const char *budget_name,
                                                     const char *strategy_label) {
    for (int index = 0; index < published->figure_count; index++) {
        const PublishedFigure *figure = &published->figures[index];
        if (string_equals(figure->dataset_label, dataset_label) &&
            string_equals(figure->budget_name, budget_name) &&
            string_equals(figure->strategy_label, strategy_label)) {
            return figure;
        }
    }
    return nullptr;
}
