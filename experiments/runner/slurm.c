#include "experiments/runner/slurm.h"

#include <stdio.h>

#include "core/base/progress.h"
#include "core/formats/markup.h"
#include "core/os/cache.h"
#include "core/os/process.h"
#include "experiments/store/outputs.h"

// Slurm's default limit on array indices.
static constexpr int MAX_ARRAY_SIZE = 1000;

static constexpr char SCRIPT_HEADER[] =
    "#!/bin/sh\n"
    "export OMP_NUM_THREADS=\"${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}\"\n";

// Slurm checks time limits every 30 seconds, and sends the signal at the check before the one that
// could end the job.
static constexpr char TIME_LIMIT_SIGNAL_OPTION[] = "--signal=B:USR1@10";

// Slurm writes its copy of the script, $0, when the task starts. Without newer stored work, a task
// would be requeued forever. The last task of an array has the array's own job id, which would
// requeue all of its tasks.
static constexpr char REQUEUE_HANDLER[] =
    "requeue_task() {\n"
    "    is_interrupted=1\n"
    "    if [ -n \"$(find -H \"$store\" \"$ALBA_CACHE\" -maxdepth 3 -type f -newer \"$0\" "
    "-print -quit 2>/dev/null)\" ]; then\n"
    "        echo 'alba: the time limit is near; requeueing this task' >&2\n"
    "        scontrol requeue \"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\"\n"
    "    else\n"
    "        echo 'alba: no work was stored within the time limit, so this task is not requeued; "
    "raise the limit' >&2\n"
    "    fi\n"
    "}\n"
    "trap requeue_task USR1\n";

// A shell runs a trap only between commands, or during `wait`.
static constexpr char WAIT_LOOP[] = "worker=$!\n"
                                    "while true; do\n"
                                    "    is_interrupted=\n"
                                    "    wait \"$worker\"\n"
                                    "    status=$?\n"
                                    "    [ -n \"$is_interrupted\" ] || exit \"$status\"\n"
                                    "done\n";

typedef struct [[gnu::designated_init]] {
    const char *name;
    const ArgumentList *command;
    int array_size; // 0 for a job that is no array
} JobSpec;

static bool check_sbatch_options(const SlurmRequest *request, Error *error) {
    static const char *const RESERVED_OPTIONS[] = {"--array", "-a", "--chdir", "-D"};
    for (int index = 0; index < request->sbatch_option_count; index++) {
        for (int reserved = 0; reserved < COUNT_OF(RESERVED_OPTIONS); reserved++) {
            if (string_starts_with(request->sbatch_options[index], RESERVED_OPTIONS[reserved])) {
                return error_set_invalid_input(
                    error,
                    "%s cannot take %s: the array tasks start in the current directory, and %s "
                    "limits their number",
                    PARAMETER_NAME("sbatch"), RESERVED_OPTIONS[reserved], PARAMETER_NAME("jobs"));
            }
        }
    }
    return true;
}

// Appends `text`, with each `special` character replaced by `replacement`.
static void append_escaped(StringBuffer *buffer, const char *text, char special,
                           const char *replacement) {
    for (const char *cursor = text; *cursor; cursor++) {
        if (*cursor == special) {
            string_buffer_append_string(buffer, replacement);
        } else {
            string_buffer_append(buffer, cursor, 1);
        }
    }
}

static void append_quoted(StringBuffer *script, const char *prefix, const char *text) {
    string_buffer_append_string(script, prefix);
    markup_append_shell_word(script, text);
}

static void append_command(StringBuffer *script, const ArgumentList *command) {
    string_buffer_append_string(script, "exec");
    for (int index = 0; index < command->item_count; index++) {
        append_quoted(script, " ", command->items[index]);
    }
}

static char *format_script(const SlurmRequest *request, const JobSpec *job) {
    StringBuffer script = {};
    string_buffer_append_string(&script, SCRIPT_HEADER);
    // A site or --export may withhold the environment, and the stages share work through the cache.
    append_quoted(&script, "export ALBA_CACHE=", cache_get_directory());
    string_buffer_append_string(&script, "\n");
    if (job->array_size == 0) {
        append_command(&script, job->command);
        string_buffer_append_string(&script, "\n");
        return script.data;
    }
    // The prefix keeps `find` from parsing a relative path as an option.
    const char *store_directory = request->experiment->store.directory;
    append_quoted(&script, *store_directory == '/' ? "store=" : "store=./", store_directory);
    string_buffer_append_format(&script, "\n%s", REQUEUE_HANDLER);
    append_command(&script, job->command);
    string_buffer_append_format(&script, " %s\"$SLURM_ARRAY_TASK_ID/%d\" &\n%s",
                                request->worker_command->shard_prefix, job->array_size, WAIT_LOOP);
    return script.data;
}

// Slurm expands % in the path of a log, where %j is the job's id.
static char *format_log_pattern(const char *output_directory, const char *job_name) {
    StringBuffer pattern = {};
    append_escaped(&pattern, output_directory, '%', "%%");
    string_buffer_append_format(&pattern, "/slurm/%s-%%j.log", job_name);
    return pattern.data;
}

// `dependency` is the job that must succeed first, or nullptr.
static ArgumentList create_sbatch_arguments(const SlurmRequest *request, const JobSpec *job,
                                            const SlurmJob *dependency, const char *script_path) {
    static const char *const FIXED_ARGUMENTS[] = {"sbatch", "--parsable", "--requeue",
                                                  "--open-mode=append", nullptr};
    AUTO_FREE char *log_pattern =
        format_log_pattern(request->experiment->output_directory, job->name);
    ArgumentList arguments = {};
    argument_list_add_all(&arguments, FIXED_ARGUMENTS);
    argument_list_add(&arguments, "--job-name=alba-%s", job->name);
    argument_list_add(&arguments, "--output=%s", log_pattern);
    if (request->thread_count > 0) {
        argument_list_add(&arguments, "--cpus-per-task=%d", request->thread_count);
    }
    if (job->array_size > 0) {
        argument_list_add(&arguments, "%s", TIME_LIMIT_SIGNAL_OPTION);
    }
    // A later option overrides an earlier one, so the user's override those above.
    for (int index = 0; index < request->sbatch_option_count; index++) {
        argument_list_add(&arguments, "%s", request->sbatch_options[index]);
    }
    if (job->array_size > 0) {
        argument_list_add(&arguments, "--array=0-%d", job->array_size - 1);
    }
    if (dependency) {
        argument_list_add(&arguments, "--dependency=afterok:%ld", dependency->id);
        argument_list_add(&arguments, "--kill-on-invalid-dep=yes");
    }
    argument_list_add_path(&arguments, script_path);
    return arguments;
}

// Parses "ID" or "ID;CLUSTER" in the last line, because a site's wrapper of sbatch may print a
// banner first. Returns 0 if there is no id.
static long parse_job_id(const StringBuffer *output, SlurmSubmission *submission) {
    if (output->length == 0) {
        return 0;
    }
    const char *line_break = memrchr(output->data, '\n', output->length - 1);
    char *end;
    long id = strtol(line_break ? line_break : output->data, &end, 10);
    if (*end == ';') {
        snprintf(submission->cluster_name, sizeof submission->cluster_name, "%.*s",
                 (int)strcspn(end + 1, "\n"), end + 1);
    }
    return id;
}

// The job depends on the last one of `submission`, and is appended to it.
static bool submit_job(const SlurmRequest *request, const JobSpec *job, SlurmSubmission *submission,
                       Error *error) {
    const char *output_directory = request->experiment->output_directory;
    AUTO_FREE char *script = format_script(request, job);
    AUTO_FREE char *script_name = string_format("slurm/%s.sh", job->name);
    if (!outputs_write(output_directory, script_name, script, error)) {
        return false;
    }
    AUTO_FREE char *script_path = path_join(output_directory, script_name);
    const SlurmJob *dependency =
        submission->job_count > 0 ? &submission->jobs[submission->job_count - 1] : nullptr;
    [[gnu::cleanup(argument_list_deinit)]] ArgumentList arguments =
        create_sbatch_arguments(request, job, dependency, script_path);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer output = {};
    if (!process_capture_output(arguments.items, &output, error)) {
        return false;
    }
    long id = parse_job_id(&output, submission);
    if (id <= 0) {
        return error_set_system(error, "sbatch answered \"%.200s\" in place of a job id",
                                output.data ? output.data : "");
    }
    submission->jobs[submission->job_count++] =
        (SlurmJob){.name = job->name, .id = id, .task_count = MAX(job->array_size, 1)};
    return true;
}

static bool submit_stage(const SlurmRequest *request, const char *config_path, Stage stage,
                         SlurmSubmission *submission, Error *error) {
    int shard_count = schedule_get_max_shard_count(request->experiment, stage);
    int array_size = MIN(shard_count, MAX_ARRAY_SIZE);
    if (request->max_array_size > 0) {
        array_size = MIN(array_size, request->max_array_size);
    }
    if (array_size == 0) {
        return true;
    }
    [[gnu::cleanup(argument_list_deinit)]] ArgumentList command =
        worker_create_arguments(request->worker_command, config_path, stage, request->thread_count);
    JobSpec job = {.name = STAGE_NAMES[stage], .command = &command, .array_size = array_size};
    return submit_job(request, &job, submission, error);
}

static bool submit_jobs(const SlurmRequest *request, const char *config_path,
                        SlurmSubmission *submission, Error *error) {
    for (Stage stage = STAGE_EMBEDDINGS; stage <= STAGE_TASKS; stage++) {
        if (!submit_stage(request, config_path, stage, submission, error)) {
            return error_add_context(error, "cannot submit the stage \"%s\"", STAGE_NAMES[stage]);
        }
    }
    [[gnu::cleanup(argument_list_deinit)]] ArgumentList command = {};
    argument_list_add_all(&command, request->report_arguments);
    return submit_job(request, &(JobSpec){.name = "report", .command = &command}, submission,
                      error) ||
           error_add_context(error, "cannot submit the report job");
}

// The jobs would otherwise count against the user's limits, and run beside those of a new attempt.
static void cancel_jobs(const SlurmSubmission *submission) {
    [[gnu::cleanup(argument_list_deinit)]] ArgumentList arguments = {};
    argument_list_add(&arguments, "scancel");
    if (*submission->cluster_name) {
        argument_list_add(&arguments, "--clusters=%s", submission->cluster_name);
    }
    for (int index = submission->job_count - 1; index >= 0; index--) {
        argument_list_add(&arguments, "%ld", submission->jobs[index].id);
    }
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer output = {};
    Error error;
    if (process_capture_output(arguments.items, &output, &error)) {
        log_warning("cancelled the jobs that were already submitted; if Slurm limits your number "
                    "of jobs, make the arrays smaller with " PARAMETER_NAME("jobs"));
        return;
    }
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer command = {};
    for (int index = 0; index < arguments.item_count; index++) {
        string_buffer_append_format(&command, "%s%s", index > 0 ? " " : "", arguments.items[index]);
    }
    log_warning("%s; cancel the submitted jobs with `%s`", error.message, command.data);
}

bool slurm_submit_experiment(const SlurmRequest *request, SlurmSubmission *submission,
                             Error *error) {
    *submission = (SlurmSubmission){};
    if (!check_sbatch_options(request, error)) {
        return false;
    }
    AUTO_FREE char *config_path = worker_write_config(request->experiment, error);
    if (!config_path) {
        return false;
    }
    if (submit_jobs(request, config_path, submission, error)) {
        return true;
    }
    if (submission->job_count > 0) {
        cancel_jobs(submission);
    }
    *submission = (SlurmSubmission){};
    return false;
}

Json *slurm_submission_to_json(const SlurmSubmission *submission) {
    Json *json = json_create_object();
    Json *jobs = json_add_array(json, "jobs");
    for (int index = 0; index < submission->job_count; index++) {
        Json *job = json_create_object();
        json_add_string(job, "name", submission->jobs[index].name);
        json_add_number(job, "id", (double)submission->jobs[index].id);
        json_add_number(job, "tasks", submission->jobs[index].task_count);
        json_append(jobs, job);
    }
    return json;
}
