// Files that a released version wrote stay usable. generate.sh wrote the fixtures in version1/.
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/cli/run_helpers.h"
#include "tests/support/program.h"

constexpr char PIXEL_EMBEDDING_FLAGS[] = "--set embedding.method=pixels --set embedding.size=4";

static void copy_fixtures(void) {
    pid_t pid = start_program("/bin/cp", "-R " SOURCE_DIRECTORY "/tests/release/version1/. .");
    assert_int_equal(wait_for_program(pid).exit_status, 0);
}

static char *read_matching_lines(const char *path, const char *substring) {
    StringBuffer lines = {};
    string_buffer_append(&lines, "", 0);
    char *remainder;
    for (char *line = strtok_r(read_text(path), "\n", &remainder); line;
         line = strtok_r(nullptr, "\n", &remainder)) {
        if (strstr(line, substring)) {
            string_buffer_append_format(&lines, "%s\n", line);
        }
    }
    return allocation_list_add(&scratch, lines.data);
}

static int get_finished_task_count(const char *arguments) {
    const char *estimate = RUN_EXPECT_SUCCESS("run %s --dry-run --json", arguments).output;
    return json_get_int(track_json(json_parse_trusted(estimate)), "cells_done");
}

TEST(finished_run_is_reported_unchanged) {
    copy_fixtures();
    const char *expected_results = read_text("finished/results.csv");
    const char *expected_selections = read_text("finished/picks.jsonl");
    remove("finished/results.csv");
    remove("finished/picks.jsonl");
    RUN_EXPECT_SUCCESS("report finished");
    assert_string_equal(read_text("finished/results.csv"), expected_results);
    assert_string_equal(read_text("finished/picks.jsonl"), expected_selections);
}

TEST(run_after_algorithm_change_recomputes_only_its_tasks) {
    copy_fixtures();
    const char *previous_results = read_text("finished/results.csv");
    assert_int_equal(get_finished_task_count("run.json --out finished"), 4);
    RUN_EXPECT_SUCCESS("run run.json --out finished");
    assert_string_equal(read_unique_file("finished/earlier/*/results.csv"), previous_results);
    assert_int_equal(count_occurrences(read_text("finished/results.csv"), "typiclust"), 4);
}

TEST(interrupted_run_resumes) {
    copy_fixtures();
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("report interrupted").output, "Partial: 3 of 6");
    assert_int_equal(get_finished_task_count("run.json --out interrupted"), 2);
    RUN_EXPECT_SUCCESS("run run.json --out interrupted");
    static const char *const strategies[] = {",random,", ",margin,"};
    for (int index = 0; index < COUNT_OF(strategies); index++) {
        assert_string_equal(read_matching_lines("interrupted/results.csv", strategies[index]),
                            read_matching_lines("finished/results.csv", strategies[index]));
    }
    // The fixture's cells were computed with bf16, whatever this CPU prefers.
    assert_null(strstr(read_text("interrupted/run.json"), "f32"));
}

static void assert_predictions_match(const char *model_path) {
    const char *actual = RUN_EXPECT_SUCCESS("predict %s images", model_path).output;
    const char *expected = read_text("predictions.csv");
    assert_int_equal(count_occurrences(actual, "\n"), 21);
    // The probabilities, from "0." on, may differ in their last digits between CPUs.
    while (strstr(expected, ",0.")) {
        size_t length = strstr(expected, ",0.") + 1 - expected;
        assert_memory_equal(actual, expected, length);
        char *actual_end;
        char *expected_end;
        double difference =
            strtod(actual + length, &actual_end) - strtod(expected + length, &expected_end);
        EXPECT_NEAR(difference, 0, 2e-3);
        actual = actual_end;
        expected = expected_end;
    }
}

TEST(linear_model_predicts_the_same) {
    copy_fixtures();
    assert_predictions_match("linear.safetensors");
}

TEST(label_round_trains_the_same_model) {
    copy_fixtures();
    RUN_EXPECT_SUCCESS("train --dataset images --labels round1/picks.csv --out linear.safetensors "
                       "--set learner=linear %s",
                       PIXEL_EMBEDDING_FLAGS);
    assert_predictions_match("linear.safetensors");
}

TEST(embedding_gives_the_selection_of_its_method) {
    static const char query[] = "query images --budget 4 --labels round1/picks.csv";
    copy_fixtures();
    RUN_EXPECT_SUCCESS("%s --out expected %s", query, PIXEL_EMBEDDING_FLAGS);
    RUN_EXPECT_SUCCESS(
        "%s --out actual --set embedding.method=file --set embedding.path=embedding.npy", query);
    assert_string_equal(read_text("actual/picks.csv"), read_text("expected/picks.csv"));
}

// Networks are too large to commit, so build_release.sh builds the release that writes them.
static const char *get_released_program(void) {
    const char *program = getenv("ALBA_RELEASED");
    if (!program) {
        skip();
    }
    copy_fixtures();
    return program;
}

static void interrupt_after_checkpoint(const char *program, const char *arguments,
                                       const char *pattern) {
    pid_t pid = start_program(program, arguments);
    glob_t matches;
    for (int attempt = 0; attempt < 6000 && glob(pattern, 0, nullptr, &matches) != 0; attempt++) {
        usleep(10000);
    }
    globfree(&matches);
    kill(pid, SIGKILL);
    assert_int_equal(wait_for_program(pid).exit_status, 128 + SIGKILL);
}

TEST(released_network_predicts_the_same) {
    const char *program = get_released_program();
    static const char *const commands[] = {
        "train --dataset images --set learner={\"epochs\":1,\"batch\":4,\"size\":32,\"learning_"
        "rate\":0.0001} --out network.safetensors",
        "predict network.safetensors images --out network.csv"};
    for (int index = 0; index < COUNT_OF(commands); index++) {
        assert_int_equal(wait_for_program(start_program(program, commands[index])).exit_status, 0);
    }
    assert_string_equal(RUN_EXPECT_SUCCESS("predict network.safetensors images").output,
                        read_text("network.csv"));
}

TEST(released_network_run_is_reused_with_the_released_defaults) {
    static const char run[] = "run.json --out network --set strategies=random --set seeds=1 --set "
                              "learner={\"epochs\":1,\"batch\":2}";
    const char *program = get_released_program();
    assert_int_equal(wait_for_program(start_program(program, FORMAT("run %s", run))).exit_status,
                     0);
    assert_int_equal(get_finished_task_count(run), 0);
    assert_int_equal(
        get_finished_task_count(FORMAT("%s --set learner.mirror=true --set learner.size=224", run)),
        1);
}

TEST(released_pretraining_resumes_from_its_checkpoint) {
    static const char pretrain[] =
        "pretrain --dataset images --set embedding.epochs=150 --out simclr.safetensors";
    interrupt_after_checkpoint(get_released_program(), pretrain, "simclr.safetensors.*.checkpoint");
    RUN_EXPECT_USAGE_ERROR("checkpoint", "%s", pretrain);
    EXPECT_CONTAINS(
        RUN_EXPECT_SUCCESS("%s --set embedding.mirror=true --set embedding.size=64 --set "
                           "embedding.stem=imagenet",
                           pretrain)
            .error_output,
        "resuming after epoch");
}

RUN_CASES(CASE(finished_run_is_reported_unchanged),
          CASE(run_after_algorithm_change_recomputes_only_its_tasks), CASE(interrupted_run_resumes),
          CASE(linear_model_predicts_the_same), CASE(label_round_trains_the_same_model),
          CASE(embedding_gives_the_selection_of_its_method),
          CASE(released_network_predicts_the_same),
          CASE(released_network_run_is_reused_with_the_released_defaults),
          CASE(released_pretraining_resumes_from_its_checkpoint))
