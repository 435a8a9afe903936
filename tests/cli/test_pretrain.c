// Pretraining's defaults, its stored models and checkpoints, and what it may see.
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/progress.h"
#include "experiments/models/model_file.h"
#include "tests/cli/run_helpers.h"
#include "tests/support/model_fixtures.h"
#include "tests/support/program.h"

#define PRETRAIN "pretrain --dataset images --set embedding.size=8 "
#define EMBED_WITH_CACHED_MODEL                                                                    \
    "embed --dataset images --set embedding.method=simclr --set embedding.epochs=1 --out rows.npy"
#define EMBED_WITH_MODEL "embed --dataset images --model model.safetensors --out rows.npy"

static const Json *read_pretraining_settings(const char *path) {
    ModelFiles files;
    ASSERT_SUCCESS(model_files_open(path, &files, &error));
    ModelDescription description;
    ASSERT_SUCCESS(model_description_read(&files, &description, &error));
    const Json *settings = track_json(json_copy(description.pretraining_settings));
    model_description_deinit(&description);
    model_files_close(&files);
    return settings;
}

static int count_paths(const char *pattern) {
    glob_t matches = {};
    glob(pattern, 0, nullptr, &matches);
    int path_count = (int)matches.gl_pathc;
    globfree(&matches);
    return path_count;
}

TEST(directory_of_small_images_trains_at_their_size_without_mirroring) {
    write_class_images("images", 2);
    RUN_EXPECT_SUCCESS(
        "pretrain --dataset images --set embedding.epochs=1 --out model.safetensors");
    const Json *settings = read_pretraining_settings("model.safetensors");
    assert_int_equal(json_get_int(settings, "size"), 24);
    assert_string_equal(json_get_string(settings, "stem"), "pooled");
    assert_true(json_is_false(json_get(settings, "mirror")));
}

static bool has_logged_epoch(pid_t process) {
    const char *path = FORMAT(".err-%d", process);
    return file_exists(path) && strstr(read_text(path), "epoch 1 of");
}

static bool has_checkpoint(pid_t) {
    return count_paths("first/*.checkpoint") > 0;
}

static void wait_until(bool (*predicate)(pid_t), pid_t process) {
    double deadline = clock_get_seconds() + 120;
    while (!predicate(process)) {
        EXPECT(clock_get_seconds() < deadline, "timeout while waiting for process %d", process);
        usleep(1000);
    }
}

// Suspends the process for the checkpoint interval, so that its next epoch writes a checkpoint.
static void interrupt_pretraining(const char *command_line) {
    pid_t process = start_program(ALBA_PROGRAM, command_line);
    wait_until(has_logged_epoch, process);
    kill(process, SIGSTOP);
    sleep(2);
    kill(process, SIGCONT);
    wait_until(has_checkpoint, process);
    kill(process, SIGKILL);
    assert_int_equal(wait_for_program(process).exit_status, 128 + SIGKILL);
}

TEST(interrupted_pretraining_resumes_under_another_output_to_the_same_bytes) {
    write_class_images("images", 2);
    interrupt_pretraining(PRETRAIN "--set embedding.epochs=30 --out first/model");
    const char *checkpoint_path = find_unique_path("first/*.checkpoint");
    RUN_EXPECT_USAGE_ERROR(checkpoint_path, PRETRAIN "--set embedding.epochs=31 --out first/model");

    const char *log =
        RUN_EXPECT_SUCCESS(PRETRAIN "--set embedding.epochs=30 --out second/renamed").error_output;
    EXPECT_CONTAINS(log, "resuming after epoch");
    assert_int_equal(count_paths("*/*.checkpoint"), 0);
    log = RUN_EXPECT_SUCCESS(PRETRAIN "--set embedding.epochs=30 --out uninterrupted").error_output;
    EXPECT_CONTAINS(log, "epoch 1 of");
    assert_true(files_are_equal("second/renamed", "uninterrupted"));

    assert_int_equal(mkdir(checkpoint_path, 0700), 0); // unreadable even for root
    RUN_EXPECT_USAGE_ERROR(checkpoint_path, PRETRAIN "--set embedding.epochs=30 --out first/model");
}

TEST(finished_pretraining_trains_nothing_and_reports_the_same_result) {
    write_class_images("images", 4);
    const char *command = PRETRAIN "--set dataset.test_share=0.25 --json --out model";
    Json *first = track_json(
        json_parse_trusted(RUN_EXPECT_SUCCESS("%s --set embedding.epochs=2", command).output));
    ProcessResult repeated = RUN_EXPECT_SUCCESS("%s --set embedding.epochs=2", command);
    assert_null(strstr(repeated.error_output, "epoch"));
    Json *second = track_json(json_parse_trusted(repeated.output));
    assert_int_equal(json_get_length(first), 4);
    JSON_EACH (value, first) {
        assert_non_null(json_get(second, json_get_key(value)));
    }
    EXPECT_NEAR(json_get_double(first, "loss"), json_get_double(second, "loss"), 0);
    EXPECT_NEAR(json_get_double(first, "knn_accuracy"), json_get_double(second, "knn_accuracy"), 0);
    const char *log = RUN_EXPECT_SUCCESS("%s --set embedding.epochs=1", command).error_output;
    EXPECT_CONTAINS(log, "epoch 1 of 1");
}

TEST(damaged_cached_model_is_reported_by_name) {
    write_class_images("images", 2);
    RUN_EXPECT_SUCCESS(EMBED_WITH_CACHED_MODEL);
    const char *path = find_unique_path("cache/simclr/*.safetensors");
    const char *name = strrchr(path, '/');
    flip_last_bit(path);
    RUN_EXPECT_USAGE_ERROR(name, EMBED_WITH_CACHED_MODEL);
    assert_int_equal(truncate(path, 1 << 20), 0);
    RUN_EXPECT_USAGE_ERROR(name, EMBED_WITH_CACHED_MODEL);
    assert_int_equal(remove(path), 0);
    assert_int_equal(symlink("absent", path), 0);
    RUN_EXPECT_USAGE_ERROR(name, EMBED_WITH_CACHED_MODEL);
}

TEST(edited_model_loads_only_without_checksum_and_with_known_values) {
    write_class_images("images", 2);
    RUN_EXPECT_SUCCESS(PRETRAIN "--set embedding.epochs=0 --out model.safetensors");
    replace_in_file("model.safetensors", "pooled", "poolex");
    RUN_EXPECT_USAGE_ERROR("without the metadata entry \"alba_checksum\"", EMBED_WITH_MODEL);
    RUN_EXPECT_USAGE_ERROR("move it away",
                           PRETRAIN "--set embedding.epochs=0 --out model.safetensors");
    replace_in_file("model.safetensors", "alba_checksum", "other_comment");
    RUN_EXPECT_USAGE_ERROR("unknown stem \"poolex\"", EMBED_WITH_MODEL);
    replace_in_file("model.safetensors", "poolex", "pooled");
    RUN_EXPECT_SUCCESS(EMBED_WITH_MODEL);
    replace_in_file("model.safetensors", "bilinear", "lanczos3");
    RUN_EXPECT_USAGE_ERROR("unknown interpolation \"lanczos3\"", EMBED_WITH_MODEL);
}

static void write_run_config(const char *embedding) {
    write_text("config.json",
               FORMAT("{\"dataset\": {\"path\": \"images\", \"test_share\": 0.25}, \"seeds\": 1, "
                      "\"learner\": \"linear\", \"strategies\": [\"random\"], "
                      "\"budgets\": {\"initial\": 2, \"query\": 2}, \"embedding\": %s}",
                      embedding));
}

TEST(run_pretrains_on_neither_held_out_images_nor_duplicates) {
    write_class_images("images", 4);
    write_color_jpeg("images/red/copy.jpg", 0, 0);
    write_run_config("{\"method\": \"simclr\", \"epochs\": 1, \"size\": 8}");
    const char *log = RUN_EXPECT_SUCCESS("run config.json --out run").error_output;
    EXPECT_CONTAINS(log, "SimCLR on 6 images");
}

TEST(model_pretrained_on_held_out_images_is_refused) {
    write_class_images("images", 4);
    write_run_config("{\"method\": \"simclr\", \"model\": \"model.safetensors\"}");
    RUN_EXPECT_SUCCESS(PRETRAIN "--set embedding.epochs=1 --out model.safetensors");
    assert_int_equal(rename("images/red/0.jpg", "images/red/renamed.jpg"), 0);
    RUN_EXPECT_USAGE_ERROR("pretrain --set dataset.test_share=", "run config.json --out run");
    RUN_EXPECT_SUCCESS(EMBED_WITH_MODEL); // which holds nothing out
    RUN_EXPECT_SUCCESS(
        PRETRAIN "--set embedding.epochs=1 --set dataset.test_share=0.25 --out model.safetensors");
    RUN_EXPECT_SUCCESS("run config.json --out run");
}

TEST(each_method_saves_a_model_that_embeds) {
    static const char *const METHOD_NAMES[] = {"moco", "swav", "autoencoder"};
    write_class_images("images", 2);
    for (int i = 0; i < COUNT_OF(METHOD_NAMES); i++) {
        RUN_EXPECT_SUCCESS(PRETRAIN "--method %s --set embedding.epochs=1 --out model.safetensors",
                           METHOD_NAMES[i]);
        RUN_EXPECT_SUCCESS(EMBED_WITH_MODEL);
    }
}

TEST(scan_trains_its_base_into_the_cache_and_reports_clustering_accuracy) {
    write_class_images("images", 4);
    ProcessResult result = RUN_EXPECT_SUCCESS(
        PRETRAIN "--method scan --set embedding.base.epochs=1 --set embedding.epochs=1 --set "
                 "dataset.test_share=0.25 --json --out model");
    EXPECT_CONTAINS(result.error_output, "SimCLR on 6 images");
    assert_int_equal(json_get_int(read_pretraining_settings("model"), "clusters"), 2);
    // The better of the two assignments of clusters to classes is at least half right.
    assert_true(json_get_double(track_json(json_parse_trusted(result.output)),
                                "clustering_accuracy") >= 0.5);
    const char *log =
        RUN_EXPECT_SUCCESS(
            "embed --dataset images --set embedding.method=simclr --set embedding.epochs=1 --set "
            "embedding.size=8 --set dataset.test_share=0.25 --out rows.npy")
            .error_output;
    assert_null(strstr(log, "SimCLR on"));
}

#define SCAN_FROM_BASE "pretrain --dataset images --method scan --set embedding.base=base "

TEST(scan_takes_its_backbone_from_a_base_file_and_refuses_a_mismatch) {
    write_class_images("images", 2);
    RUN_EXPECT_USAGE_ERROR("embedding.base", SCAN_FROM_BASE "--out model");
    RUN_EXPECT_SUCCESS(
        PRETRAIN "--method moco --set embedding.stem=full --set embedding.epochs=0 --out base");
    RUN_EXPECT_USAGE_ERROR("its stem is \"full\"",
                           SCAN_FROM_BASE "--set embedding.stem=pooled --out model");
    RUN_EXPECT_USAGE_ERROR("less than the 4 training images",
                           SCAN_FROM_BASE "--set embedding.neighbors=4 --out model");
    RUN_EXPECT_USAGE_ERROR("is the base model", SCAN_FROM_BASE "--out ./base");
    RUN_EXPECT_USAGE_ERROR("not \"scan\"",
                           PRETRAIN "--method scan --set embedding.base=scan --out model");
    RUN_EXPECT_SUCCESS(SCAN_FROM_BASE "--set embedding.epochs=0 --out model");
    RUN_EXPECT_SUCCESS("embed --dataset images --model ./base --out base.npy");
    RUN_EXPECT_SUCCESS("embed --dataset images --model ./model --out model.npy");
    assert_true(files_are_equal("base.npy", "model.npy"));
}

RUN_CASES(CASE(each_method_saves_a_model_that_embeds),
          CASE(scan_trains_its_base_into_the_cache_and_reports_clustering_accuracy),
          CASE(scan_takes_its_backbone_from_a_base_file_and_refuses_a_mismatch),
          CASE(directory_of_small_images_trains_at_their_size_without_mirroring),
          CASE(interrupted_pretraining_resumes_under_another_output_to_the_same_bytes),
          CASE(finished_pretraining_trains_nothing_and_reports_the_same_result),
          CASE(damaged_cached_model_is_reported_by_name),
          CASE(edited_model_loads_only_without_checksum_and_with_known_values),
          CASE(run_pretrains_on_neither_held_out_images_nor_duplicates),
          CASE(model_pretrained_on_held_out_images_is_refused))
