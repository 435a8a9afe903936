// With default settings, no command mixes incompatible results, leaks test data or overwrites a
// user's file.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "core/formats/npy.h"
#include "tests/cli/run_helpers.h"
#include "tests/support/images.h"
#include "tests/support/matrix_fixtures.h"

static constexpr char RUN_COMMAND_LINE[] = "run config.json --out output";
static constexpr char EXTERNAL_STRATEGY[] =
    "--set strategies={\"name\":\"external\",\"command\":[\"sh\",\"strategy.sh\"]}";
static constexpr char BLOCKING_SCRIPT[] =
    "touch started; while [ ! -e released ]; do sleep 0.02; done; echo 0 1";

static void write_directory_experiment(int image_size) {
    write_class_directories("images", 20, 0, image_size);
    write_text("config.json", "{\"dataset\": {\"path\": \"images\"}, \"learner\": \"linear\", "
                              "\"embedding\": \"pixels\", \"seeds\": 1, "
                              "\"budgets\": {\"initial\": 0, \"query\": 2}}");
}

static void wait_until_match_count(const char *pattern, int expected_count) {
    for (int attempt = 0; attempt < 3000 && count_matching_paths(pattern) != expected_count;
         attempt++) {
        usleep(10000);
    }
    assert_int_equal(count_matching_paths(pattern), expected_count);
}

static Json *read_json(const char *path) {
    return track_json(json_parse_trusted(read_text(path)));
}

TEST(network_defaults_depend_on_the_image_size) {
    static const struct {
        int image_size;
        int expected_size;
        const char *expected_stem;
    } cases[] = {{.image_size = 28, .expected_size = 28, .expected_stem = "pooled"},
                 {.image_size = 64, .expected_size = 64, .expected_stem = "pooled"},
                 {.image_size = 96, .expected_size = 96, .expected_stem = "imagenet"},
                 {.image_size = 300, .expected_size = 224, .expected_stem = "imagenet"}};
    for (int index = 0; index < COUNT_OF(cases); index++) {
        write_directory_experiment(cases[index].image_size);
        RUN_EXPECT_SUCCESS("%s --set learner={\"epochs\":0,\"batch\":2}", RUN_COMMAND_LINE);
        const Json *learner = json_get(read_json("output/config.json"), "learner");
        assert_int_equal(json_get_int(learner, "size"), cases[index].expected_size);
        assert_string_equal(json_get_string(learner, "stem"), cases[index].expected_stem);
        assert_true(json_is_false(json_get(learner, "mirror")));
    }
}

TEST(backbone_trained_on_held_out_images_is_rejected) {
    static const char train[] = "train --dataset images --set learner.epochs=0 --out";
    write_directory_experiment(8);
    RUN_EXPECT_SUCCESS("%s all.safetensors", train);
    RUN_EXPECT_SUCCESS("%s pool.safetensors --set dataset.test_share=0.2", train);
    RUN_EXPECT_USAGE_ERROR("test_share",
                           "%s --set learner={\"epochs\":0,\"weights\":\"all.safetensors\"}",
                           RUN_COMMAND_LINE);
    RUN_EXPECT_SUCCESS("%s --set learner={\"epochs\":0,\"weights\":\"pool.safetensors\"}",
                       RUN_COMMAND_LINE);
}

TEST(dcom_without_signal_does_not_select_in_row_order) {
    Rng rng = rng_create(1);
    write_float_npy("E.npy", create_clustered_rows(&rng, 1000, 8, 1, 0.01F), 0);
    char *cursor =
        RUN_EXPECT_SUCCESS("select --strategy dcom --budget 50 --embeddings E.npy").output;
    int second_half_count = 0;
    for (int index = 0; index < 50; index++) {
        second_half_count += strtol(cursor, &cursor, 10) >= 500;
    }
    assert_in_range(second_half_count, 10, 40);
}

TEST(select_with_duplicate_images_takes_one_copy) {
    for (int index = 0; index < 12; index++) {
        write_noise_png(FORMAT("images/%02d.png", index), index % 4, 8);
    }
    RUN_EXPECT_SUCCESS("embed --dataset images --model pixels --out E.npy");
    write_label_npy("Y.npy", 12, 2, 2);
    const char *rows =
        RUN_EXPECT_SUCCESS("select --strategy random --budget 2 --embeddings E.npy --labels Y.npy")
            .output;
    EXPECT(string_equals(rows, "2\n3\n") || string_equals(rows, "3\n2\n"), "%s", rows);
}

TEST(model_with_more_labels_is_backed_up) {
    static const char train[] =
        "train --dataset images --set learner=linear --set embedding=pixels --out model";
    write_directory_experiment(8);
    RUN_EXPECT_SUCCESS("%s --labeled 8", train);
    RUN_EXPECT_SUCCESS("%s", train);
    assert_false(file_exists("model.~1~"));
    RUN_EXPECT_SUCCESS("%s --labeled 8", train);
    assert_true(file_exists("model.~1~"));
}

TEST(labels_follow_images_into_a_renamed_directory) {
    write_noise_png("images/0.png", 0, 8);
    write_noise_png("images/1.png", 1, 8);
    write_text("labels.csv", "file,label\n0.png,cat\n1.png,dog\n");
    RUN_EXPECT_SUCCESS("train --dataset images --labels labels.csv --set embedding=pixels");
    write_noise_png("images/0.png", 1, 8);
    write_noise_png("images/1.png", 0, 8);
    assert_int_equal(rename("images", "renamed"), 0);
    RUN_EXPECT_SUCCESS(
        "train --dataset renamed --labels labels.csv --set embedding=pixels --out model");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("predict model renamed").output, "0.png,dog");
}

TEST(ambiguous_label_values_create_no_class) {
    static const char *const values[][3] = {{"cat", "dog", "."},
                                            {"cat", "dog", "Err:502"},
                                            {"0", "1", "-0.0"},
                                            {"cat", "dog", "cat;dog"},
                                            {"True", "False", "1"}};
    write_class_directories("images", 3, 0, 8);
    for (int index = 0; index < COUNT_OF(values); index++) {
        write_text("labels.csv", FORMAT("file,label\na/000.png,%s\nb/001.png,%s\na/002.png,%s\n",
                                        values[index][0], values[index][1], values[index][2]));
        ProcessResult result =
            RUN_ALBA("train --dataset images --labels labels.csv --set embedding=pixels --json");
        if (result.exit_status == 0) {
            const Json *statistics =
                json_get(track_json(json_parse_trusted(result.output)), "standing");
            assert_int_equal(json_get_length(json_get(statistics, "class_counts")), 2);
        } else {
            EXPECT_CONTAINS(result.error_output, FORMAT("\"%s\"", values[index][2]));
        }
    }
}

TEST(pixel_embedding_keeps_the_size_of_small_images) {
    write_directory_experiment(28);
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("embed --dataset images --model pixels --out E.npy").output,
                    "20 x 2352");
}

static Array read_npy(const char *path) {
    StringBuffer file;
    ASSERT_SUCCESS(file_read(path, 1 << 20, &file, &error));
    ByteView content = {.data = allocation_list_add(&scratch, file.data), .size = file.length};
    Array array;
    ASSERT_SUCCESS(npy_parse(content, &array, &error));
    return array;
}

TEST(file_embedding_rows_are_matched_by_id) {
    write_directory_experiment(8);
    RUN_EXPECT_SUCCESS(
        "embed --dataset images --model pixels --set dataset.test_share=0.3 --out E.npy");
    assert_int_equal(rename("images/a/000.png", "images/a/renamed.png"), 0);
    assert_int_equal(remove("images/b/001.png"), 0);
    static const char embed[] = "embed --dataset images --set embedding.method=file --set "
                                "embedding.path=E.npy --out actual.npy";
    RUN_EXPECT_SUCCESS("%s", embed);
    RUN_EXPECT_SUCCESS("embed --dataset images --model pixels --out expected.npy");
    Array actual = read_npy("actual.npy");
    Array expected = read_npy("expected.npy");
    constexpr int element_count = 19 * 192;
    assert_int_equal(array_get_element_count(&actual), element_count);
    for (int index = 0; index < element_count; index++) {
        EXPECT_NEAR(array_get_element(&actual, index), array_get_element(&expected, index), 1e-6);
    }
    write_noise_png("images/a/002.png", 99, 8);
    RUN_EXPECT_USAGE_ERROR("a/002.png", "%s", embed);
}

TEST(embed_keeps_foreign_and_edited_files) {
    static const char embed[] = "embed --dataset images --model pixels --out";
    write_directory_experiment(8);
    write_label_npy("Y.npy", 20, 4, 2);
    RUN_EXPECT_USAGE_ERROR("Y.npy is already there", "%s Y.npy", embed);
    write_text("E.ids.txt", "notes");
    RUN_EXPECT_SUCCESS("%s E.npy", embed);
    assert_string_equal(read_text("E.ids.txt.~1~"), "notes");
    RUN_EXPECT_SUCCESS("%s E.npy --set embedding.size=4", embed);
    assert_false(file_exists("E.npy.~1~"));
    copy_file("Y.npy", "E.npy");
    RUN_EXPECT_SUCCESS("%s E.npy", embed);
    assert_true(file_exists("E.npy.~1~"));
}

TEST(report_keeps_edited_files_and_no_others) {
    static const char *const names[] = {"tables.md", "results.csv", "report.html", "picks.jsonl"};
    write_directory_experiment(8);
    RUN_EXPECT_SUCCESS("%s", RUN_COMMAND_LINE);
    RUN_EXPECT_SUCCESS("%s --set seeds=2", RUN_COMMAND_LINE);
    assert_false(file_exists("output/earlier"));
    for (int index = 0; index < COUNT_OF(names); index++) {
        write_text(FORMAT("output/%s", names[index]), "edited");
        RUN_EXPECT_SUCCESS("report output");
        assert_string_equal(read_unique_file(FORMAT("output/earlier/*/%s", names[index])),
                            "edited");
    }
    write_text(find_unique_path("output/plots/01-*.svg"), "edited plot");
    RUN_EXPECT_SUCCESS("report output");
    assert_string_equal(read_unique_file("output/earlier/*/01-*"), "edited plot");
}

TEST(report_shows_own_images_only_on_request) {
    write_directory_experiment(8);
    RUN_EXPECT_SUCCESS("%s", RUN_COMMAND_LINE);
    assert_int_equal(count_occurrences(read_text("output/report.html"), "data:image/jpeg"), 0);
    StringBuffer record;
    ASSERT_SUCCESS(file_read(find_unique_path("output/store/cell-*"), 1 << 20, &record, &error));
    assert_null(memmem(allocation_list_add(&scratch, record.data), record.length, "base64", 6));
    RUN_EXPECT_SUCCESS("%s --set gallery=true", RUN_COMMAND_LINE);
    assert_int_equal(count_occurrences(read_text("output/report.html"), "data:image/jpeg"), 2);
    RUN_EXPECT_SUCCESS("%s", RUN_COMMAND_LINE);
    assert_int_equal(count_occurrences(read_text("output/report.html"), "data:image/jpeg"), 0);
}

TEST(unreadable_stored_work_is_an_error) {
    write_directory_experiment(8);
    RUN_EXPECT_SUCCESS("%s", RUN_COMMAND_LINE);
    const char *path = find_unique_path("output/store/cell-*");
    assert_int_equal(remove(path), 0);
    assert_int_equal(symlink("unmounted/cell", path), 0);
    RUN_EXPECT_USAGE_ERROR("cannot read output/store/cell-", "%s", RUN_COMMAND_LINE);
    RUN_EXPECT_USAGE_ERROR("cannot read output/store/cell-", "report output");
}

TEST(auto_precision_has_one_meaning_in_a_run) {
    write_directory_experiment(8);
    for (int seed_count = 1; seed_count <= 2; seed_count++) {
        setenv("ONEDNN_MAX_CPU_ISA", seed_count == 1 ? "ALL" : "AVX2", 1);
        RUN_EXPECT_SUCCESS("%s --set learner={\"epochs\":0} --set seeds=%d", RUN_COMMAND_LINE,
                           seed_count);
    }
    unsetenv("ONEDNN_MAX_CPU_ISA");
    const Json *machines = json_get(read_json("output/run.json"), "machines");
    if (json_get_length(machines) == 1) {
        skip(); // this CPU has nothing beyond AVX2
    }
    JSON_EACH (machine, machines) {
        assert_string_equal(json_get_string(machine, "precision"),
                            json_get_string(json_get_first(machines), "precision"));
    }
}

TEST(superseded_run_writes_no_report) {
    write_directory_experiment(8);
    write_text("strategy.sh", BLOCKING_SCRIPT);
    pid_t first = start_program(ALBA_PROGRAM, FORMAT("%s %s", RUN_COMMAND_LINE, EXTERNAL_STRATEGY));
    wait_until_match_count("started", 1);
    RUN_EXPECT_SUCCESS("%s", RUN_COMMAND_LINE);
    const char *expected_results = read_text("output/results.csv");
    write_text("released", "");
    ProcessResult result = wait_for_program(first);
    assert_int_equal(result.exit_status, 2);
    EXPECT_CONTAINS(result.error_output, "a different experiment");
    assert_string_equal(read_text("output/results.csv"), expected_results);
}

TEST(external_strategy_is_rerun_when_a_dependency_changes) {
    write_directory_experiment(8);
    write_text("strategy.sh", "cat rows.txt");
    write_text("rows.txt", "0 1");
    RUN_EXPECT_SUCCESS("%s %s", RUN_COMMAND_LINE, EXTERNAL_STRATEGY);
    const char *first_selection = read_text("output/picks.jsonl");
    RUN_EXPECT_SUCCESS("%s %s", RUN_COMMAND_LINE, EXTERNAL_STRATEGY);
    assert_false(file_exists("output/earlier"));
    write_text("rows.txt", "14 15");
    RUN_EXPECT_SUCCESS("%s %s", RUN_COMMAND_LINE, EXTERNAL_STRATEGY);
    EXPECT_CONTAINS(read_text("output/picks.jsonl"), "\"class_counts\":[0,2]");
    assert_string_equal(read_unique_file("output/earlier/*/picks.jsonl"), first_selection);
}

TEST(external_view_does_not_outlive_a_signal) {
    static constexpr int SIGNALS[] = {SIGTERM, SIGKILL};
    write_directory_experiment(8);
    write_text("strategy.sh", BLOCKING_SCRIPT);
    ASSERT_SUCCESS(file_create_directory("temporary", &error));
    for (int index = 0; index < COUNT_OF(SIGNALS); index++) {
        pid_t process =
            start_program("/usr/bin/env", FORMAT("TMPDIR=temporary %s %s %s", ALBA_PROGRAM,
                                                 RUN_COMMAND_LINE, EXTERNAL_STRATEGY));
        wait_until_match_count("started", 1);
        assert_int_equal(count_matching_paths("temporary/*/view.json"), 1);
        kill(process, SIGNALS[index]);
        wait_for_program(process);
        wait_until_match_count("temporary/*", 0);
        remove("started");
    }
}

RUN_CASES(CASE(network_defaults_depend_on_the_image_size),
          CASE(backbone_trained_on_held_out_images_is_rejected),
          CASE(dcom_without_signal_does_not_select_in_row_order),
          CASE(select_with_duplicate_images_takes_one_copy),
          CASE(model_with_more_labels_is_backed_up),
          CASE(labels_follow_images_into_a_renamed_directory),
          CASE(ambiguous_label_values_create_no_class),
          CASE(pixel_embedding_keeps_the_size_of_small_images),
          CASE(file_embedding_rows_are_matched_by_id), CASE(embed_keeps_foreign_and_edited_files),
          CASE(report_keeps_edited_files_and_no_others),
          CASE(report_shows_own_images_only_on_request), CASE(unreadable_stored_work_is_an_error),
          CASE(auto_precision_has_one_meaning_in_a_run), CASE(superseded_run_writes_no_report),
          CASE(external_strategy_is_rerun_when_a_dependency_changes),
          CASE(external_view_does_not_outlive_a_signal))
