#include "experiments/workflows/theory.h"

#include <math.h>

#include "core/options/options.h"
#include "experiments/report/document.h"
#include "experiments/store/outputs.h"

constexpr int CURVE_COUNT = 4;
constexpr int POINT_COUNT = 240;
// The x axis omits this many steps after budget 0, and ends at this multiple of B_equiv.
constexpr int OMITTED_POINT_COUNT = 8;
constexpr double MAX_BUDGET_FACTOR = 3;

static const char *const ERROR_FUNCTION_NAMES[] = {
    [ERROR_FUNCTION_EXPONENTIAL] = "exponential",
    [ERROR_FUNCTION_POWER] = "power",
};

static const Option THEORY_OPTIONS[] = {
    {.name = "p",
     .type = OPTION_DOUBLE,
     .default_value = "0.8",
     .help = "the probability of the easy region",
     .min = 1e-6,
     .max = 1 - 1e-6,
     .field = OPTION_FIELD(TheoryOptions, p)},
    {.name = "alpha",
     .type = OPTION_DOUBLE,
     .default_value = "0.2",
     .help = "the relative weight of a label in the hard region",
     .min = 1e-6,
     .max = 1e6,
     .field = OPTION_FIELD(TheoryOptions, alpha)},
    {.name = "a",
     .type = OPTION_DOUBLE,
     .default_value = "0.01",
     .help = "the decay rate of the error",
     .min = 1e-9,
     .max = 1e3,
     .field = OPTION_FIELD(TheoryOptions, rate)},
    {.name = "error",
     .type = OPTION_CHOICE,
     .default_value = "\"exponential\"",
     .help = "exp(-a x), or (1 + a x)^-exponent",
     .choices = "exponential|power",
     .field = OPTION_FIELD(TheoryOptions, error_function)},
    {.name = "exponent",
     .type = OPTION_DOUBLE,
     .default_value = "1",
     .help = "the exponent of the power law",
     .min = 1e-3,
     .max = 100,
     .field = OPTION_FIELD(TheoryOptions, exponent)},
    {.name = "query",
     .type = OPTION_DOUBLE,
     .default_value = "100",
     .help = "m, the label count of one query",
     .min = 0,
     .max = 1e12,
     .field = OPTION_FIELD(TheoryOptions, query_size)},
    {},
};

typedef struct [[gnu::designated_init]] {
    const char *label;
    double (*compute_easy_fraction)(MixtureModel model, double budget, double query_size);
    double query_fraction; // m / B; 0 is random selection
} CurveSpec;

typedef struct [[gnu::designated_init]] {
    const char *title;
    const char *y_label;
    double (*compute_y)(MixtureModel model, double budget, double easy_fraction);
    CurveSpec curves[CURVE_COUNT];
} FigureSpec;

static double get_easy_fraction(MixtureModel, double, double easy_fraction) {
    return easy_fraction;
}

static double compute_gain_over_random(MixtureModel model, double budget, double easy_fraction) {
    return mixture_compute_error(model, budget, model.p) -
           mixture_compute_error(model, budget, easy_fraction);
}

static const FigureSpec FIGURES[] = {
    {.title = "Figure 2: the optimal share",
     .y_label = "share q from the easy region",
     .compute_y = get_easy_fraction,
     .curves = {{.label = "m = B (the best share)",
                 .compute_easy_fraction = mixture_compute_optimal_fraction,
                 .query_fraction = 1},
                {.label = "m = 30% of B",
                 .compute_easy_fraction = mixture_compute_optimal_fraction,
                 .query_fraction = 0.3},
                {.label = "m = 1% of B",
                 .compute_easy_fraction = mixture_compute_optimal_fraction,
                 .query_fraction = 0.01},
                {.label = "random",
                 .compute_easy_fraction = mixture_compute_optimal_fraction,
                 .query_fraction = 0}}},
    {.title = "Figure 3: the gain over random",
     .y_label = "error of random, less this error",
     .compute_y = compute_gain_over_random,
     .curves = {{.label = "Equation 7, m = 30% of B",
                 .compute_easy_fraction = mixture_compute_optimal_fraction,
                 .query_fraction = 0.3},
                {.label = "Equation 8, m = 30% of B",
                 .compute_easy_fraction = mixture_compute_achievable_fraction,
                 .query_fraction = 0.3},
                {.label = "Equation 7, m = 1% of B",
                 .compute_easy_fraction = mixture_compute_optimal_fraction,
                 .query_fraction = 0.01},
                {.label = "Equation 8, m = 1% of B",
                 .compute_easy_fraction = mixture_compute_achievable_fraction,
                 .query_fraction = 0.01}}},
};

static MixtureModel get_mixture_model(const TheoryOptions *options) {
    return (MixtureModel){
        .p = options->p,
        .alpha = options->alpha,
        .rate = options->rate,
        .exponent = options->error_function == ERROR_FUNCTION_POWER ? options->exponent : 0,
    };
}

static bool resolve_options(StringArray assignments, TheoryOptions *options, Error *error) {
    OWNED(Json) *user_options = json_create_object();
    if (!arguments_apply_assignments(assignments, user_options, error)) {
        return false;
    }
    OWNED(Json) *resolved =
        options_resolve(OPTION_TABLES(THEORY_OPTIONS), user_options, "theory", error);
    if (!resolved) {
        return false;
    }
    options_bind(THEORY_OPTIONS, resolved, options);
    if (options->alpha * (1 - options->p) >= options->p * (1 - 1e-9)) {
        return error_set_invalid_input(
            error, "alpha must be below p / (1 - p) = %g, or the easy region is not the easier one",
            options->p / (1 - options->p));
    }
    return true;
}

static void add_figure(Document *document, MixtureModel model, const FigureSpec *figure) {
    double max_budget = MAX_BUDGET_FACTOR * mixture_compute_transitions(model, 0).equivalent;
    PlotPoint points[CURVE_COUNT][POINT_COUNT];
    Curve curves[CURVE_COUNT];
    for (int curve_index = 0; curve_index < CURVE_COUNT; curve_index++) {
        const CurveSpec *spec = &figure->curves[curve_index];
        for (int i = 0; i < POINT_COUNT; i++) {
            double budget =
                max_budget * (i + 1 + OMITTED_POINT_COUNT) / (POINT_COUNT + OMITTED_POINT_COUNT);
            double easy_fraction =
                spec->compute_easy_fraction(model, budget, spec->query_fraction * budget);
            points[curve_index][i] = (PlotPoint){
                .x = budget,
                .y = figure->compute_y(model, budget, easy_fraction),
                .error = NAN,
            };
        }
        curves[curve_index] = (Curve){
            .label = spec->label,
            .style = spec->query_fraction > 0 ? curve_index : BASELINE_STYLE,
            .points = points[curve_index],
            .point_count = POINT_COUNT,
        };
    }
    LineChart chart = {
        .title = figure->title,
        .x_label = "budget B",
        .y_label = figure->y_label,
        .curves = curves,
        .curve_count = CURVE_COUNT,
    };
    document_add_line_chart(document, figure->title, &chart);
}

static bool write_report(const TheoryResult *result, const char *output_directory, Error *error) {
    if (!outputs_archive(output_directory, nullptr, "the directory is in use", error)) {
        return false;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    [[gnu::cleanup(document_deinit)]] Document document = document_init("MiSAL's mixture model");
    document_add_table(&document, theory_result_to_table(result, &allocations));
    for (int i = 0; i < COUNT_OF(FIGURES); i++) {
        add_figure(&document, get_mixture_model(&result->options), &FIGURES[i]);
    }
    return document_write(&document, output_directory, error);
}

bool workflow_solve_mixture_model(const TheoryRequest *request, TheoryResult *result,
                                  Error *error) {
    *result = (TheoryResult){};
    if (!resolve_options(request->assignments, &result->options, error)) {
        return false;
    }
    result->transitions = mixture_compute_transitions(get_mixture_model(&result->options),
                                                      result->options.query_size);
    if (!request->output_directory) {
        return true;
    }
    return write_report(result, request->output_directory, error);
}

Json *theory_result_to_json(const TheoryResult *result) {
    const TheoryOptions *options = &result->options;
    Json *json = json_create_object();
    json_add_number(json, "p", options->p);
    json_add_number(json, "alpha", options->alpha);
    json_add_number(json, "a", options->rate);
    json_add_string(json, "error", ERROR_FUNCTION_NAMES[options->error_function]);
    json_add_number(json, "exponent", options->exponent);
    json_add_number(json, "query", options->query_size);
    json_set(json, "b_low", json_create_number_or_null(result->transitions.low));
    json_set(json, "b_equiv", json_create_number_or_null(result->transitions.equivalent));
    json_set(json, "b_high", json_create_number_or_null(result->transitions.high));
    return json;
}

static void set_transition_row(Table *table, int row, const char *name, MixtureModel model,
                               double budget, const char *explanation) {
    table_set_entry(table, row, 0, "%s", name);
    if (isnan(budget)) {
        table_set_entry(table, row, 1, "below m");
    } else {
        table_set_entry(table, row, 1, "%.1f", budget);
        table_set_entry(table, row, 2, "%.3f", mixture_compute_best_fraction(model, budget));
    }
    table_set_entry(table, row, 3, "%s", explanation);
}

Table *theory_result_to_table(const TheoryResult *result, AllocationList *allocations) {
    const TheoryOptions *options = &result->options;
    MixtureModel model = get_mixture_model(options);
    Table *table =
        table_create(allocations, 4, 4, "p = %g, alpha = %g, a = %g, %s error, queries of %g",
                     model.p, model.alpha, model.rate,
                     ERROR_FUNCTION_NAMES[options->error_function], options->query_size);
    table_set_entry(table, 0, 1, "budget");
    table_set_entry(table, 0, 2, "best share");
    set_transition_row(table, 1, "B_low", model, result->transitions.low,
                       "below it, query only the easy region");
    set_transition_row(table, 2, "B_equiv", model, result->transitions.equivalent,
                       "random is best");
    set_transition_row(table, 3, "B_high", model, result->transitions.high,
                       "above it, query only the hard region");
    table_add_note(table,
                   "B_high solves q = p - m p / B; the paper's appendix prints p - m (1 - p) / B.");
    return table;
}
