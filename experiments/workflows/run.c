#include "experiments/workflows/run.h"

#include "core/os/file.h"
#include "experiments/config/config_path.h"
#include "experiments/runner/local_jobs.h"
#include "experiments/runner/rerun.h"
#include "experiments/runner/runner.h"

static bool check_request(const RunRequest *request, Error *error) {
    bool is_partial = request->shard.count > 0 || request->stage.is_set;
    if (is_partial && (request->job_count > 0 || request->uses_slurm)) {
        return error_set_invalid_input(error,
                                       "%s and %s divide the work themselves; leave out %s and %s",
                                       PARAMETER_NAME("jobs"), PARAMETER_NAME("slurm"),
                                       PARAMETER_NAME("shard"), PARAMETER_NAME("stage"));
    }
    if (is_partial && request->rerun_labels.item_count > 0) {
        return error_set_invalid_input(
            error, "with %s, each shard would discard the work of the others; use %s or %s",
            PARAMETER_NAME("rerun"), PARAMETER_NAME("jobs"), PARAMETER_NAME("slurm"));
    }
    if (request->sbatch_options.item_count > 0 && !request->uses_slurm) {
        return error_set_invalid_input(error, "%s needs %s", PARAMETER_NAME("sbatch"),
                                       PARAMETER_NAME("slurm"));
    }
    return true;
}

static Shard get_shard(const RunRequest *request) {
    return (Shard){
        .stage = request->stage.is_set ? (Stage)request->stage.value : STAGE_ALL,
        .index = request->shard.index,
        .count = MAX(request->shard.count, 1),
    };
}

static char *create_output_directory_path(const RunRequest *request, const char *config_path) {
    if (request->output_directory) {
        return string_copy(request->output_directory);
    }
    AUTO_FREE char *config_name = config_path_get_short_name(config_path);
    return path_join("runs", config_name);
}

static Experiment *create_experiment(const RunRequest *request, const ExperimentConfig *config,
                                     const char *output_directory, Error *error) {
    ExperimentRequest experiment_request = {
        .config = config,
        .data_directory = arguments_get_data_directory(request->data_directory),
        .output_directory = output_directory,
        .allows_placeholders = request->is_dry_run,
    };
    return experiment_create(&experiment_request, error);
}

// Sets the config, the output directory and the experiment of `result`.
static bool open_experiment(const RunRequest *request, RunResult *result, Error *error) {
    StringArray search_paths = request->config_search_paths;
    AUTO_FREE char *config_path =
        config_find_path(request->config, search_paths.items, search_paths.item_count);
    ConfigRequest config_request = {
        .path = config_path,
        .text = request->config_text,
        .assignments = request->assignments.items,
        .assignment_count = request->assignments.item_count,
        .seed = request->seed,
    };
    result->config = experiment_config_read(&config_request, error);
    if (!result->config) {
        return false;
    }
    result->output_directory = create_output_directory_path(request, config_path);
    result->experiment =
        create_experiment(request, result->config, result->output_directory, error);
    if (!result->experiment) {
        return false;
    }
    for (int index = 0; index < request->rerun_labels.item_count; index++) {
        if (!rerun_mark_tasks(result->experiment, request->rerun_labels.items[index], error)) {
            return false;
        }
    }
    return true;
}

// `seed` precedes the first larger one, unless `seeds` has it.
static Json *insert_seed(const Json *seeds, int seed) {
    bool is_present = false;
    JSON_EACH (item, seeds) {
        is_present |= json_as_double(item) == seed;
    }
    Json *extended_seeds = json_create_array();
    JSON_EACH (item, seeds) {
        if (!is_present && json_as_double(item) > seed) {
            is_present = json_append(extended_seeds, json_create_number(seed));
        }
        json_append(extended_seeds, json_copy(item));
    }
    if (!is_present) {
        json_append(extended_seeds, json_create_number(seed));
    }
    return extended_seeds;
}

// Writes the plan of `experiment` with the seeds of the stored plan too, if that retains all stored
// tasks. Otherwise the directory holds another experiment, whose seeds do not apply.
static bool write_plan_with_stored_seeds(const RunRequest *request, const Experiment *experiment,
                                         Error *error) {
    const char *directory = experiment->output_directory;
    [[gnu::cleanup(plan_deinit)]] Plan stored_plan = {};
    if (!plan_read_if_valid(directory, &stored_plan, error)) {
        return false;
    }
    if (!stored_plan.config) {
        return plan_write(directory, &experiment->plan, error);
    }
    OWNED(Json) *json = json_copy(experiment->config->json);
    json_set(json, "seeds",
             insert_seed(json_get(stored_plan.config, "seeds"), request->seed.value));
    OWNED(ExperimentConfig) *config = experiment_config_create(json, error);
    OWNED(Experiment) *extended =
        config ? create_experiment(request, config, directory, error) : nullptr;
    if (!extended) {
        return false;
    }
    bool is_same_experiment = plan_includes_tasks(&extended->plan, &stored_plan);
    return plan_write(directory, is_same_experiment ? &extended->plan : &experiment->plan, error);
}

static bool prepare_output_directory(const RunRequest *request, Experiment *experiment,
                                     Error *error) {
    const char *directory = experiment->output_directory;
    if (!file_create_directory(directory, error)) {
        return false;
    }
    [[maybe_unused, gnu::cleanup(file_unlock)]] int lock = file_lock(directory);
    bool is_written = request->seed.is_set
                          ? write_plan_with_stored_seeds(request, experiment, error)
                          : plan_write(directory, &experiment->plan, error);
    return is_written &&
           (request->rerun_labels.item_count == 0 || rerun_discard_marked_tasks(experiment, error));
}

static bool submit_to_slurm(const RunRequest *request, const Experiment *experiment,
                            const WorkerCommand *worker_command, SlurmSubmission *submission,
                            Error *error) {
    const char *const report_arguments[] = {
        request->front_end.program_path,
        request->front_end.report_command,
        "--",
        experiment->output_directory,
        nullptr,
    };
    SlurmRequest slurm_request = {
        .experiment = experiment,
        .worker_command = worker_command,
        .report_arguments = report_arguments,
        .max_array_size = request->job_count,
        .thread_count = request->slurm_thread_count,
        .sbatch_options = request->sbatch_options.items,
        .sbatch_option_count = request->sbatch_options.item_count,
    };
    return slurm_submit_experiment(&slurm_request, submission, error);
}

// Submits the workers to Slurm, or runs them on this machine until they have finished.
static bool launch_workers(const RunRequest *request, RunResult *result, Error *error) {
    const Experiment *experiment = result->experiment;
    const FrontEnd *front_end = &request->front_end;
    if (!front_end->program_path) {
        return error_set_system(error, "cannot find this program's executable to start workers");
    }
    AUTO_FREE char *output_argument =
        string_format("%s%s", front_end->output_directory_prefix, experiment->output_directory);
    AUTO_FREE char *data_argument =
        string_format("%s%s", front_end->data_directory_prefix,
                      arguments_get_data_directory(request->data_directory));
    const char *const arguments[] = {
        front_end->program_path, front_end->run_command,           output_argument,
        data_argument,           front_end->extra_worker_argument, nullptr,
    };
    WorkerCommand command = {
        .arguments = arguments,
        .stage_prefix = front_end->stage_prefix,
        .threads_prefix = front_end->thread_count_prefix,
        .shard_prefix = front_end->shard_prefix,
    };
    if (request->uses_slurm) {
        return submit_to_slurm(request, experiment, &command, &result->submission, error);
    }
    return local_jobs_run(experiment, &command, request->job_count, error);
}

// Sets the reported plan and the summary of `result`.
static bool write_report(RunResult *result, bool is_sharded, Error *error) {
    const char *directory = result->output_directory;
    const Plan *own_plan = &result->experiment->plan;
    [[maybe_unused, gnu::cleanup(file_unlock)]] int lock = file_lock(directory);
    if (!plan_read_current(directory, own_plan, &result->reported_plan, error)) {
        return false;
    }
    // The tasks of other seeds are not this run's to finish.
    bool allows_partial = !is_sharded && result->reported_plan.task_count > own_plan->task_count;
    result->summary =
        report_write_files(directory, &result->reported_plan,
                           allows_partial ? REPORT_ALLOW_PARTIAL : REPORT_IF_COMPLETE, error);
    if (result->summary && !is_sharded && !result->summary->report_path) {
        return error_set_system(
            error, "finished work in %s could not be read back; run the same command again",
            directory);
    }
    return result->summary != nullptr;
}

// Sets the estimate or the summary of `result`, whose experiment is open.
static bool execute_run(const RunRequest *request, RunResult *result, Error *error) {
    Experiment *experiment = result->experiment;
    if (request->is_dry_run) {
        result->estimate = run_estimate_create(experiment, error);
        return result->estimate != nullptr;
    }
    Shard shard = get_shard(request);
    if (shard.stage != STAGE_ALL) {
        // The process that launched this stage has written the plan, and will write the report.
        return experiment_run_shard(experiment, shard, error);
    }
    if (!prepare_output_directory(request, experiment, error)) {
        return false;
    }
    if (request->uses_slurm) {
        return launch_workers(request, result, error);
    }
    bool has_finished = request->job_count > 1 ? launch_workers(request, result, error)
                                               : experiment_run_shard(experiment, shard, error);
    return has_finished && write_report(result, request->shard.count > 0, error);
}

bool workflow_run_experiment(const RunRequest *request, RunResult *result, Error *error) {
    *result = (RunResult){};
    if (!check_request(request, error) || !open_experiment(request, result, error) ||
        !execute_run(request, result, error)) {
        run_result_deinit(result);
        return false;
    }
    return true;
}

void run_result_deinit(RunResult *result) {
    report_summary_destroy(result->summary);
    plan_deinit(&result->reported_plan);
    run_estimate_destroy(result->estimate);
    experiment_destroy(result->experiment);
    experiment_config_destroy(result->config);
    free(result->output_directory);
    *result = (RunResult){};
}

Json *run_result_to_json(const RunResult *result) {
    if (result->estimate) {
        return run_estimate_to_json(result->estimate);
    }
    if (result->submission.job_count > 0) {
        return slurm_submission_to_json(&result->submission);
    }
    return result->summary ? report_summary_to_json(result->summary) : nullptr;
}
