#include "experiments/report/regime_chart.h"

#include <math.h>

static constexpr Regime PLOTTED_REGIMES[] = {REGIME_LOW, REGIME_RANDOM, REGIME_HIGH};
static constexpr int PLOTTED_REGIME_COUNT = COUNT_OF(PLOTTED_REGIMES);

typedef struct {
    int labeled_count; // when the regime was chosen
    Regime regime;
} Decision;

typedef struct {
    Decision *decisions;
    int decision_count;
} DecisionList;

static void add_series_decisions(DecisionList *list, const Series *series) {
    for (int round_index = 1; round_index <= series->round_count; round_index++) {
        for (int seed_index = 0; seed_index < series->seed_count; seed_index++) {
            Regime regime = series_get_diagnostics(series, seed_index, round_index).regime;
            if (regime == REGIME_NONE) {
                continue;
            }
            list->decisions = memory_grow(list->decisions, list->decision_count, sizeof(Decision));
            list->decisions[list->decision_count++] = (Decision){
                .labeled_count =
                    series_get_round(series, seed_index, round_index - 1)->labeled_count,
                .regime = regime,
            };
        }
    }
}

static int compare_decisions(const void *left, const void *right) {
    return ((const Decision *)left)->labeled_count - ((const Decision *)right)->labeled_count;
}

// `list` is sorted. The curve has one point for each distinct labeled count.
static Curve create_share_curve(AllocationList *allocations, DecisionList list, Regime regime) {
    PlotPoint *points = ALLOCATION_LIST_NEW(allocations, PlotPoint, list.decision_count);
    int point_count = 0;
    int end = 0;
    for (int first = 0; first < list.decision_count; first = end) {
        int labeled_count = list.decisions[first].labeled_count;
        int match_count = 0;
        while (end < list.decision_count && list.decisions[end].labeled_count == labeled_count) {
            match_count += list.decisions[end].regime == regime;
            end++;
        }
        points[point_count++] =
            (PlotPoint){.x = labeled_count, .y = 100.0 * match_count / (end - first), .error = NAN};
    }
    return (Curve){.label = regime_get_name(regime), .points = points, .point_count = point_count};
}

static void add_regime_chart(Document *document, const DatasetResults *dataset,
                             int strategy_index) {
    DecisionList list = {};
    for (int budget_index = 0; budget_index < dataset->budget_count; budget_index++) {
        add_series_decisions(&list,
                             dataset_results_get_series(dataset, strategy_index, budget_index));
    }
    if (list.decision_count == 0) {
        return;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    allocation_list_add(&allocations, list.decisions);
    qsort(list.decisions, list.decision_count, sizeof(Decision), compare_decisions);
    Curve curves[PLOTTED_REGIME_COUNT];
    for (int index = 0; index < PLOTTED_REGIME_COUNT; index++) {
        curves[index] = create_share_curve(&allocations, list, PLOTTED_REGIMES[index]);
        curves[index].style = index;
    }
    AUTO_FREE char *title =
        string_format("%s: regimes of %s", dataset->dataset_label,
                      dataset_results_get_strategy_label(dataset, strategy_index));
    LineChart chart = {
        .title = title,
        .x_label = "labels before the query",
        .y_label = "share of the decisions (%)",
        .curves = curves,
        .curve_count = PLOTTED_REGIME_COUNT,
        .has_integer_x = true,
    };
    document_add_line_chart(document, title, &chart);
}

void figure_add_regimes(Document *document, const DatasetResults *dataset) {
    for (int index = 0; index < dataset->strategy_count; index++) {
        add_regime_chart(document, dataset, index);
    }
}
