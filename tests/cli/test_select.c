// The `select` command: its output, its input checks, and the external strategy's protocol.
#include "core/formats/npy.h"
#include "tests/support/matrix_fixtures.h"
#include "tests/support/program.h"

// 30 rows of 3 classes, of which the first 6 are labeled. Returns the embedding.
static Matrix write_input_arrays(void) {
    Rng rng = rng_create(1);
    Matrix embedding = create_clustered_rows(&rng, 30, 4, 3, 0.5F);
    write_float_npy("E.npy", embedding, 0);
    write_float_npy("P.npy", create_random_probabilities(&rng, 30, 3), 0);
    write_label_npy("Y.npy", 30, 6, 3);
    return embedding;
}

static Matrix create_clusters(int row_count, int column_count, int cluster_count, float stddev) {
    Rng rng = {.state = 1};
    return create_clustered_rows(&rng, row_count, column_count, cluster_count, stddev);
}

static void write_labels(const char *path, const int *labels, int row_count) {
    Array array = {
        .data = labels,
        .kind = NUMBER_SIGNED,
        .element_bytes = sizeof *labels,
        .rank = 1,
        .shape = {row_count},
    };
    ASSERT_SUCCESS(npy_write(path, &array, &error));
}

TEST(select_prints_one_index_per_line_in_selection_order) {
    static const float probabilities[] = {0.9F, 0.1F, 0.6F, 0.4F, 0.5F, 0.5F, 0.6F, 0.4F};
    write_float_npy("P.npy", (Matrix){.data = probabilities, .row_count = 4, .column_count = 2}, 0);
    ProcessResult result = RUN_EXPECT_SUCCESS("select --strategy margin --budget 3 --probs P.npy");
    assert_string_equal(result.output, "2\n1\n3\n");
    result = RUN_EXPECT_SUCCESS("select --strategy=entropy --budget=1 --probs=P.npy --json");
    assert_string_equal(result.output, "{\"notes\":{},\"rows\":[2]}\n");
}

TEST(select_with_invalid_arguments_reports_the_cause) {
    write_input_arrays();
    RUN_EXPECT_USAGE_ERROR("the budget is 25, but only 24",
                           "select --strategy random --budget 25 --labels Y.npy");
    RUN_EXPECT_USAGE_ERROR("needs --probs",
                           "select --strategy margin --budget 2 --embeddings E.npy");
    RUN_EXPECT_USAGE_ERROR("needs --embeddings",
                           "select --strategy coreset --budget 2 --probs P.npy");
    RUN_EXPECT_USAGE_ERROR("give --classes",
                           "select --strategy probcover --budget 2 --embeddings E.npy");
    RUN_EXPECT_USAGE_ERROR(
        "the nearest is \"delta\"",
        "select --strategy probcover --budget 2 --embeddings E.npy --set delt=0.5");
    RUN_EXPECT_USAGE_ERROR("the nearest is \"typiclust\"",
                           "select --strategy typiclus --budget 2 --embeddings E.npy");
    RUN_EXPECT_USAGE_ERROR("the nearest is --budget", "select --strategy random --budgte 2");
    RUN_EXPECT_USAGE_ERROR(
        "resnet18 needs images",
        "select --strategy margin --budget 2 --probs P.npy --set learner=resnet18");
}

TEST(select_with_invalid_arrays_reports_the_cause) {
    Matrix embedding = write_input_arrays();
    RUN_EXPECT_USAGE_ERROR("look like logits", "select --strategy margin --budget 2 --probs E.npy");
    RUN_EXPECT_USAGE_ERROR("two passes or more", "select --strategy bald --budget 2 --probs P.npy");
    RUN_EXPECT_USAGE_ERROR("row 2 has the label 2",
                           "select --strategy random --budget 2 --labels Y.npy --classes 2");
    write_label_npy("short.npy", 29, 0, 1);
    RUN_EXPECT_USAGE_ERROR(
        "short.npy has 29 rows, and E.npy has 30",
        "select --strategy random --budget 2 --embeddings E.npy --labels short.npy");

    static const float nonfinite_values[] = {INFINITY, NAN};
    float *row = (float *)matrix_get_row(embedding, 17);
    for (int i = 0; i < COUNT_OF(nonfinite_values); i++) {
        row[1] = nonfinite_values[i];
        write_float_npy("E.npy", embedding, 0);
        RUN_EXPECT_USAGE_ERROR("E.npy: row 17 holds a NaN or an infinity",
                               "select --strategy coreset --budget 2 --embeddings E.npy");
    }
}

static ProcessResult run_external_script(const char *script) {
    write_text("strategy.sh", script);
    return RUN_ALBA(
        "select --strategy external --budget 2 --embeddings E.npy --probs P.npy --labels "
        "Y.npy --set command=[\"sh\",\"strategy.sh\",\"$HOME;x\"] --set needs=[\"probs\"]");
}

TEST(external_program_receives_its_arguments_and_a_temporary_view) {
    write_input_arrays();
    ProcessResult result =
        run_external_script("echo \"$1\" $(ls \"$2\") >&2; echo \"$2\" > view; echo '[29, 7]'");
    assert_string_equal(result.output, "29\n7\n");
    EXPECT_CONTAINS(result.error_output, "$HOME;x labels.npy probs.npy unlabeled.npy view.json\n");
    const char *view_directory = strtok(read_text("view"), "\n");
    assert_false(file_exists(view_directory));
}

TEST(selection_is_unaffected_by_truncation_of_its_input_files) {
    write_float_npy("E.npy", create_clusters(2000, 8, 3, 0.5F), 0);
    const char *command_line =
        "select --strategy mix --budget 4 --embeddings E.npy --set parts=[{\"strategy\":{\"name\":"
        "\"external\",\"command\":[\"sh\",\"strategy.sh\"]},\"share\":0.5},"
        "{\"strategy\":\"coreset\",\"share\":0.5}]";
    write_text("strategy.sh", "echo 0 1");
    const char *expected_output = RUN_EXPECT_SUCCESS("%s", command_line).output;
    write_text("strategy.sh", ": > E.npy; echo 0 1");
    assert_string_equal(RUN_EXPECT_SUCCESS("%s", command_line).output, expected_output);
    assert_string_equal(read_text("E.npy"), "");
}

TEST(external_program_with_invalid_output_fails) {
    static const struct {
        const char *script;
        const char *expected_message;
    } cases[] = {
        {.script = "echo 7 7", .expected_message = "already among its picks"},
        {.script = "echo 7 2", .expected_message = "not unlabelled"},
        {.script = "echo 7 30", .expected_message = "run from 0 to 29"},
        {.script = "echo 7", .expected_message = "printed 1 picks"},
        {.script = "echo 7 8.5", .expected_message = "not a row number"},
        {.script = "echo 7 8; exit 3", .expected_message = "exit status 3"},
    };
    write_input_arrays();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ProcessResult result = run_external_script(cases[i].script);
        assert_int_not_equal(result.exit_status, 0);
        assert_string_equal(result.output, "");
        EXPECT_CONTAINS(result.error_output, cases[i].expected_message);
    }
}

TEST(external_program_that_fails_can_be_repeated_on_its_kept_input) {
    write_input_arrays();
    static const char *const failures[] = {"exit 3", "echo 7 7"};
    for (int i = 0; i < COUNT_OF(failures); i++) {
        const char *script = FORMAT(
            "echo \"$1 $(cat \"$2\"/* | cksum)\" | tee seen >&2; rm \"$2\"/*; %s", failures[i]);
        char *log = run_external_script(script).error_output;
        const char *expected_input = read_text("seen");
        EXPECT_CONTAINS(log, expected_input);
        const char *command = strstr(log, "sh strategy.sh");
        assert_non_null(command);
        write_text("repeat.sh", command);
        write_text("seen", "");
        wait_for_program(start_program("/bin/sh", "repeat.sh"));
        assert_string_equal(read_text("seen"), expected_input);
    }
}

TEST(external_program_with_invalid_command_is_refused) {
    write_input_arrays();
    RUN_EXPECT_USAGE_ERROR(
        "cannot run ./absent",
        "select --strategy external --budget 2 --embeddings E.npy --set command=[\"./absent\"]");
    RUN_EXPECT_USAGE_ERROR(
        "without a shell",
        "select --strategy external --budget 2 --embeddings E.npy --set command=ls");
}

// The strategy forms two clusters from thirty components, so only the component of a labeled row is
// certain to have that row's class.
TEST(balanced_with_impure_clusters_follows_the_labels) {
    constexpr int COMPONENT_COUNT = 30;
    constexpr int ROW_COUNT = 40 * COMPONENT_COUNT;
    constexpr int LABELED_COUNT = 8;
    write_float_npy("E.npy", create_clusters(ROW_COUNT, 16, COMPONENT_COUNT, 0.05F), 0);
    write_label_npy("Y.npy", ROW_COUNT, LABELED_COUNT, 2);
    ProcessResult result = RUN_EXPECT_SUCCESS(
        "select --strategy balanced --budget 10 --embeddings E.npy --labels Y.npy "
        "--set eigenvectors_per_class=1 --set clusters_per_class=1");
    char *cursor = result.output;
    for (int i = 0; i < 10; i++) {
        long component = strtol(cursor, &cursor, 10) % COMPONENT_COUNT;
        EXPECT(component < LABELED_COUNT && component % 2 == i % 2,
               "selected row %d is in component %ld", i, component);
    }
}

TEST(select_with_one_labeled_class_reports_the_random_fallback) {
    write_float_npy("E.npy", create_clusters(60, 8, 3, 0.3F), 0);
    write_label_npy("Y.npy", 60, 3, 1);
    const char *flags = "--budget 4 --embeddings E.npy --labels Y.npy";
    ProcessResult result = RUN_EXPECT_SUCCESS("select --strategy margin %s", flags);
    EXPECT_CONTAINS(result.error_output, "picked at random");
    result = RUN_EXPECT_SUCCESS("select --strategy mix %s", flags);
    EXPECT_CONTAINS(result.error_output, "picked at random");
    RUN_EXPECT_USAGE_ERROR("dropout above 0", "select --strategy bald --set learner.dropout=0 %s",
                           flags);
}

TEST(uherding_with_labels_sorted_by_class_calibrates_its_temperature) {
    constexpr int CLASS_COUNT = 10;
    constexpr int ROW_COUNT = 400;
    constexpr int LABELS_PER_CLASS = 20;
    constexpr int DIMENSION = 16;
    Matrix clusters = create_clusters(ROW_COUNT, DIMENSION, CLASS_COUNT, 0.05F);
    int row_indices[ROW_COUNT];
    int labels[ROW_COUNT];
    for (int i = 0; i < ROW_COUNT; i++) {
        bool is_labeled = i < CLASS_COUNT * LABELS_PER_CLASS;
        labels[i] = is_labeled ? i / LABELS_PER_CLASS : -1;
        row_indices[i] = is_labeled ? i % LABELS_PER_CLASS * CLASS_COUNT + labels[i] : i;
    }
    const float *rows =
        allocation_list_add(&scratch, matrix_gather_rows(clusters, row_indices, ROW_COUNT));
    write_float_npy("E.npy",
                    (Matrix){.data = rows, .row_count = ROW_COUNT, .column_count = DIMENSION}, 0);
    write_labels("Y.npy", labels, ROW_COUNT);
    ProcessResult result = RUN_EXPECT_SUCCESS(
        "select --strategy uherding --budget 1 --embeddings E.npy --labels Y.npy --json");
    EXPECT_CONTAINS(result.output, "\"temperature\":1,");
}

// Labels the first 12 of 120 rows; row i has the label `class_ids[i % 4]`.
static void write_class_ids(const char *path, const int class_ids[static 4]) {
    int labels[120];
    for (int i = 0; i < COUNT_OF(labels); i++) {
        labels[i] = i < 12 ? class_ids[i % 4] : -1;
    }
    write_labels(path, labels, COUNT_OF(labels));
}

static void write_class_id_inputs(void) {
    write_float_npy("E.npy", create_clusters(120, 8, 4, 0.5F), 0);
    write_class_ids("dense.npy", (int[]){0, 1, 2, 3});
    write_class_ids("one-based.npy", (int[]){1, 2, 3, 4});
    write_class_ids("sparse.npy", (int[]){0, 1, 20, 9999});
}

TEST(absent_class_ids_are_refused_if_the_class_count_is_required) {
    static const char *const strategies[] = {
        "balanced",
        "probcover",
        "misal",
        "centroid --set clustering.memberships=fuzzy",
        "margin --set learner.model=clusters",
        "external --set command=[\"true\"]",
    };
    write_class_id_inputs();
    for (int i = 0; i < COUNT_OF(strategies); i++) {
        const char *command =
            FORMAT("select --budget 4 --embeddings E.npy --strategy %s --labels", strategies[i]);
        RUN_EXPECT_USAGE_ERROR("one-based.npy has no label 0", "%s one-based.npy", command);
        RUN_EXPECT_USAGE_ERROR("sparse.npy has no label 2", "%s sparse.npy", command);
        RUN_EXPECT_USAGE_ERROR("--classes", "%s sparse.npy", command);
    }
    const char *command = "select --budget 4 --embeddings E.npy --strategy balanced --labels";
    ProcessResult result = RUN_EXPECT_SUCCESS("%s dense.npy", command);
    EXPECT_CONTAINS(result.error_output, "taking 4 from the labels");
    RUN_EXPECT_SUCCESS("%s one-based.npy --classes 5", command);
}

TEST(absent_class_ids_do_not_change_other_selections) {
    static const char *const strategies[] = {
        "auto", "badge", "batchbald", "entropy",
        "dcom", "mix",   "uherding",  "probcover --set delta=0.5"};
    write_class_id_inputs();
    for (int i = 0; i < COUNT_OF(strategies); i++) {
        const char *command =
            FORMAT("select --budget 8 --embeddings E.npy --strategy %s --labels", strategies[i]);
        const char *expected = RUN_EXPECT_SUCCESS("%s dense.npy", command).output;
        assert_string_equal(RUN_EXPECT_SUCCESS("%s one-based.npy", command).output, expected);
        assert_string_equal(RUN_EXPECT_SUCCESS("%s sparse.npy", command).output, expected);
    }
}

RUN_CASES(CASE(select_prints_one_index_per_line_in_selection_order),
          CASE(select_with_invalid_arguments_reports_the_cause),
          CASE(select_with_invalid_arrays_reports_the_cause),
          CASE(select_with_one_labeled_class_reports_the_random_fallback),
          CASE(external_program_receives_its_arguments_and_a_temporary_view),
          CASE(selection_is_unaffected_by_truncation_of_its_input_files),
          CASE(external_program_with_invalid_output_fails),
          CASE(external_program_that_fails_can_be_repeated_on_its_kept_input),
          CASE(external_program_with_invalid_command_is_refused),
          CASE(balanced_with_impure_clusters_follows_the_labels),
          CASE(uherding_with_labels_sorted_by_class_calibrates_its_temperature),
          CASE(absent_class_ids_are_refused_if_the_class_count_is_required),
          CASE(absent_class_ids_do_not_change_other_selections))
