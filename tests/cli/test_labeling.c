// The labeling workflow: `query`, `train` and `predict` on a directory of images.
#include <unistd.h>

#include "tests/experiments/label_helpers.h"
#include "tests/support/program.h"

#define QUERY "query photos --set embedding=pixels "

static char *fill_label_column(const char *picks_csv) {
    StringBuffer filled_csv = {};
    for (const char *cursor = picks_csv; *cursor; cursor++) {
        string_buffer_append(&filled_csv, cursor, 1);
        if (string_starts_with(cursor, ",\n")) {
            string_buffer_append_string(&filled_csv, "x");
        }
    }
    return allocation_list_add(&scratch, filled_csv.data);
}

TEST(query_with_special_file_names_escapes_and_restores_them) {
    write_images_with_special_names();
    RUN_EXPECT_SUCCESS(QUERY "--budget 6 --out round");
    const char *picks_csv = read_text("round/picks.csv");
    assert_null(strstr(picks_csv, "\n="));
    assert_null(strstr(picks_csv, "\n-"));
    assert_null(strstr(read_text("round/label.html"), "<c>"));
    EXPECT_CONTAINS(read_text("round/label-studio-tasks.json"),
                    "?d=photos/sub/caf%C3%A9%20%2B%23%2520.jpg");
    assert_string_equal(describe_label_file(fill_label_column(picks_csv)),
                        "0=x 1=x 2=x 3=x 4=x 5=x ");
}

TEST(output_path_with_edited_labels_is_never_replaced) {
    write_images_with_special_names();
    RUN_EXPECT_SUCCESS(QUERY "--budget 2 --out round");
    RUN_EXPECT_SUCCESS(QUERY "--budget 2 --out round");
    const char *filled_csv = fill_label_column(read_text("round/picks.csv"));
    write_text("round/picks.csv", filled_csv);
    RUN_EXPECT_USAGE_ERROR("may hold labels",
                           QUERY "--budget 2 --out round --labels round/picks.csv");
    RUN_EXPECT_USAGE_ERROR("other work", "predict model photos --out round/picks.csv");
    RUN_EXPECT_USAGE_ERROR("another kind of file",
                           "train --dataset photos --labels round/picks.csv --out round/picks.csv");
    assert_string_equal(read_text("round/picks.csv"), filled_csv);
}

TEST(query_and_train_on_a_directory_give_correct_predictions) {
    static const char *const colors[] = {"red", "green", "blue"};
    for (int i = 0; i < 30; i++) {
        write_color_jpeg(FORMAT("photos/%d.jpg", i), i % 3, i);
    }
    const char *labels = "file,label\n";
    for (int round = 1; round <= 2; round++) {
        const char *flags = round > 1 ? "--labels labels.csv" : "";
        const Json *result = track_json(json_parse_trusted(
            RUN_EXPECT_SUCCESS(QUERY "--budget 3 --out round%d --json %s", round, flags).output));
        assert_int_equal(json_get_length(json_get(result, "class_counts")), 3 * (round - 1));
        JSON_EACH (file_name, json_get(result, "picks")) {
            assert_null(strstr(labels, FORMAT("\n%s", json_as_string(file_name))));
            labels = FORMAT("%s%s,%s\n", labels, json_as_string(file_name),
                            colors[strtol(json_as_string(file_name), nullptr, 10) % 3]);
        }
        write_text("labels.csv", labels);
    }
    static const char *const embeddings[] = {"pixels",
                                             "{\"method\":\"simclr\",\"epochs\":1,\"size\":16}"};
    for (int i = 0; i < COUNT_OF(embeddings); i++) {
        RUN_EXPECT_SUCCESS(
            "train --dataset photos --labels labels.csv --out model --set embedding=%s",
            embeddings[i]);
        file_remove_tree("cache");
        write_color_jpeg("new/photo.jpg", 2, 99);
        assert_true(string_starts_with(RUN_EXPECT_SUCCESS("predict model new").output,
                                       "file,label,probability\nphoto.jpg,blue,0."));
    }
    assert_string_equal(RUN_EXPECT_SUCCESS("predict model new/photo.jpg").output,
                        RUN_EXPECT_SUCCESS("predict model new").output);
    RUN_EXPECT_USAGE_ERROR("labels.csv holds no JPEG", "predict model labels.csv");
    assert_int_equal(symlink("moved.jpg", "new/gone.jpg"), 0);
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("predict model new").error_output,
                    "left out gone.jpg: cannot");
    RUN_EXPECT_USAGE_ERROR("leave out dataset.size",
                           "train --dataset photos --labels labels.csv --set dataset.size=9");
    write_text("one.csv", "file,label\n0.jpg,red\n3.jpg,red\n");
    assert_null(strstr(
        RUN_EXPECT_SUCCESS(QUERY "--budget 3 --out one --labels one.csv --strategy margin --json")
            .output,
        "[\"1.jpg\",\"10.jpg\",\"11.jpg\"]"));
    RUN_EXPECT_USAGE_ERROR("HF_HUB_OFFLINE", "query photos --budget 3 --out round3");
}

TEST(commands_with_common_usage_errors_fail_without_data_loss) {
    write_images_with_special_names();
    write_text("a.csv", "file,label\nplain.jpg,church\n=sum.jpg,church\n-minus.jpg,?\n");
    write_text("b.csv", "file,label\nsub/plain.jpg,chruch\n");
    RUN_EXPECT_USAGE_ERROR("misspelling of \"church\"",
                           QUERY "--budget 2 --labels a.csv b.csv --out round");
    write_text("b.csv", "file,label\nsub/plain.jpg,tench\n");
    ProcessResult query_result =
        RUN_EXPECT_SUCCESS(QUERY "--budget 2 --labels a.csv b.csv --out round");
    EXPECT_CONTAINS(query_result.output,
                    "--labels a.csv --labels b.csv --labels round/picks.csv\n");
    assert_null(strstr(read_text("round/picks.csv"), "minus"));
    RUN_EXPECT_USAGE_ERROR("only 2 images", QUERY "--budget 3 --labels a.csv b.csv --out other");
    RUN_EXPECT_USAGE_ERROR("its picks.csv", QUERY "--budget 1 --labels round --out other");
    RUN_EXPECT_USAGE_ERROR("is a page", QUERY "--budget 1 --labels round/label.html --out other");

    const char *train = "train --dataset photos --set embedding=pixels --labels a.csv b.csv";
    const char *pretrain =
        "pretrain --dataset photos --set embedding.epochs=1 --set embedding.size=16";
    for (int repetition = 0; repetition < 2; repetition++) {
        RUN_EXPECT_SUCCESS("%s --out classifier", train);
        RUN_EXPECT_SUCCESS("predict classifier photos --out guesses.csv");
    }
    RUN_EXPECT_USAGE_ERROR("as `alba predict` wrote them", "%s guesses.csv", train);
    RUN_EXPECT_SUCCESS("%s --out simclr", pretrain);
    RUN_EXPECT_USAGE_ERROR("another kind of file", "%s --out simclr", train);
    RUN_EXPECT_USAGE_ERROR("another kind of file", "%s --out classifier", pretrain);
    write_text("guesses.csv", "file,label,probability\nplain.jpg,church,0.5\n");
    RUN_EXPECT_USAGE_ERROR("your corrections", "predict classifier photos --out guesses.csv");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("%s guesses.csv", train).error_output, "holds predictions");
}

TEST(train_with_non_utf8_class_name_is_rejected) {
    for (int i = 0; i < 4; i++) {
        write_color_jpeg(FORMAT("sorted/%s/%d.jpg", i % 2 ? "caf\xe9" : "bar", i), i % 2, i);
    }
    RUN_EXPECT_USAGE_ERROR(
        "is not UTF-8; rename it",
        "train --dataset sorted --set learner=linear --set embedding=pixels --out model");
    assert_false(file_exists("model"));
}

RUN_CASES(CASE(query_with_special_file_names_escapes_and_restores_them),
          CASE(output_path_with_edited_labels_is_never_replaced),
          CASE(query_and_train_on_a_directory_give_correct_predictions),
          CASE(commands_with_common_usage_errors_fail_without_data_loss),
          CASE(train_with_non_utf8_class_name_is_rejected))
