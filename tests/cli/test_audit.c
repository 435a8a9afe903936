// `alba audit`, and the corrections that follow it.
#include <stdio.h>

#include "tests/cli/color_helpers.h"

#define AUDIT "audit photos" PIXELS "--labels labels.csv "

// 4.jpg and 20.jpg are wrong, as is the validation image 29.jpg. 0.jpg is a class of its own.
static void write_noisy_labels(void) {
    write_color_photos(30);
    const char *csv = "file,label,alba_split\n0.jpg,crimson,\n29.jpg,red,validation\n";
    for (int i = 1; i < 29; i++) {
        const char *name = FORMAT("%d.jpg", i);
        csv = FORMAT("%s%s,%s,\n", csv, name, get_color_name(name, i == 4 || i == 20));
    }
    write_text("labels.csv", csv);
}

static int count_training_labels(const char *label_paths, const char *class_name) {
    const Json *result = RUN_FOR_JSON("train --dataset photos --labels %s" PIXELS, label_paths);
    return json_get_int(json_get(json_get(result, "standing"), "class_counts"), class_name);
}

TEST(audit_ranks_wrong_labels_first) {
    write_noisy_labels();
    const Json *result = RUN_FOR_JSON(AUDIT "--out audit --top 2");
    assert_int_equal(json_get_int(result, "labeled"), 29);
    assert_int_equal(json_get_int(result, "disputed"), 2);
    assert_int_equal(json_get_length(json_get(result, "suspects")), 2);
    JSON_EACH (suspect, json_get(result, "suspects")) {
        const char *name = json_get_string(suspect, "file");
        assert_string_equal(json_get_string(suspect, "label"), get_color_name(name, 1));
        assert_string_equal(json_get_string(suspect, "suggested_label"), get_color_name(name, 0));
        assert_true(json_get_double(suspect, "score") > 0.5);
    }
    const char *csv = read_text("audit/audit.csv");
    assert_true(string_starts_with(csv, "file,label,suggested_label,score\n"));
    assert_true(string_ends_with(csv, "\n0.jpg,crimson,crimson,0.000000\n"));
    assert_null(strstr(csv, "29.jpg"));
}

TEST(corrections_replace_labels_and_follow_renamed_images) {
    write_noisy_labels();
    RUN_EXPECT_SUCCESS(AUDIT "--out audit");
    assert_int_equal(count_training_labels("labels.csv audit/audit.csv", "green"), 9);
    const char *csv = read_text("audit/audit.csv");
    const char *row = strstr(csv, "\n4.jpg,blue");
    write_text("audit/audit.csv",
               FORMAT("%.*s\n4.jpg,green%s", (int)(row - csv), csv, row + strlen("\n4.jpg,blue")));
    RUN_EXPECT_USAGE_ERROR("audit.csv", AUDIT "--out audit");
    assert_int_equal(rename("photos/4.jpg", "photos/moved.jpg"), 0);
    assert_int_equal(count_training_labels("audit/audit.csv labels.csv", "green"), 10);
    write_text("later.csv", "file,label,suggested_label\n1.jpg,?,\n0.jpg,red,\n");
    assert_int_equal(count_training_labels("labels.csv audit/audit.csv later.csv", "green"), 9);
    EXPECT_CONTAINS(
        RUN_EXPECT_SUCCESS("train --dataset photos --labels labels.csv later.csv" PIXELS).output,
        "(blue 9, green 8, red 11)");
}

TEST(audit_with_bad_input_fails_without_data_loss) {
    write_noisy_labels();
    RUN_EXPECT_USAGE_ERROR("needs --labels", "audit photos --out audit");
    RUN_EXPECT_SUCCESS("query photos --budget 2 --out round" PIXELS);
    RUN_EXPECT_USAGE_ERROR("holds a round", AUDIT "--out round");
    RUN_EXPECT_SUCCESS(AUDIT "--out audit");
    RUN_EXPECT_USAGE_ERROR("holds an audit", "query photos --budget 2 --out audit" PIXELS);
    write_text("labels.csv", "file,label\n0.jpg,red\n3.jpg,red\n");
    RUN_EXPECT_USAGE_ERROR("two classes", AUDIT "--out other");
    write_text("labels.csv", "file,label\n0.jpg,red\n1.jpg,green\n");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS(AUDIT "--out other").error_output, "cannot be checked");
}

RUN_CASES(CASE(audit_ranks_wrong_labels_first),
          CASE(corrections_replace_labels_and_follow_renamed_images),
          CASE(audit_with_bad_input_fails_without_data_loss))
