// Validation images, the accuracy estimate and the learning curve of `query` and `train`.
#include <stdio.h>

#include "tests/cli/color_helpers.h"

#define QUERY "query photos" PIXELS
#define TRAIN "train --dataset photos" PIXELS
#define FIRST_ROUND QUERY "--budget 6 --validation 9 --out round1"

typedef struct {
    const Json *selected;
    const Json *validation;
} Round;

static Round run_first_round(void) {
    write_color_photos(30);
    const Json *result = RUN_FOR_JSON(FIRST_ROUND);
    return (Round){.selected = json_get(result, "picks"),
                   .validation = json_get(result, "validation_picks")};
}

static const char *format_unmarked_csv(Round round) {
    return FORMAT("file,label\n%s%s", format_rows(round.validation, "%s,%s\n", 0),
                  format_rows(round.selected, "%s,%s\n", 0));
}

static void expect_split(const char *label_paths, int training_count, int validation_count) {
    const Json *result = RUN_FOR_JSON(TRAIN "--labels %s", label_paths);
    assert_int_equal(json_get_int(result, "labeled"), training_count);
    assert_int_equal(json_get_int(json_get(result, "validation"), "tested"), validation_count);
}

TEST(query_with_validation_marks_the_images_and_repeats) {
    Round round = run_first_round();
    const char *expected =
        FORMAT("file,label,alba_split\n%s%s", format_rows(round.selected, "%s,,%.0s\n", 0),
               format_rows(round.validation, "%s,,validation%.0s\n", 0));
    assert_string_equal(read_text("round1/picks.csv"), expected);
    assert_int_equal(count_occurrences(expected, ",validation\n"), 9);
    assert_int_equal(
        count_occurrences(read_text("round1/label-studio-tasks.json"), "\"validation\""), 9);
    RUN_EXPECT_SUCCESS(FIRST_ROUND);
    assert_string_equal(read_text("round1/picks.csv"), expected);
    const Json *other = RUN_FOR_JSON(QUERY "--budget 0 --validation 9 --seed 2 --out other");
    assert_false(json_equals(json_get(other, "validation_picks"), round.validation));
    RUN_EXPECT_USAGE_ERROR("25 plus 6 for validation", QUERY "--budget 25 --validation 6 --out x");
    RUN_EXPECT_USAGE_ERROR("at least 1", QUERY "--budget 0 --out x");
}

TEST(validation_labels_change_the_estimate_but_not_the_model) {
    Round round = run_first_round();
    const char *training_csv =
        FORMAT("file,label,alba_split\n%s", format_rows(round.selected, "%s,%s,\n", 0));
    write_text("training.csv", training_csv);
    RUN_EXPECT_SUCCESS(TRAIN "--labels training.csv --out expected");
    const char *expected_predictions = RUN_EXPECT_SUCCESS("predict expected photos").output;
    const char *validation_rows[] = {
        format_rows(round.validation, "%s,%s,validation\n", 0),
        format_rows(round.validation, "%s,%s,validation\n", 1),
        format_rows(round.validation, "%s,amber%.0s,validation\n", 0),
    };
    for (int i = 0; i < COUNT_OF(validation_rows); i++) {
        write_text("all.csv", FORMAT("%s%s", training_csv, validation_rows[i]));
        const Json *result = RUN_FOR_JSON(TRAIN "--labels all.csv --out actual");
        EXPECT_NEAR(json_get_double(result, "accuracy"), i == 0, 0);
        assert_string_equal(RUN_EXPECT_SUCCESS("predict actual photos").output,
                            expected_predictions);
    }
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS(QUERY "--budget 1 --labels all.csv --out round2").output,
                    "Accuracy: 0.0% (95% interval 0.0 to 29.9), from 9 validation images");
    EXPECT_CONTAINS(read_text("round2/label-studio-config.xml"), "amber");
}

TEST(marker_holds_images_out_in_every_format_without_any_record) {
    static const struct {
        const char *path;
        const char *header;
        const char *row; // SPLIT stands for the marker
    } formats[] = {
        {"sheet.csv", "File;Label;Alba Split\r\n", "%s;%s; SPLIT\r\n"},
        {"studio.csv", "item_id,annotation_id,choice,alba_split\n", "%s,1,%s,SPLIT\n"},
        {"renamed-control.csv", "item_id,annotation_id,hue,alba_split\n", "%s,1,%s,SPLIT\n"},
        {"studio-min.jsonl", "",
         "{\"item_id\":\"%s\",\"alba_split\":\"SPLIT\",\"id\":1,\"choice\":\"%s\","
         "\"annotator\":1}\n"},
        {"studio.jsonl", "",
         "{\"data\":{\"item_id\":\"%s\",\"alba_split\":\"SPLIT\"},\"annotations\":[{\"result\":"
         "[{\"value\":{\"choices\":[\"%s\"]}}]}]}\n"},
    };
    Round round = run_first_round();
    file_remove_tree("cache");
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const char *row = formats[i].row;
        const char *marker = strstr(row, "SPLIT");
        const char *start = FORMAT("%.*s", (int)(marker - row), row);
        const char *end = marker + strlen("SPLIT");
        write_text(formats[i].path,
                   FORMAT("%s%s%s", formats[i].header,
                          format_rows(round.selected, FORMAT("%s%s", start, end), 0),
                          format_rows(round.validation, FORMAT("%svalidation%s", start, end), 0)));
        expect_split(formats[i].path, 6, 9);
    }
    write_text("typo.csv", "file,label,alba_split\n0.jpg,red,NA\n1.jpg,green,valdation\n");
    RUN_EXPECT_USAGE_ERROR("row 3: alba_split is \"valdation\"", TRAIN "--labels typo.csv");
}

TEST(validation_images_stay_without_the_marker_and_after_renaming) {
    Round round = run_first_round();
    write_text("sorted.csv", format_unmarked_csv(round));
    expect_split("sorted.csv", 6, 9);
    for (int i = 0; i < 30; i++) {
        assert_int_equal(rename(FORMAT("photos/%d.jpg", i), FORMAT("photos/%d-new.jpg", i)), 0);
    }
    expect_split("sorted.csv", 6, 9);
    // With another cache, the manifest is the only record.
    file_remove_tree("cache");
    write_text("round1/picks.csv", format_unmarked_csv(round));
    expect_split("round1/picks.csv", 6, 9);
    write_text("release.csv", FORMAT("file,label,alba_split\n%s",
                                     format_rows(round.validation, "%s,%s,train\n", 0)));
    assert_int_equal(rename("release.csv", "round1/release.csv"), 0);
    expect_split("round1/picks.csv round1/release.csv", 15, 0);
}

TEST(strategy_never_selects_a_validation_image) {
    Round round = run_first_round();
    write_text("labels.csv", FORMAT("file,label\n%s", format_rows(round.selected, "%s,%s\n", 0)));
    RUN_EXPECT_USAGE_ERROR("only 15 images are unlabelled outside the validation set",
                           QUERY "--budget 16 --labels labels.csv --out round2");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS(QUERY "--budget 15 --labels labels.csv --out round2").output,
                    "Validation images without a label: 9");
    JSON_EACH (name, round.validation) {
        assert_null(strstr(read_text("round2/picks.csv"), FORMAT("\n%s", json_as_string(name))));
    }
    const Json *again = RUN_FOR_JSON(QUERY "--budget 0 --validation 9 --labels labels.csv --out x");
    assert_true(json_equals(json_get(again, "validation_picks"), round.validation));
}

TEST(discarded_round_holds_nothing_out) {
    write_color_photos(30);
    RUN_EXPECT_SUCCESS(QUERY "--budget 1 --validation 28 --out discarded");
    const Json *result = RUN_FOR_JSON(QUERY "--budget 6 --out round1");
    write_text("labels.csv",
               FORMAT("file,label\n%s", format_rows(json_get(result, "picks"), "%s,%s\n", 0)));
    expect_split("labels.csv", 6, 0);
}

TEST(learning_curve_follows_the_rounds_and_reports_a_plateau) {
    write_color_photos(60);
    const char *rows = "0.jpg,red\n1.jpg,green\n";
    const Json *result = nullptr;
    for (int round = 1; round <= 3; round++) {
        write_text("labels.csv", FORMAT("file,label\n%s", rows));
        result = RUN_FOR_JSON(QUERY "--set learner=linear --budget 9 --labels labels.csv --out r%d",
                              round);
        assert_int_equal(json_get_length(json_get(result, "learning_curve")),
                         round > 1 ? round : 0);
        assert_int_equal(json_get_bool(result, "plateau"), round == 3);
        rows = FORMAT("%s%s", format_rows(json_get(result, "picks"), "%s,%s\n", 0), rows);
    }
    // The first model knows no blue.
    const Json *second_point = json_get_item(json_get(result, "learning_curve"), 1);
    assert_int_equal(json_get_int(second_point, "labeled"), 11);
    EXPECT_NEAR(json_get_double(second_point, "changed"), 1.0 / 3, 1e-9);
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS(TRAIN "--labels labels.csv").output,
                    "More labels have stopped helping: the last 9 gained at most 0.0 points");
}

TEST(label_studio_tasks_embed_images_that_browsers_cannot_show) {
    write_color_photos(1);
    write_text("photos/scan.jpg", "P5 4 4 255\n0123456789abcdef");
    RUN_EXPECT_SUCCESS(QUERY "--budget 2 --out round");
    Json *tasks = track_json(json_parse_trusted(read_text("round/label-studio-tasks.json")));
    const char *rows = "image,item_id,choice\n";
    JSON_EACH (task, tasks) {
        const char *url = json_get_string(json_get(task, "data"), "image");
        const char *name = json_get_string(json_get(task, "data"), "item_id");
        bool is_scan = string_equals(name, "scan.jpg");
        EXPECT_CONTAINS(url, is_scan ? "data:image/jpeg;base64," : "?d=photos/0.jpg");
        rows = FORMAT("%s\"%s\",%s,%s\n", rows, url, name, is_scan ? "grey" : "red");
    }
    write_text("export.csv", rows);
    expect_split("export.csv", 2, 0);
}

RUN_CASES(CASE(query_with_validation_marks_the_images_and_repeats),
          CASE(validation_labels_change_the_estimate_but_not_the_model),
          CASE(marker_holds_images_out_in_every_format_without_any_record),
          CASE(validation_images_stay_without_the_marker_and_after_renaming),
          CASE(strategy_never_selects_a_validation_image), CASE(discarded_round_holds_nothing_out),
          CASE(learning_curve_follows_the_rounds_and_reports_a_plateau),
          CASE(label_studio_tasks_embed_images_that_browsers_cannot_show))
