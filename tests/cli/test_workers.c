// The processes that `alba run` starts: Slurm jobs, here with mock commands, and local workers.
// tests/slurm.sh uses a real Slurm.
#include <sys/stat.h>

#include "core/os/affinity.h"
#include "tests/cli/run_helpers.h"

static void write_script(const char *path, const char *body) {
    write_text(path, FORMAT("#!/bin/sh\n%s", body));
    assert_int_equal(chmod(path, 0700), 0);
}

// The mock sbatch numbers its jobs from 41, and refuses those after `max_job_count`.
static void write_slurm_mocks(int max_job_count) {
    write_script("bin/sbatch", FORMAT("echo \"$@\" >>submitted\n"
                                      "count=$(wc -l <submitted)\n"
                                      "[ \"$count\" -le %d ] || exit 1\n"
                                      "echo '7 days left'\n"
                                      "echo \"$((40 + count));site\"\n",
                                      max_job_count));
    write_script("bin/scancel", "echo \"$@\" >>canceled\n");
    write_script("bin/scontrol", "echo \"$@\" >>requeued\n");
    setenv("PATH", "bin:/usr/bin:/bin", 1);
}

// `body` is the shell script of its only strategy.
static void write_external_experiment(const char *body) {
    write_script("strategy.sh", body);
    write_mnist_experiment(
        "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": \"pixels\", \"seeds\": 2,"
        " \"strategies\": [{\"name\": \"external\", \"command\": [\"./strategy.sh\"]}],"
        " \"budgets\": [{\"initial\": 0, \"query\": 1}]}");
}

TEST(slurm_jobs_depend_on_the_ids_after_a_banner) {
    write_mnist_experiment(LINEAR_CONFIG);
    write_slurm_mocks(4);
    RUN_EXPECT_USAGE_ERROR("--jobs limits", "run config.json --out a --slurm --sbatch=--array=0-3");
    assert_false(file_exists("submitted"));
    const char *output =
        RUN_EXPECT_SUCCESS("run config.json --out a --slurm --jobs 2 --json").output;
    const Json *jobs = json_get(track_json(json_parse_trusted(output)), "jobs");
    assert_int_equal(json_get_length(jobs), 4);
    EXPECT_CONTAINS(output, "{\"name\":\"cells\",\"id\":43,\"tasks\":2}");
    for (int id = 41; id <= 43; id++) {
        EXPECT_CONTAINS(read_text("submitted"), FORMAT("--dependency=afterok:%d ", id));
    }
    assert_false(file_exists("canceled"));
}

TEST(slurm_submission_that_fails_cancels_its_jobs) {
    write_mnist_experiment(LINEAR_CONFIG);
    write_slurm_mocks(2);
    ProcessResult result = RUN_ALBA("run config.json --out a --slurm");
    assert_int_equal(result.exit_status, 1);
    assert_string_equal(result.output, "");
    assert_string_equal(read_text("canceled"), "--clusters=site 42 41\n");

    write_text("submitted", "");
    write_script("bin/scancel", "exit 1\n");
    EXPECT_CONTAINS(RUN_ALBA("run config.json --out a --slurm").error_output,
                    "`scancel --clusters=site 42 41`");
}

// Runs a copy of the script of the last stage, as Slurm does, without ALBA_CACHE.
static ProcessResult run_array_task(void) {
    write_script("task.sh", "cp a/slurm/cells.sh spooled.sh\n"
                            "sleep 0.05\n" // beyond the resolution of modification times
                            "unset ALBA_CACHE\n"
                            "export SLURM_ARRAY_JOB_ID=43 SLURM_ARRAY_TASK_ID=0 TASK_PID=$$\n"
                            "exec sh spooled.sh\n");
    return wait_for_program(start_program("./task.sh", ""));
}

TEST(slurm_task_at_its_time_limit_is_requeued_only_after_progress) {
    // The strategy fails, so only the first attempt stores work: what precedes the selection.
    write_external_experiment("echo \"$ALBA_CACHE\" >seen-cache\n"
                              "kill -USR1 \"$TASK_PID\"\n"
                              "exit 1\n");
    write_slurm_mocks(4);
    RUN_EXPECT_SUCCESS("run config.json --out a --slurm");
    ProcessResult result = run_array_task();
    assert_string_equal(read_text("requeued"), "requeue 43_0\n");
    assert_string_equal(read_text("seen-cache"), FORMAT("%s\n", getenv("ALBA_CACHE")));
    assert_int_equal(result.exit_status, 1);

    result = run_array_task();
    EXPECT_CONTAINS(result.error_output, "this task is not requeued");
    assert_string_equal(read_text("requeued"), "requeue 43_0\n");
}

TEST(local_workers_have_disjoint_cpus_with_and_without_binding) {
    cpu_set_t mask = affinity_get_process_mask();
    if (CPU_COUNT(&mask) < 2) {
        skip();
    }
    write_external_experiment("grep Cpus_allowed_list /proc/self/status >>\"cpus-$OMP_PROC_BIND\"\n"
                              "echo 0\n");
    static const char *const BINDINGS[] = {"true", "false"};
    for (int index = 0; index < COUNT_OF(BINDINGS); index++) {
        setenv("OMP_PROC_BIND", BINDINGS[index], 1);
        RUN_EXPECT_SUCCESS("run config.json --out a%d --jobs 2 --threads 2", index);
        const char *log = read_text(FORMAT("cpus-%s", BINDINGS[index]));
        const char *first_line = FORMAT("%.*s\n", (int)strcspn(log, "\n"), log);
        assert_int_equal(2 * count_occurrences(log, first_line), count_occurrences(log, "\n"));
    }
    unsetenv("OMP_PROC_BIND");
}

RUN_CASES(CASE(slurm_jobs_depend_on_the_ids_after_a_banner),
          CASE(slurm_submission_that_fails_cancels_its_jobs),
          CASE(slurm_task_at_its_time_limit_is_requeued_only_after_progress),
          CASE(local_workers_have_disjoint_cpus_with_and_without_binding))
