// Solves MiSAL's mixture model, and optionally plots it.
#pragma once

#include "al/algorithms/theory.h"
#include "experiments/report/table.h"
#include "experiments/workflows/arguments.h"

typedef struct [[gnu::designated_init]] {
    StringArray assignments;      // of p, alpha, a, error, exponent or query
    const char *output_directory; // for the report; nullptr writes none
} TheoryRequest;

typedef enum : int {
    ERROR_FUNCTION_EXPONENTIAL,
    ERROR_FUNCTION_POWER,
} ErrorFunction;

// See MixtureModel for the symbols.
typedef struct {
    double p;
    double alpha;
    double rate;
    ErrorFunction error_function;
    double exponent; // used only by ERROR_FUNCTION_POWER
    double query_size;
} TheoryOptions;

typedef struct {
    TheoryOptions options;
    MixtureTransitions transitions;
} TheoryResult;

[[nodiscard]] bool workflow_solve_mixture_model(const TheoryRequest *request, TheoryResult *result,
                                                Error *error);
Json *theory_result_to_json(const TheoryResult *result);
// The table lies in `allocations`.
Table *theory_result_to_table(const TheoryResult *result, AllocationList *allocations);
