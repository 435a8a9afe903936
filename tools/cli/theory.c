#include "experiments/workflows/theory.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

static const Flag FLAGS[] = {
    {.name = "out",
     .value_name = "DIR",
     .help = "also write a report with the paper's Figures 2 and 3",
     .field = FLAG_FIELD(TheoryRequest, output_directory)},
    FLAG_SET(TheoryRequest, "p, alpha, a, error (exponential or power), exponent, or query"),
    {},
};

static void print_result(const TheoryRequest *request, const TheoryResult *result) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    output_print_table(theory_result_to_table(result, &allocations));
    if (request->output_directory) {
        printf("Report: %s/report.html\n", request->output_directory);
    }
}

static bool execute_theory(void *request, const GlobalOptions *options, Error *error) {
    TheoryResult result;
    if (!workflow_solve_mixture_model(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = theory_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command THEORY_COMMAND = {
    .name = "theory",
    .summary = "Solve MiSAL's mixture model: transition budgets, optimal mixtures, plots",
    .example = "alba theory --set p=0.7 --set query=50 --out theory",
    .operands = NO_FLAGS,
    .flags = FLAGS,
    .request_bytes = sizeof(TheoryRequest),
    .execute = execute_theory,
};
