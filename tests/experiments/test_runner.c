// The runner as a library: cancellation, resuming, and the stored records.
#include "experiments/report/report.h"
#include "experiments/runner/runner.h"
#include "experiments/store/record.h"
#include "tests/support/dataset_fixtures.h"

static constexpr char CONFIG[] =
    "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": \"pixels\", \"seeds\": 2,"
    " \"strategies\": [\"random\", \"margin\"],"
    " \"budgets\": {\"initial\": 10, \"query\": 5, \"rounds\": 2}}";
static constexpr int TASK_COUNT = 4;

// Runs CONFIG, and writes the report if all tasks are finished. Returns whether the run succeeded.
static bool run_experiment(const char *output_directory, int *finished_task_count) {
    OWNED(ExperimentConfig) *config =
        experiment_config_create(track_json(json_parse_trusted(CONFIG)), &error);
    ASSERT_SUCCESS(config);
    ExperimentRequest request = {
        .config = config,
        .data_directory = ".",
        .output_directory = output_directory,
    };
    OWNED(Experiment) *experiment = experiment_create(&request, &error);
    ASSERT_SUCCESS(experiment);
    ASSERT_SUCCESS(file_create_directory(output_directory, &error));
    ASSERT_SUCCESS(plan_write(output_directory, &experiment->plan, &error));
    bool is_successful =
        experiment_run_shard(experiment, (Shard){.stage = STAGE_ALL, .count = 1}, &error);
    Error report_error;
    OWNED(ReportSummary) *summary =
        report_write_files(output_directory, &experiment->plan, REPORT_IF_COMPLETE, &report_error);
    EXPECT(summary, "%s", report_error.message);
    *finished_task_count = summary->finished_task_count;
    return is_successful;
}

// `user_data` is the number of checks that are still to pass.
static bool cancel_after_checks(void *user_data) {
    int *remaining_check_count = user_data;
    return (*remaining_check_count)-- <= 0;
}

TEST(run_canceled_at_any_check_resumes_to_the_same_results) {
    write_mnist_dataset(70, 30);
    int finished_task_count;
    ASSERT_SUCCESS(run_experiment("expected", &finished_task_count));
    assert_int_equal(finished_task_count, TASK_COUNT);

    int partial_run_count = 0;
    for (int passed_check_count = 0;; passed_check_count++) {
        const char *directory = FORMAT("actual-%d", passed_check_count);
        int remaining_check_count = passed_check_count;
        test_context.is_canceled = cancel_after_checks;
        test_context.user_data = &remaining_check_count;
        bool is_successful = run_experiment(directory, &finished_task_count);
        test_context.is_canceled = nullptr;
        test_context.user_data = nullptr;
        if (is_successful) {
            break;
        }
        assert_int_equal(error.code, ERROR_CANCELED);
        assert_true(finished_task_count < TASK_COUNT);
        assert_false(file_exists(FORMAT("%s/results.csv", directory)));
        partial_run_count += finished_task_count > 0;

        ASSERT_SUCCESS(run_experiment(directory, &finished_task_count));
        assert_string_equal(read_text(FORMAT("%s/results.csv", directory)),
                            read_text("expected/results.csv"));
        assert_string_equal(read_text(FORMAT("%s/picks.jsonl", directory)),
                            read_text("expected/picks.jsonl"));
    }
    assert_true(partial_run_count > 0);
}

#define MACHINE_JSON                                                                               \
    "{\"alba\":\"1\",\"compiler\":\"2\",\"library\":\"3\",\"cpu\":\"4\",\"isa\":\"avx2\","         \
    "\"precision\":\"bf16\",\"threads\":5}"

TEST(task_record_converts_to_the_json_that_it_was_read_from) {
    static constexpr char EXPECTED[] =
        "{\"rounds\":["
        "{\"labeled\":0,\"accuracy\":null,\"class_counts\":[0,0],\"ids\":[],\"notes\":{},"
        "\"fit\":\"0123456789abcdef0123456789abcdef\","
        "\"seconds\":{\"training\":0,\"testing\":0,\"selecting\":0}},"
        "{\"labeled\":2,\"accuracy\":0.75,\"class_counts\":[1,1],\"ids\":[\"a/1.png\",\"b/2.png\"],"
        "\"notes\":{\"delta\":0.5},\"fit\":\"fedcba9876543210fedcba9876543210\","
        "\"machine\":" MACHINE_JSON ",\"seconds\":{\"training\":1,\"testing\":2,\"selecting\":3}},"
        "{\"labeled\":3,\"accuracy\":1,\"class_counts\":[2,1],\"ids\":[7],\"notes\":{},"
        "\"fit\":\"00000000000000000000000000000001\","
        "\"seconds\":{\"training\":4,\"testing\":5,\"selecting\":6}}],"
        "\"gallery\":[{\"class\":\"a\",\"image\":\"data:,\"}],\"machine\":" MACHINE_JSON "}";
    OWNED(TaskRecord) *record = task_record_from_json(track_json(json_parse_trusted(EXPECTED)));
    assert_int_equal(record->round_count, 3);
    assert_true(isnan(record->rounds[0].score.accuracy));
    assert_int_equal(record->rounds[1].score.machine.precision, PRECISION_BF16);
    AUTO_FREE char *actual = json_format(track_json(task_record_to_json(record)));
    assert_string_equal(actual, EXPECTED);
}

RUN_CASES(CASE(run_canceled_at_any_check_resumes_to_the_same_results),
          CASE(task_record_converts_to_the_json_that_it_was_read_from))
