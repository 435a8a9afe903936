#include "tests/support/support.h"

static void expect_parse_error(const char *text, const char *expected_message) {
    assert_null(json_parse(text, strlen(text), &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    EXPECT_CONTAINS(error.message, expected_message);
}

TEST(parse_with_invalid_text_reports_cause_and_location) {
    expect_parse_error("{\"a\": 1,\n}", "line 1, column 8: a trailing comma");
    expect_parse_error("{\"a\": [1,\r\n  2, ]}", "line 2, column 4: a trailing comma");
    expect_parse_error("{\n  // why\n  \"a\": 1}", "line 2, column 3: a comment");
    expect_parse_error("{\"a\": 1 # why\n}", "line 1, column 9: a comment");
    expect_parse_error("{'a': 1}", "line 1, column 2: a single quote");
    expect_parse_error("{\"a\": 1\n \"b\": 2}", "line 2, column 2: a comma or colon is missing");
    expect_parse_error("{\"é\": {\"b\": \"x\\\"\", \"b\": 2}}",
                       "line 1, column 20: the key \"b\" is repeated");
    expect_parse_error("{\"a\": 1} x", "line 1, column 10");
    expect_parse_error("{\"a\": ", "ends before");
    expect_parse_error("", "ends before");
    char *nested_text = ALLOCATE(char, 201);
    memset(nested_text, '[', 100);
    memset(nested_text + 100, ']', 100);
    expect_parse_error(nested_text, "limit of 64 levels");
}

TEST(parse_with_byte_order_mark_and_crlf_succeeds) {
    const char text[] = "\xef\xbb\xbf{\r\n\t\"a\": 3\r\n}\r\n";
    assert_int_equal(json_get_int(track_json(json_parse(text, strlen(text), &error)), "a"), 3);
}

TEST(set_error_reports_location_until_it_is_cleared) {
    const char text[] = "{\n  \"a\": 3}";
    Json *json = track_json(json_parse(text, strlen(text), &error));
    json_set_error(&error, json_get(json, "a"), "too large");
    assert_string_equal(error.message, "line 2, column 3: too large");
    json_clear_locations(json);
    json_set_error(&error, json_get(json, "a"), "too large");
    assert_string_equal(error.message, "too large");
}

RUN_CASES(CASE(parse_with_invalid_text_reports_cause_and_location),
          CASE(parse_with_byte_order_mark_and_crlf_succeeds),
          CASE(set_error_reports_location_until_it_is_cleared))
