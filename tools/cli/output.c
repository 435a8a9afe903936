#include "tools/cli/output.h"

#include <math.h>
#include <stdio.h>

void output_print_json(const Json *json) {
    AUTO_FREE char *text = json_format(json);
    puts(text);
}

void output_print_table(const Table *table) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer text = {};
    table_append_plain_text(table, &text);
    fputs(text.data, stdout);
}

void output_set_table_header(Table *table, const char *const *names) {
    for (int column = 0; column < table->column_count; column++) {
        table_set_entry(table, 0, column, "%s", names[column]);
    }
}

void output_print_knn_accuracy(double accuracy) {
    if (!isnan(accuracy)) {
        printf("k-NN accuracy on the test images: %.1f%%\n", 100 * accuracy);
    }
}

void output_print_labeling_statistics(const LabelingStatistics *statistics) {
    printf("Labelled: %d of %d images", statistics->labeled_count, statistics->image_count);
    for (int label = 0; label < statistics->class_count; label++) {
        const ClassStatistics *entry = &statistics->classes[label];
        printf("%s%s %d", label == 0 ? " (" : ", ", entry->name, entry->labeled_count);
    }
    if (statistics->class_count > 0) {
        putchar(')');
    }
    printf("\nCoverage: %.0f%%", 100 * statistics->coverage);
    if (statistics->selected_count > 0) {
        printf(", and %.0f%% with these picks", 100 * statistics->coverage_with_selection);
    }
    puts(" (the mean similarity of an image to its nearest labelled one)");
    if (statistics->pending_validation_count > 0) {
        printf("Validation images without a label: %d. Label them all, or ? those of no class; "
               "leaving out the hard ones inflates the accuracy.\n",
               statistics->pending_validation_count);
    }
}

void output_print_accuracy_estimate(AccuracyEstimate estimate, const char *sample_kind) {
    printf("Accuracy: %.1f%% (95%% interval %.1f to %.1f), from %d %s image%s\n",
           100 * estimate.accuracy, 100 * estimate.lower_bound, 100 * estimate.upper_bound,
           estimate.sample_count, sample_kind, estimate.sample_count == 1 ? "" : "s");
}

static void print_curve_table(const LearningCurve *curve, bool has_accuracy) {
    static const char *const HEADER[] = {"Labels", "Predictions changed (%)", "Accuracy (%)",
                                         "95% interval"};
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Table *table = table_create(&allocations, curve->point_count + 1,
                                has_accuracy ? COUNT_OF(HEADER) : 2, "Learning curve");
    output_set_table_header(table, HEADER);
    for (int index = 0; index < curve->point_count; index++) {
        CurvePoint point = curve->points[index];
        table_set_entry(table, index + 1, 0, "%d", point.labeled_count);
        if (index > 0) {
            table_set_entry(table, index + 1, 1, "%.1f", 100 * point.changed_fraction);
        }
        if (has_accuracy) {
            table_set_entry(table, index + 1, 2, "%.1f", 100 * point.validation.accuracy);
            table_set_entry(table, index + 1, 3, "%.1f to %.1f", 100 * point.validation.lower_bound,
                            100 * point.validation.upper_bound);
        }
    }
    putchar('\n');
    output_print_table(table);
}

void output_print_learning_curve(const LearningCurve *curve) {
    AccuracyEstimate estimate = learning_curve_get_estimate(curve);
    if (curve->point_count > 1) {
        print_curve_table(curve, estimate.sample_count > 0);
    }
    if (estimate.sample_count > 0) {
        output_print_accuracy_estimate(estimate, "validation");
    }
    if (curve->reference_labeled_count > 0) {
        int added_count =
            curve->points[curve->point_count - 1].labeled_count - curve->reference_labeled_count;
        printf("More labels %s: the last %d gained at most %.1f points.\n",
               curve->has_plateaued ? "have stopped helping" : "may still help", added_count,
               100 * curve->max_gain);
    }
}

void output_print_report(const ReportSummary *summary) {
    printf("%sReport: %s\n", summary->tables, summary->report_path);
}
