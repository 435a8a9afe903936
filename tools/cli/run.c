#include "experiments/workflows/run.h"

#include <stdio.h>

#include "core/base/progress.h"
#include "core/os/process.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

constexpr double BYTES_PER_GIGABYTE = 1e9;

// Parses "I/N" into a ShardPosition.
static bool parse_shard(const char *text, void *field, Error *error) {
    char *separator;
    long index = strtol(text, &separator, 10);
    char *end = separator;
    long count = *separator == '/' ? strtol(separator + 1, &end, 10) : 0;
    if (separator == text || *end || count > INT_MAX || index < 0 || index >= count) {
        return error_set_invalid_input(
            error, "--shard must be I/N with I from 0 to N - 1, such as 0/4, not \"%s\"", text);
    }
    *(ShardPosition *)field = (ShardPosition){.index = (int)index, .count = (int)count};
    return true;
}

static const Flag OPERANDS[] = {
    {.name = "CONFIG", .field = FLAG_FIELD(RunRequest, config)},
    {},
};

static const Flag FLAGS[] = {
    {.name = "out",
     .value_name = "DIR",
     .help = "the output directory (default: runs/ and the config's name)",
     .field = FLAG_FIELD(RunRequest, output_directory)},
    FLAG_SET(RunRequest, "change a key of the config, such as learner.epochs=10"),
    {.name = "seed",
     .value_name = "N",
     .help = "run only this seed, and add it to the output directory's",
     .field = FLAG_FIELD(RunRequest, seed),
     .min = 0,
     .max = INT_MAX},
    {.name = "rerun",
     .value_name = "STRATEGY",
     .help = "discard this strategy's results, and compute them again",
     .field = FLAG_FIELD(RunRequest, rerun_labels)},
    {.name = "dry-run",
     .help = "list the remaining work, and estimate its time and memory",
     .field = FLAG_FIELD(RunRequest, is_dry_run)},
    {.name = "jobs",
     .value_name = "N",
     .help = "run N processes in parallel, which divide the threads",
     .field = FLAG_FIELD(RunRequest, job_count),
     .min = 1,
     .max = INT_MAX},
    {.name = "shard",
     .value_name = "I/N",
     .help = "run only shard I (from 0) of N",
     .field = FLAG_CUSTOM_FIELD(RunRequest, shard),
     .parse = parse_shard},
    {.name = "stage",
     .value_name = "NAME",
     .help = "run only this stage",
     .field = FLAG_FIELD(RunRequest, stage),
     .choices = STAGE_CHOICES},
    {.name = "slurm",
     .help = "submit the run as job arrays",
     .field = FLAG_FIELD(RunRequest, uses_slurm)},
    {.name = "sbatch",
     .value_name = "OPTION",
     .help = "pass an option to sbatch, as in --sbatch=--time=2:00:00",
     .field = FLAG_FIELD(RunRequest, sbatch_options)},
    FLAG_DATA(RunRequest),
    {},
};

static void print_estimate(const RunEstimate *estimate) {
    constexpr int FIRST_SERIES_ROW = 2;
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Table *table =
        table_create(&allocations, FIRST_SERIES_ROW + estimate->series_count, 3,
                     "%d of %d cells are done. Left to do:", estimate->finished_task_count,
                     estimate->task_count);
    table_set_entry(table, 0, 1, "seeds");
    table_set_entry(table, 0, 2, "time");
    table_set_entry(table, 1, 0, "shared: embeddings, initial sets, report");
    table_set_entry(table, 1, 2, "%s", duration_format(estimate->shared_seconds).text);
    for (int i = 0; i < estimate->series_count; i++) {
        const SeriesEstimate *series = &estimate->series[i];
        int row = FIRST_SERIES_ROW + i;
        table_set_entry(table, row, 0, "%s", series->name);
        table_set_entry(table, row, 1, "%d", series->task_count);
        table_set_entry(table, row, 2, "%s", duration_format(series->seconds).text);
    }
    output_print_table(table);
    printf("%d trainings and %d images to embed; about %s on %d threads, in %.1f GB of memory.\n",
           estimate->training_count, estimate->images_to_embed_count,
           duration_format(estimate->total_seconds).text, cpu_get_thread_count(),
           estimate->memory_bytes / BYTES_PER_GIGABYTE);
}

static void print_submission(const SlurmSubmission *submission) {
    for (int i = 0; i < submission->job_count; i++) {
        const SlurmJob *job = &submission->jobs[i];
        printf("%s: job %ld, %d task%s\n", job->name, job->id, job->task_count,
               job->task_count > 1 ? "s" : "");
    }
}

static void print_result_as_text(const RunResult *result) {
    const ReportSummary *summary = result->summary;
    if (result->estimate) {
        print_estimate(result->estimate);
    } else if (!summary) {
        print_submission(&result->submission);
    } else if (summary->report_path) {
        output_print_report(summary);
    } else {
        printf("%d of %d cells are finished. The last shard writes the report; `alba report %s` "
               "writes a partial one.\n",
               summary->finished_task_count, summary->task_count, result->output_directory);
    }
}

static void print_result(const RunResult *result, bool prints_json) {
    if (!result->estimate && !result->summary && result->submission.job_count == 0) {
        return;
    }
    if (prints_json) {
        OWNED(Json) *json = run_result_to_json(result);
        output_print_json(json);
    } else {
        print_result_as_text(result);
    }
}

static bool execute_run(void *parsed_request, const GlobalOptions *options, Error *error) {
    AUTO_FREE char *program_path = process_get_executable_path();
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    RunRequest request = *(const RunRequest *)parsed_request;
    request.config_search_paths = front_end_list_config_directories(program_path, &allocations);
    request.slurm_thread_count = options->thread_count;
    request.front_end = front_end_init(program_path, options->is_quiet);
    [[gnu::cleanup(run_result_deinit)]] RunResult result = {};
    if (!workflow_run_experiment(&request, &result, error)) {
        return false;
    }
    print_result(&result, options->prints_json);
    return true;
}

const Command RUN_COMMAND = {
    .name = "run",
    .summary = "Run or resume an experiment, then print its table and write its report",
    .example = "alba run demo --out runs/demo",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(RunRequest),
    .execute = execute_run,
};
