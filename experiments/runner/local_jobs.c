#include "experiments/runner/local_jobs.h"

#include <unistd.h>

#include "core/base/context.h"
#include "core/os/process.h"

typedef struct {
    const Experiment *experiment;
    const WorkerCommand *command;
    const char *config_path;
    int job_count;
    cpu_set_t affinity; // of all workers together
} Launcher;

static bool start_worker(const Launcher *launcher, Shard shard, pid_t *process, Error *error) {
    // Results depend on the thread count, so all trainings get the same, however few shards remain.
    int divisor = shard.stage == STAGE_EMBEDDINGS ? shard.count : launcher->job_count;
    int thread_count = cpu_get_thread_count() / divisor;
    [[gnu::cleanup(argument_list_deinit)]] ArgumentList arguments = worker_create_arguments(
        launcher->command, launcher->config_path, shard.stage, MAX(thread_count, 1));
    argument_list_add(&arguments, "%s%d/%d", launcher->command->shard_prefix, shard.index,
                      shard.count);
    cpu_set_t affinity = affinity_get_partition(&launcher->affinity, shard.index, shard.count);
    return process_start(arguments.items, &affinity, STDERR_FILENO, process, error);
}

// Waits for all processes. `error` receives the first failure.
static bool wait_for_workers(const pid_t *processes, int process_count, Error *error) {
    int failure_count = 0;
    for (int index = 0; index < process_count; index++) {
        Error later_error;
        if (!process_wait(processes[index], "a job", failure_count == 0 ? error : &later_error)) {
            failure_count++;
        }
    }
    return failure_count == 0;
}

static bool run_stage(const Launcher *launcher, Stage stage, Error *error) {
    int max_shard_count = schedule_get_max_shard_count(launcher->experiment, stage);
    int shard_count = MIN(max_shard_count, launcher->job_count);
    AUTO_FREE pid_t *processes = NEW(pid_t, shard_count);
    for (int index = 0; index < shard_count; index++) {
        Shard shard = {.stage = stage, .index = index, .count = shard_count};
        if (!start_worker(launcher, shard, &processes[index], error)) {
            // The failure to start is the one to report.
            Error ignored_error;
            wait_for_workers(processes, index, &ignored_error);
            return false;
        }
    }
    return wait_for_workers(processes, shard_count, error);
}

bool local_jobs_run(const Experiment *experiment, const WorkerCommand *command, int job_count,
                    Error *error) {
    AUTO_FREE char *config_path = worker_write_config(experiment, error);
    if (!config_path) {
        return false;
    }
    Launcher launcher = {
        .experiment = experiment,
        .command = command,
        .config_path = config_path,
        .job_count = job_count,
        .affinity = affinity_get_process_mask(),
    };
    for (Stage stage = STAGE_EMBEDDINGS; stage <= STAGE_TASKS; stage++) {
        if (!context_check_not_canceled(error) || !run_stage(&launcher, stage, error)) {
            return false;
        }
    }
    return true;
}
