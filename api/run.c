#include "experiments/workflows/run.h"

#include "api/arguments.h"
#include "api/context.h"
#include "api/csv_records.h"
#include "api/program_path.h"
#include "core/os/path.h"

static bool check_request(const AlbaRunRequest *request, Error *error) {
    if (!request->config == !request->config_json) {
        return error_set_invalid_input(error, "give either %s or %s", PARAMETER_NAME("config"),
                                       PARAMETER_NAME("config_json"));
    }
    if (request->config_json && !request->out) {
        return error_set_invalid_input(error, "a config that is not a file needs %s",
                                       PARAMETER_NAME("out"));
    }
    return api_check_optional_string("config", request->config, error) &&
           api_check_paths(request->out, request->data, error) &&
           api_check_range("jobs", request->jobs, INT_MAX, error);
}

// The records are parsed from results.csv, so that they cannot differ from it.
static bool set_result(const RunResult *run, AlbaResult *result, Error *error) {
    OWNED(Json) *json = run_result_to_json(run);
    AUTO_FREE char *csv_path = path_join(run->output_directory, "results.csv");
    if (!json_set_if_present(json, "records", csv_read_records(csv_path, error))) {
        return false;
    }
    api_set_result_json(result, TAKE(json));
    return true;
}

static bool run_experiment(const void *public_request, AlbaResult *result, Error *error) {
    const AlbaRunRequest *request = public_request;
    if (!check_request(request, error)) {
        return false;
    }
    AUTO_FREE char *program_path = api_find_program_path();
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    RunRequest workflow_request = {
        .config = request->config ? request->config : "config",
        .config_text = request->config_json,
        .config_search_paths = front_end_list_config_directories(program_path, &allocations),
        .assignments = api_convert_strings(request->set),
        .output_directory = request->out,
        .data_directory = request->data,
        .job_count = request->jobs,
        .front_end = front_end_init(program_path, true),
    };
    [[gnu::cleanup(run_result_deinit)]] RunResult run = {};
    return workflow_run_experiment(&workflow_request, &run, error) &&
           set_result(&run, result, error);
}

AlbaStatus alba_run(AlbaContext *context, const AlbaRunRequest *request, AlbaResult **result) {
    return api_execute_call(context, (ApiCall){.operation = run_experiment, .request = request},
                            result);
}
