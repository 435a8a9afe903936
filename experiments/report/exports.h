// A run's raw results, for programs.
#pragma once

#include "experiments/report/results.h"

// results.csv: one row for each round of each finished task. The caller frees this text and the
// next.
char *format_results_csv(const Results *results);
// picks.jsonl: the images that each of those rounds selected, and the strategy's notes.
char *format_selections_jsonl(const Results *results);

// The parts that results.csv and summary.csv have in common.

// `columns`, then the name of each axis.
void csv_append_header(StringBuffer *csv, const Results *results, const char *columns);
// Starts a row with the data set, the strategy, the budget and the round.
void csv_append_round_fields(StringBuffer *csv, const ExperimentTask *task, int round_index);
// A comma, then `value` unless it is NaN.
void csv_append_number(StringBuffer *csv, double value);
// The task's value on each axis, and the end of the line.
void csv_finish_row(StringBuffer *csv, const Results *results, const ExperimentTask *task);
