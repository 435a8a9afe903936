// A run has the same results however it is sharded, interrupted or made to fail.
#include <signal.h>
#include <unistd.h>

#include "core/base/progress.h"
#include "tests/cli/run_helpers.h"

// A run is several times as slow under the sanitizers, so that build injects a sample of the
// faults.
#ifdef __SANITIZE_ADDRESS__
constexpr int FAULT_STRIDE = 7;
#else
constexpr int FAULT_STRIDE = 1;
#endif

static ProcessResult run_and_signal(const char *directory, double delay_seconds,
                                    int signal_number) {
    pid_t process = start_program(ALBA_PROGRAM, FORMAT("run config.json --out %s", directory));
    usleep((useconds_t)(1e6 * delay_seconds));
    kill(process, signal_number);
    ProcessResult result = wait_for_program(process);
    EXPECT(result.exit_status == 0 || result.exit_status == 128 + signal_number, "%s",
           result.error_output);
    return result;
}

TEST(resnet_run_resumes_after_any_signal) {
    static const int signals[] = {SIGKILL, SIGINT, SIGTERM};
    char *results = run_baseline_experiment(RESNET_CONFIG);
    int stop_count = 0;
    while (
        run_and_signal("stopped", 0.1 * (stop_count + 1), signals[stop_count % COUNT_OF(signals)])
            .exit_status != 0) {
        stop_count++;
    }
    assert_true(stop_count > 0);
    assert_string_equal(read_text("stopped/results.csv"), results);
    assert_string_equal(read_text("stopped/picks.jsonl"), read_text("baseline/picks.jsonl"));
}

TEST(run_killed_at_random_times_resumes_to_the_same_results) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    double start_seconds = clock_get_seconds();
    RUN_EXPECT_SUCCESS("run config.json --out timed");
    double run_seconds = clock_get_seconds() - start_seconds;
    Rng rng = rng_create(1);
    int kill_count = 0;
    while (kill_count < 100 / FAULT_STRIDE) {
        file_remove_tree("killed");
        if (run_and_signal("killed", run_seconds * rng_next_uniform(&rng), SIGKILL).exit_status ==
            0) {
            continue;
        }
        kill_count++;
        RUN_EXPECT_SUCCESS("run config.json --out killed");
        assert_string_equal(read_text("killed/results.csv"), results);
    }
}

TEST(shards_jobs_and_concurrent_runs_give_the_same_results) {
    write_mnist_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out baseline --threads 1");
    char *results = read_text("baseline/results.csv");
    EXPECT_CONTAINS(
        RUN_EXPECT_SUCCESS("run config.json --out shards --shard 1/2 --threads 1").output,
        "4 of 8 cells");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("report shards").output, "Partial: 4 of 8");
    RUN_EXPECT_SUCCESS("run config.json --out shards --shard 0/2 --threads 1");
    assert_string_equal(read_text("shards/results.csv"), results);
    RUN_EXPECT_SUCCESS("run config.json --out jobs --jobs 2 --threads 2");
    assert_string_equal(read_text("jobs/results.csv"), results);
    pid_t concurrent_process =
        start_program(ALBA_PROGRAM, "run config.json --out concurrent --threads 1");
    RUN_EXPECT_SUCCESS("run config.json --out concurrent --threads 1");
    assert_int_equal(wait_for_program(concurrent_process).exit_status, 0);
    assert_string_equal(read_text("concurrent/results.csv"), results);
}

TEST(record_names_the_machine_that_trained_each_network) {
    write_mnist_experiment(RESNET_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out a --stage starts --threads 1");
    RUN_EXPECT_SUCCESS("run config.json --out a --set strategies=random --threads 2");
    const Json *machines =
        json_get(track_json(json_parse_trusted(read_text("a/run.json"))), "machines");
    assert_int_equal(json_get_length(machines), 2);
    assert_int_equal(json_get_int(json_get_first(machines), "threads"), 1);
}

TEST(run_resumes_after_any_failed_file_operation) {
    char *results = run_baseline_experiment(
        "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": \"pixels\", "
        "\"seeds\": 1, \"budgets\": {\"initial\": 9, \"query\": 1}}");
    int failure_count = 0;
    for (int call_number = 1;; call_number += FAULT_STRIDE) {
        setenv("FAIL_AT", FORMAT("%d", call_number), 1);
        ProcessResult result = wait_for_program(start_program(
            FAULTY_PROGRAM, FORMAT("run config.json --out %d --threads 1", call_number)));
        if (!strstr(result.error_output, "(fault injected)")) {
            break;
        }
        if (result.exit_status != 0) {
            assert_int_equal(result.exit_status, 1);
            EXPECT_CONTAINS(result.error_output, "No space left on device; free some space");
            RUN_EXPECT_SUCCESS("run config.json --out %d --threads 1", call_number);
            failure_count++;
        }
        assert_string_equal(read_text(FORMAT("%d/results.csv", call_number)), results);
    }
    unsetenv("FAIL_AT");
    assert_true(failure_count > 50 / FAULT_STRIDE);
}

TEST(damaged_or_stale_records_are_recomputed) {
    char *results = run_baseline_experiment(LINEAR_CONFIG);
    assert_int_equal(truncate(find_first_path("baseline/store/cell-*"), 200), 0);
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("run config.json --out baseline").error_output,
                    "is damaged");
    assert_string_equal(read_text("baseline/results.csv"), results);

    write_idx_labels("mnist/t10k-labels-idx1-ubyte", ALLOCATE(uint8_t, 30), 30);
    RUN_EXPECT_SUCCESS("run config.json --out baseline");
    RUN_EXPECT_SUCCESS("run config.json --out fresh");
    assert_string_not_equal(read_text("baseline/results.csv"), results);
    assert_string_equal(read_text("baseline/results.csv"), read_text("fresh/results.csv"));
}

RUN_CASES(CASE(resnet_run_resumes_after_any_signal),
          CASE(run_killed_at_random_times_resumes_to_the_same_results),
          CASE(shards_jobs_and_concurrent_runs_give_the_same_results),
          CASE(record_names_the_machine_that_trained_each_network),
          CASE(run_resumes_after_any_failed_file_operation),
          CASE(damaged_or_stale_records_are_recomputed))
