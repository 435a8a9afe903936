// What `alba run` computes, shares between tasks, and rejects.
#include <stdio.h>
#include <unistd.h>

#include "al/strategies/registry.h"
#include "tests/cli/run_helpers.h"
#include "tests/support/matrix_fixtures.h"

TEST(run_with_resnet_trains_each_network_once) {
    write_mnist_experiment(RESNET_CONFIG);
    assert_int_equal(count_occurrences(RUN_EXPECT_SUCCESS("run config.json --out a").error_output,
                                       "training ResNet-18 on 17 labels"),
                     1);
    char *results = read_text("a/results.csv");
    assert_int_equal(count_occurrences(results, "\n"), 1 + 6 * 2);
    assert_null(strstr(RUN_EXPECT_SUCCESS("run config.json --out a").error_output, "training"));
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("run config.json --out a --dry-run --json").output,
                    "\"cells\":6,\"cells_done\":6,\"trainings\":0");

    const char *log =
        RUN_EXPECT_SUCCESS("run config.json --out a --set strategies=[\"margin\",\"bald\"]")
            .error_output;
    assert_int_equal(count_occurrences(log, "training ResNet-18"), 1);
    EXPECT_CONTAINS(log, "earlier results are kept");
    assert_string_equal(read_unique_file("a/earlier/*/results.csv"), results);
}

TEST(run_writes_the_documented_rows_and_files) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    assert_true(string_starts_with(
        results, "dataset,strategy,initial,query,round,labeled,seed,accuracy,ab,ace,"
                 "candidates\nmnist,random,0,10,0,0,1,,,,\nmnist,random,0,10,1,10,1,0."));
    assert_int_equal(count_occurrences(results, "\n"), 1 + 2 * 2 * (3 + 2));
    static const char *const files[] = {"report.html", "tables.md", "tables.tex", "tables.csv",
                                        "config.json", "run.json",  "picks.jsonl"};
    for (int i = 0; i < COUNT_OF(files); i++) {
        assert_true(file_exists(FORMAT("baseline/%s", files[i])));
    }
    RUN_EXPECT_SUCCESS("run baseline/config.json --out again");
    assert_string_equal(read_text("again/results.csv"), results);
}

static char *read_selected_ids(const char *directory) {
    StringBuffer ids = {};
    const char *cursor = strstr(read_text(FORMAT("%s/picks.jsonl", directory)), "\"ids\":");
    while (cursor) {
        string_buffer_append(&ids, cursor, strcspn(cursor, "]"));
        cursor = strstr(cursor + 1, "\"ids\":");
    }
    return allocation_list_add(&scratch, ids.data);
}

// Changes every label outside the initial set, and expects the same selections.
static void expect_selection_ignores_hidden_labels(const char *config) {
    uint8_t *labels = write_mnist_dataset(70, 30);
    uint8_t *scrambled = ALLOCATE(uint8_t, 70);
    write_text("config.json", config);
    RUN_EXPECT_SUCCESS("run config.json --out true");
    for (int i = 0; i < 70; i++) {
        scrambled[i] = (uint8_t)((labels[i] + 1 + i % 9) % 10);
    }
    JSON_EACH (id, json_get(track_json(json_parse_trusted(read_text("true/picks.jsonl"))), "ids")) {
        scrambled[(int)json_as_double(id)] = labels[(int)json_as_double(id)];
    }
    write_idx_labels("mnist/train-labels-idx1-ubyte", scrambled, 70);
    RUN_EXPECT_SUCCESS("run config.json --out scrambled");
    assert_string_equal(read_selected_ids("true"), read_selected_ids("scrambled"));
    assert_string_not_equal(read_text("true/results.csv"), read_text("scrambled/results.csv"));
}

TEST(selection_with_any_strategy_ignores_hidden_labels) {
    StringBuffer config = {};
    string_buffer_append_format(
        &config, "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": "
                 "\"pixels\", \"seeds\": 1, \"clustering\": {\"steps\": 2}, \"budgets\": "
                 "{\"initial\": 25, \"query\": 6}, \"strategies\": [");
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        // The external program's selection depends on every byte of its input.
        const char *command =
            ", \"command\": [\"sh\", \"-c\", \"od -An -v -td4 -w4 -j128 $0/unlabeled.npy | tail -n "
            "+$((1 + $(cat $0/* | cksum | cut -d' ' -f1) % 39)) | head -6\"]";
        string_buffer_append_format(&config, "{\"name\": \"%s\"%s}%s", STRATEGIES[i]->name,
                                    string_equals(STRATEGIES[i]->name, "external") ? command : "",
                                    i + 1 < STRATEGY_COUNT ? ", " : "]}");
    }
    expect_selection_ignores_hidden_labels(allocation_list_add(&scratch, config.data));
}

TEST(selection_with_resnet_ignores_hidden_labels) {
    expect_selection_ignores_hidden_labels(RESNET_CONFIG);
}

TEST(run_with_invalid_config_fails_before_any_work) {
    static const char *const cases[][2] = {
        {"\"seed\": 3",
         "config.json: line 2, column 1: a config has no key \"seed\"; the nearest is \"seeds\""},
        {"\"learner\": {\"epoch\": 3}",
         "line 2, column 13: the learner resnet18 has no key \"epoch\"; the nearest is \"epochs\""},
        {"\"learner\": {\"epochs\": \"3\"}", "must be a whole number"},
        {"\"learner\": {\"stem\": \"pool\"}", "one of pooled|full|imagenet"},
        {"\"strategies\": [\"random\", \"bage\"]",
         "column 26: there is no strategy \"bage\"; the nearest is \"badge\""},
        {"\"strategies\": [\"margin\", {\"name\": \"margin\"}]", "its own \"label\""},
        {"\"strategies\": []", "is empty"},
        {"\"strategies\": \"bald\", \"learner\": {\"dropout\": 0}, \"budgets\": {\"initial\": 9, "
         "\"query\": 1}",
         "a dropout above 0"},
        {"\"seeds\": [1, 1]", "holds 1 twice"},
        {"\"seeds\": 2,", "a trailing comma"},
        {"\"dataset\": \"mnist\"", "is repeated"},
        {"\"budgets\": [{\"initial\": 50, \"query\": 7, \"rounds\": 3}]",
         "needs 71 images, and the pool of mnist has 70"},
        {"\"budgets\": {\"initial\": 1, \"query\": 1}, \"strategies\": [\"typiclust\"], "
         "\"embedding\": {\"method\": \"file\", \"path\": \"short.npy\"}",
         "short.npy has 5 rows"},
    };
    write_mnist_dataset(70, 30);
    write_float_npy("short.npy", create_clustered_rows(&(Rng){.state = 1}, 5, 2, 1, 1), 0);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("config.json", FORMAT("{\"dataset\": \"mnist\",\n%s}", cases[i][0]));
        RUN_EXPECT_USAGE_ERROR(cases[i][1], "run config.json --out out");
        assert_false(file_exists("out"));
    }
    RUN_EXPECT_USAGE_ERROR("cannot read absent.json", "run absent.json --out out");
    RUN_EXPECT_USAGE_ERROR("--shard must be I/N", "run config.json --shard 2/2");
    RUN_EXPECT_USAGE_ERROR("alba fetch cifar10", "train --dataset cifar10");
}

TEST(run_with_diverged_training_writes_no_results) {
    write_mnist_experiment(RESNET_CONFIG);
    ProcessResult result = RUN_ALBA(
        "run config.json --out out --set learner.learning_rate=1e9 --set learner.epochs=6");
    assert_int_equal(result.exit_status, 1);
    EXPECT_CONTAINS(result.error_output, "diverged");
    assert_false(file_exists("out/results.csv"));
}

TEST(embedding_file_of_other_images_is_rejected) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("embed --dataset mnist --model pixels --out E.npy");
    RUN_EXPECT_SUCCESS(
        "run config.json --out file --set embedding={\"method\":\"file\",\"path\":\"E.npy\"}");
    assert_string_equal(read_text("file/results.csv"), results);
    write_mnist_dataset(71, 29);
    RUN_EXPECT_USAGE_ERROR(
        "was made for other images",
        "run config.json --out file --set embedding={\"method\":\"file\",\"path\":\"E.npy\"}");
}

TEST(run_preserves_user_config_and_symlinks) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    write_text("elsewhere.csv", "");
    assert_int_equal(symlink("elsewhere.csv", "tables.csv"), 0);
    RUN_EXPECT_SUCCESS("run config.json --out . --seed 2");
    assert_string_equal(read_text("config.json"), LINEAR_CONFIG);
    EXPECT_CONTAINS(read_text("elsewhere.csv"), "margin");
    RUN_EXPECT_SUCCESS("run config.json --out .");
    assert_string_equal(read_text("results.csv"), results);
}

TEST(run_with_unlabeled_test_images_evaluates_on_the_pool) {
    for (int i = 0; i < 24; i++) {
        write_color_jpeg(i < 20 ? FORMAT("photos/train/%d/%d.jpg", i % 2, i)
                                : FORMAT("photos/test/%d.jpg", i),
                         i % 2, i);
    }
    write_text("config.json",
               "{\"dataset\": \"photos\", \"learner\": \"linear\", \"embedding\": \"pixels\", "
               "\"seeds\": 1, \"budgets\": {\"initial\": 12, \"query\": 4}}");
    const Json *output = track_json(
        json_parse_trusted(RUN_EXPECT_SUCCESS("run config.json --out out --json").output));
    const Json *rounds = json_get(output, "results");
    assert_int_equal(json_get_length(rounds), 2);
    JSON_EACH (round, rounds) {
        assert_int_equal(json_get_int(round, "labeled"), 12 + 4 * json_get_int(round, "round"));
        EXPECT_NEAR(json_get_double(round, "accuracy"), 1, 0);
    }
    RUN_EXPECT_USAGE_ERROR(
        "the pool of photos has 20",
        "run config.json --out out --set dataset.pool=train+test --set budgets.query=9");
}

TEST(removal_study_removes_equally_from_each_class) {
    run_baseline_experiment(
        "{\"kind\": \"removal\", \"dataset\": \"mnist\", \"learner\": \"linear\", "
        "\"embedding\": [\"pixels\", \"gradients\"], \"seeds\": 1, \"strategies\": "
        "[\"random\", \"typiclust\"], \"budgets\": {\"initial\": 70}}");
    EXPECT_CONTAINS(read_text("baseline/results.csv"),
                    "mnist,typiclust (gradients),70,-10,1,60,1,");
    const char *gains = strstr(read_text("baseline/tables.md"), "gain over random");
    assert_non_null(gains);
    EXPECT_CONTAINS(gains, "typiclust (gradients)");
    RUN_EXPECT_SUCCESS("run config.json --out baseline --set "
                       "budgets=[{\"initial\":70},{\"initial\":70,\"remove\":0.3}]");
    EXPECT_CONTAINS(read_text("baseline/results.csv"),
                    "mnist,typiclust (gradients),70,-20,1,50,1,");
    RUN_EXPECT_USAGE_ERROR("both come to 70-10",
                           "run config.json --out baseline --set "
                           "budgets=[{\"initial\":70},{\"initial\":70,\"remove\":0.06}]");
}

TEST(mirror_option_overrides_the_dataset_default) {
    write_mnist_dataset(70, 30);
    static const char *const flags[] = {"", "--set learner.mirror=false",
                                        "--set learner.mirror=true"};
    double losses[3];
    for (int i = 0; i < 3; i++) {
        ProcessResult result =
            RUN_EXPECT_SUCCESS("train --dataset mnist --labeled 8 --json --set learner.epochs=1 "
                               "--set learner.batch=8 %s",
                               flags[i]);
        losses[i] = json_get_double(track_json(json_parse_trusted(result.output)), "loss");
    }
    assert_true(losses[0] == losses[1] && losses[0] != losses[2]);
}

// The first two rounds have fewer than two labels, and so no model.
TEST(every_strategy_runs_from_zero_labels_with_a_query_of_one) {
    write_mnist_dataset(40, 10);
    StringBuffer names = {};
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        if (!string_equals(STRATEGIES[i]->name, "external")) {
            string_buffer_append_format(&names, "%s\"%s\"", i ? "," : "", STRATEGIES[i]->name);
        }
    }
    write_text("config.json", LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --seed 1 --set clustering.memberships=fuzzy --set "
                       "budgets=[{\"initial\":0,\"query\":1,\"rounds\":4}] --set strategies=[%s]",
                       (char *)allocation_list_add(&scratch, names.data));
    assert_int_equal(count_occurrences(read_text("a/results.csv"), ",0,1,4,4,1,"),
                     STRATEGY_COUNT - 1);
}

TEST(parallel_jobs_cluster_each_pool_once) {
    write_mnist_dataset(40, 10);
    write_text("config.json", LINEAR_CONFIG);
    const char *log =
        RUN_EXPECT_SUCCESS("run config.json --out a --jobs 2 --set clustering.memberships=fuzzy "
                           "--set budgets=[{\"initial\":0,\"query\":2}] "
                           "--set strategies=[\"centroid\",\"border\"]")
            .error_output;
    assert_int_equal(count_occurrences(log, "clustering 40 points"), 2);
}

static const char SIMCLR_CONFIG[] =
    "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"seeds\": 1, "
    "\"budgets\": {\"initial\": 4, \"query\": 2}, "
    "\"embedding\": {\"method\": \"simclr\", \"recipe\": \"short\", "
    "\"epochs\": 1, \"batch\": 8}}";

TEST(run_with_changed_simclr_weights_is_rejected) {
    write_mnist_dataset(16, 4);
    write_text("config.json", SIMCLR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a");
    char *model_path = find_unique_path("cache/simclr/*.safetensors");
    file_remove_tree("cache");
    // The same machine trains the same weights again.
    RUN_EXPECT_SUCCESS("run config.json --out a --set seeds=2");
    RUN_EXPECT_SUCCESS(
        "pretrain --dataset mnist --set embedding.recipe=short --set embedding.epochs=2 --set "
        "embedding.batch=8 --out other.safetensors");
    assert_int_equal(rename("other.safetensors", model_path), 0);
    RUN_EXPECT_USAGE_ERROR("other SimCLR weights", "run config.json --out a --set seeds=3");
}

TEST(dry_run_counts_each_uncached_image_once) {
    write_mnist_dataset(16, 4);
    write_text("config.json", SIMCLR_CONFIG);
    const char *dry_run = "run config.json --out a --dry-run --json --set seeds=3";
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("%s", dry_run).output, "\"images_to_embed\":20,");
    RUN_EXPECT_SUCCESS("run config.json --out a --set dataset.size=10");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("%s", dry_run).output, "\"images_to_embed\":6,");
}

TEST(configs_with_equal_file_names_get_distinct_output_directories) {
    write_mnist_dataset(70, 30);
    static const char *const cases[][2] = {{"configs/a/table.json", "a/table"},
                                           {"configs/b/table.json", "b/table"},
                                           {"results/c/config.json", "c"},
                                           {"d/own.json", "own"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text(cases[i][0], LINEAR_CONFIG);
        RUN_EXPECT_SUCCESS("run %s --seed 1", cases[i][0]);
        assert_true(file_exists(FORMAT("runs/%s/results.csv", cases[i][1])));
    }
}

RUN_CASES(CASE(run_with_resnet_trains_each_network_once),
          CASE(run_writes_the_documented_rows_and_files),
          CASE(selection_with_any_strategy_ignores_hidden_labels),
          CASE(selection_with_resnet_ignores_hidden_labels),
          CASE(run_with_invalid_config_fails_before_any_work),
          CASE(run_with_diverged_training_writes_no_results),
          CASE(embedding_file_of_other_images_is_rejected),
          CASE(run_preserves_user_config_and_symlinks),
          CASE(run_with_unlabeled_test_images_evaluates_on_the_pool),
          CASE(removal_study_removes_equally_from_each_class),
          CASE(mirror_option_overrides_the_dataset_default),
          CASE(every_strategy_runs_from_zero_labels_with_a_query_of_one),
          CASE(parallel_jobs_cluster_each_pool_once),
          CASE(run_with_changed_simclr_weights_is_rejected),
          CASE(dry_run_counts_each_uncached_image_once),
          CASE(configs_with_equal_file_names_get_distinct_output_directories))
