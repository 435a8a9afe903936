// Results on standard output. main checks the stream for write errors once, before it exits.
#pragma once

#include "core/formats/json.h"
#include "experiments/report/report.h"
#include "experiments/report/table.h"
#include "experiments/workflows/labeling_statistics.h"
#include "experiments/workflows/learning_curve.h"

// On one line.
void output_print_json(const Json *json);
void output_print_table(const Table *table);
// `names` has an entry for each column.
void output_set_table_header(Table *table, const char *const *names);
// Prints nothing if `accuracy` is NaN.
void output_print_knn_accuracy(double accuracy);
void output_print_labeling_statistics(const LabelingStatistics *statistics);
// `sample_kind` qualifies "images", as "validation" does.
void output_print_accuracy_estimate(AccuracyEstimate estimate, const char *sample_kind);
// With the present model's estimate, and whether more labels have stopped helping.
void output_print_learning_curve(const LearningCurve *curve);
// The main tables and the path of a report that was written.
void output_print_report(const ReportSummary *summary);
