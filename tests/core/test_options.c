#include "core/options/assignment.h"
#include "core/options/options.h"
#include "tests/support/support.h"

typedef enum : int {
    MODE_FAST,
    MODE_FASTER,
    MODE_EXACT
} Mode;

typedef struct {
    int count;
    double rate;
    bool is_enabled;
    const char *title;
    Mode mode;
    const Json *nested;
    OptionalInt limit;
    OptionalDouble threshold;
    OptionalBool is_strict;
} Settings;

#define FIELD(member) OPTION_FIELD(Settings, member)
static const Option OPTIONS[] = {
    {.name = "count", .type = OPTION_INT, .default_value = "3", .max = 10, .field = FIELD(count)},
    {.name = "rate", .type = OPTION_DOUBLE, .default_value = "0.5", .max = 1, .field = FIELD(rate)},
    {.name = "enabled", .type = OPTION_BOOL, .default_value = "true", .field = FIELD(is_enabled)},
    {.name = "title", .type = OPTION_STRING, .field = FIELD(title)},
    {.name = "mode",
     .type = OPTION_CHOICE,
     .default_value = "\"exact\"",
     .choices = "fast|faster|exact",
     .field = FIELD(mode)},
    {.name = "nested", .type = OPTION_NESTED, .field = FIELD(nested)},
    {.name = "limit", .type = OPTION_INT, .max = 10, .field = FIELD(limit)},
    {.name = "threshold", .type = OPTION_DOUBLE, .max = 1, .field = FIELD(threshold)},
    {.name = "strict", .type = OPTION_BOOL, .field = FIELD(is_strict)},
    {.name = "unbound", .type = OPTION_INT, .max = 10},
    {},
};

// An apostrophe in `text` stands for a double quote.
static Json *parse_json(const char *text) {
    char *json_text = FORMAT("%s", text);
    for (char *quote = strchr(json_text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return track_json(json_parse_trusted(json_text));
}

static void assert_json_equal(const Json *actual, const char *expected) {
    assert_string_equal(allocation_list_add(&scratch, json_format(actual)),
                        allocation_list_add(&scratch, json_format(parse_json(expected))));
}

static Json *resolve_options(const char *text) {
    return track_json(
        options_resolve(OPTION_TABLES(OPTIONS), parse_json(text), "the test", &error));
}

TEST(resolve_with_user_options_gives_table_order_and_defaults) {
    assert_json_equal(resolve_options("{'limit': 2, 'count': 1}"),
                      "{'count': 1, 'rate': 0.5, 'enabled': true, 'mode': 'exact', 'limit': 2}");
}

TEST(resolve_with_invalid_option_names_the_expected_value) {
    static const struct {
        const char *text;
        const char *expected_message;
    } cases[] = {
        {.text = "{'count': 1.5}", .expected_message = "a whole number from 0 to 10, not 1.5"},
        {.text = "{'count': 11}", .expected_message = "a whole number from 0 to 10, not 11"},
        {.text = "{'rate': '1'}", .expected_message = "a number from 0 to 1"},
        {.text = "{'enabled': 1}", .expected_message = "true or false"},
        {.text = "{'title': ''}", .expected_message = "not empty"},
        {.text = "{'mode': 'fas'}", .expected_message = "one of fast|faster|exact"},
        {.text = "{'treshold': 1}", .expected_message = "the nearest is \"threshold\""},
        {.text = "[]", .expected_message = "must be an object"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(resolve_options(cases[i].text));
        assert_int_equal(error.code, ERROR_INVALID_INPUT);
        EXPECT_CONTAINS(error.message, cases[i].expected_message);
    }
}

TEST(bind_with_every_option_sets_every_field) {
    const Json *resolved =
        resolve_options("{'count': 7, 'rate': 0.25, 'enabled': false, 'title': 'a', 'nested': [1],"
                        "'mode': 'faster', 'limit': 0, 'threshold': 0.75, 'strict': false,"
                        "'unbound': 9}");
    Settings settings = {.is_enabled = true};
    options_bind(OPTIONS, resolved, &settings);
    assert_int_equal(settings.count, 7);
    EXPECT_NEAR(settings.rate, 0.25, 0);
    assert_false(settings.is_enabled);
    assert_string_equal(settings.title, "a");
    assert_int_equal(settings.mode, MODE_FASTER);
    assert_ptr_equal(settings.nested, json_get(resolved, "nested"));
    assert_true(settings.limit.is_set && settings.limit.value == 0);
    assert_true(settings.threshold.is_set && settings.threshold.value == 0.75);
    assert_true(settings.is_strict.is_set && !settings.is_strict.value);
}

TEST(bind_with_absent_options_keeps_their_fields) {
    Settings settings = {.title = "previous"};
    options_bind(OPTIONS, resolve_options("{}"), &settings);
    assert_int_equal(settings.count, 3);
    assert_int_equal(settings.mode, MODE_EXACT);
    assert_string_equal(settings.title, "previous");
    assert_null(settings.nested);
    assert_false(settings.limit.is_set || settings.threshold.is_set || settings.is_strict.is_set);
}

TEST(assignment_with_objects_arrays_and_short_forms_sets_the_value) {
    Json *json = parse_json("{'dataset': 'mnist', 'budgets': [{'query': 1}], 'list': [1, 2]}");
    static const char *const assignments[] = {"dataset.size=5", "budgets.query=7",
                                              "budgets.0.rounds=2", "list.1=x y", "a.b=[true]"};
    for (int i = 0; i < COUNT_OF(assignments); i++) {
        ASSERT_SUCCESS(options_apply_assignment(json, assignments[i], &error));
    }
    assert_json_equal(json, "{'dataset': {'name': 'mnist', 'size': 5},"
                            "'budgets': [{'query': 7, 'rounds': 2}],"
                            "'list': [1, 'x y'], 'a': {'b': [true]}}");
}

TEST(assignment_with_invalid_path_or_value_fails) {
    Json *json = parse_json("{'list': [1, 2]}");
    static const char *const assignments[] = {"list.2=0", "list.key=0", "a=[1,", "no value", "=1"};
    for (int i = 0; i < COUNT_OF(assignments); i++) {
        assert_false(options_apply_assignment(json, assignments[i], &error));
        assert_int_equal(error.code, ERROR_INVALID_INPUT);
        EXPECT_CONTAINS(error.message, FORMAT(PARAMETER_NAME("set") " %s", assignments[i]));
    }
}

RUN_CASES(CASE(resolve_with_user_options_gives_table_order_and_defaults),
          CASE(resolve_with_invalid_option_names_the_expected_value),
          CASE(bind_with_every_option_sets_every_field),
          CASE(bind_with_absent_options_keeps_their_fields),
          CASE(assignment_with_objects_arrays_and_short_forms_sets_the_value),
          CASE(assignment_with_invalid_path_or_value_fails))
