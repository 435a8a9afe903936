// What `query` and `train --labels` write, print and preserve.
#include <unistd.h>

#include "tests/support/dataset_fixtures.h"
#include "tests/support/program.h"

#define QUERY "query photos --set embedding=pixels "
#define TRAIN "train --dataset photos --set embedding=pixels "

static const char *const ROUND_FILES[] = {"label.html", "label-studio-tasks.json",
                                          "label-studio-config.xml", "picks.manifest.json",
                                          "picks.csv"};

// Writes alternately red and green images, and returns their rows of a label file.
static const char *write_images(const char *prefix, int image_count, int first_seed) {
    const char *rows = "";
    for (int index = 0; index < image_count; index++) {
        write_color_jpeg(FORMAT("photos/%s%d.jpg", prefix, index), index % 2, first_seed + index);
        rows = FORMAT("%s%s%d.jpg,%s\n", rows, prefix, index, index % 2 ? "green" : "red");
    }
    return rows;
}

static const Json *parse_output(ProcessResult result) {
    return track_json(json_parse_trusted(result.output));
}

static Hash hash_file(const char *path) {
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    ASSERT_SUCCESS(file_map(path, &content, &error));
    return hash_bytes((Hash){}, content.data, content.size);
}

TEST(query_refuses_foreign_and_edited_files_before_any_work) {
    write_images("", 6, 0);
    for (int index = 0; index < COUNT_OF(ROUND_FILES); index++) {
        const char *name = ROUND_FILES[index];
        write_text(FORMAT("foreign%d/%s", index, name), "the user's text\n");
        // The default embedding needs the hub, so it would fail with another message.
        RUN_EXPECT_USAGE_ERROR(name, "query photos --budget 2 --out foreign%d", index);
        assert_int_equal(file_exists(FORMAT("foreign%d/label.html", index)), index == 0);
        RUN_EXPECT_SUCCESS(QUERY "--budget 2 --out edited%d", index);
        if (string_equals(name, "picks.manifest.json")) {
            continue;
        }
        const char *path = FORMAT("edited%d/%s", index, name);
        const char *edited = FORMAT("%s\n", read_text(path));
        write_text(path, edited);
        RUN_EXPECT_USAGE_ERROR(name, "query photos --budget 2 --out edited%d", index);
        assert_string_equal(read_text(path), edited);
    }
}

TEST(query_repeats_an_unedited_round_and_refuses_another) {
    write_images("", 20, 0);
    for (int repetition = 0; repetition < 2; repetition++) {
        RUN_EXPECT_SUCCESS(QUERY "--budget 5 --strategy random --out round");
        RUN_EXPECT_SUCCESS(QUERY "--budget 5 --strategy random --out round");
        file_remove_tree("cache");
    }
    assert_false(file_exists("round/label.html.~1~"));
    RUN_EXPECT_USAGE_ERROR("may hold labels",
                           QUERY "--budget 5 --strategy random --seed 2 --out round");
    RUN_EXPECT_USAGE_ERROR("may hold labels", QUERY "--budget 4 --strategy random --out round");
}

TEST(query_repeats_a_round_without_manifest_and_keeps_its_files) {
    write_images("", 6, 0);
    write_text("round/picks.csv", "file,label\n5.jpg,\n4.jpg,\n");
    write_text("round/label.html", "an earlier page");
    RUN_EXPECT_SUCCESS(QUERY "--budget 2 --strategy random --out round");
    assert_string_equal(read_text("round/label.html.~1~"), "an earlier page");
    assert_true(file_exists("round/picks.manifest.json"));
}

TEST(test_labels_reach_only_the_accuracy) {
    write_images("train/", 10, 0);
    const char *training_rows = "train/0.jpg,red\ntrain/1.jpg,green\n";
    const char *test_rows = write_images("test/", 3, 100);
    write_color_jpeg("photos/val/blue.jpg", 2, 200);
    write_text("train.csv", FORMAT("file,label\n%s", training_rows));
    write_text("test.csv", FORMAT("file,label\n%sval/blue.jpg,blue\n", test_rows));
    const char *expected =
        RUN_EXPECT_SUCCESS(QUERY "--budget 8 --json --labels train.csv --out a").output;
    assert_int_equal(count_occurrences(expected, "\"train/"), 8);
    assert_string_equal(
        RUN_EXPECT_SUCCESS(QUERY "--budget 8 --json --labels train.csv test.csv --out b").output,
        expected);
    const Json *untested =
        parse_output(RUN_EXPECT_SUCCESS(TRAIN "--json --labels train.csv --out a.model"));
    const Json *tested =
        parse_output(RUN_EXPECT_SUCCESS(TRAIN "--json --labels train.csv test.csv --out b.model"));
    assert_true(json_is_null(json_get(untested, "accuracy")));
    EXPECT_NEAR(json_get_double(tested, "accuracy"), 0.75, 1e-9);
    assert_int_equal(json_get_int(tested, "tested"), 4);
    assert_true(hash_equals(hash_file("a.model"), hash_file("b.model")));
}

TEST(train_keeps_the_model_when_labels_are_unmatched) {
    write_text("labels.csv", FORMAT("file,label\n%s", write_images("", 20, 0)));
    RUN_EXPECT_SUCCESS(TRAIN "--labels labels.csv --out model");
    RUN_EXPECT_SUCCESS(TRAIN "--labels labels.csv --out model");
    assert_false(file_exists("model.~1~"));
    Hash complete_model = hash_file("model");
    assert_int_equal(unlink("photos/0.jpg"), 0);
    RUN_EXPECT_SUCCESS(TRAIN "--labels labels.csv --out model");
    assert_true(hash_equals(hash_file("model.~1~"), complete_model));
    Hash current_model = hash_file("model");
    assert_int_equal(unlink("photos/1.jpg"), 0);
    RUN_EXPECT_USAGE_ERROR("2 of 20 labels match no image",
                           TRAIN "--labels labels.csv --out model");
    assert_true(hash_equals(hash_file("model"), current_model));
    RUN_EXPECT_SUCCESS(TRAIN "--labels labels.csv --out other");
}

TEST(no_accuracy_is_estimated_from_training_labels) {
    write_text("labels.csv", FORMAT("file,label\n%s", write_images("", 8, 0)));
    write_images("new", 2, 100);
    static const char *const commands[] = {QUERY "--budget 1 --out round", TRAIN};
    for (int index = 0; index < COUNT_OF(commands); index++) {
        assert_null(strstr(RUN_EXPECT_SUCCESS("%s --labels labels.csv", commands[index]).output,
                           "Accuracy"));
        assert_null(
            strstr(RUN_EXPECT_SUCCESS("%s --labels labels.csv --json", commands[index]).output,
                   "estimated"));
    }
}

RUN_CASES(CASE(query_refuses_foreign_and_edited_files_before_any_work),
          CASE(query_repeats_an_unedited_round_and_refuses_another),
          CASE(query_repeats_a_round_without_manifest_and_keeps_its_files),
          CASE(test_labels_reach_only_the_accuracy),
          CASE(train_keeps_the_model_when_labels_are_unmatched),
          CASE(no_accuracy_is_estimated_from_training_labels))
