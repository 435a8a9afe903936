#include "experiments/workflows/evaluate.h"

#include <stdio.h>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

// A larger confusion matrix would not fit a terminal.
constexpr int MAX_PRINTED_MATRIX_SIZE = 16;

static const Flag OPERANDS[] = {
    {.name = "MODEL", .field = FLAG_FIELD(EvaluateRequest, model_path)},
    {.name = "IMAGES", .field = FLAG_FIELD(EvaluateRequest, images)},
    {},
};

static const Flag FLAGS[] = {
    FLAG_LABELS(EvaluateRequest),
    FLAG_CLASSES(EvaluateRequest),
    FLAG_FILE_COLUMN(EvaluateRequest),
    FLAG_LABEL_COLUMN(EvaluateRequest),
    {.name = "out",
     .value_name = "FILE.csv",
     .help = "write the confusion matrix",
     .field = FLAG_FIELD(EvaluateRequest, output_path)},
    FLAG_EMBEDDER(EvaluateRequest),
    FLAG_DATA(EvaluateRequest),
    {},
};

// Returns -1 if the class has no errors.
static int find_most_frequent_error(const EvaluateResult *result, int true_label) {
    int best_label = -1;
    int best_count = 0;
    for (int label = 0; label < result->class_count; label++) {
        int count = evaluate_result_get_count(result, true_label, label);
        if (label != true_label && count > best_count) {
            best_label = label;
            best_count = count;
        }
    }
    return best_label;
}

static void print_recalls(const EvaluateResult *result, AllocationList *allocations) {
    static const char *const HEADER[] = {"Class", "Images", "Recall (%)", "Most often taken for"};
    Table *table = table_create(allocations, result->class_count + 1, COUNT_OF(HEADER),
                                "Recall of each class");
    output_set_table_header(table, HEADER);
    for (int label = 0; label < result->class_count; label++) {
        AccuracyEstimate recall = evaluate_result_get_recall(result, label);
        table_set_entry(table, label + 1, 0, "%s", result->class_names[label]);
        table_set_entry(table, label + 1, 1, "%d", recall.sample_count);
        if (recall.sample_count > 0) {
            table_set_entry(table, label + 1, 2, "%.1f", 100 * recall.accuracy);
        }
        int error_label = find_most_frequent_error(result, label);
        if (error_label >= 0) {
            table_set_entry(table, label + 1, 3, "%s (%d)", result->class_names[error_label],
                            evaluate_result_get_count(result, label, error_label));
        }
    }
    output_print_table(table);
}

static void print_confusion_matrix(const EvaluateResult *result, AllocationList *allocations) {
    int class_count = result->class_count;
    if (class_count > MAX_PRINTED_MATRIX_SIZE) {
        printf("--out and --json give the confusion matrix of the %d classes.\n\n", class_count);
        return;
    }
    Table *table =
        table_create(allocations, class_count + 1, class_count + 1,
                     "Confusion matrix: true classes in rows, predicted ones in columns");
    for (int row = 0; row < class_count; row++) {
        table_set_entry(table, 0, row + 1, "%d", row + 1);
        table_set_entry(table, row + 1, 0, "%2d %s", row + 1, result->class_names[row]);
        for (int column = 0; column < class_count; column++) {
            table_set_entry(table, row + 1, column + 1, "%d",
                            evaluate_result_get_count(result, row, column));
        }
    }
    output_print_table(table);
}

static void print_result(const EvaluateResult *result) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    print_recalls(result, &allocations);
    print_confusion_matrix(result, &allocations);
    output_print_accuracy_estimate(result->estimate, result->is_held_out ? "held-out" : "labelled");
    printf("Balanced accuracy: %.1f%%\n", 100 * evaluate_result_get_balanced_accuracy(result));
    if (result->excluded_count > 0) {
        printf("Training images are not scored; there are %d.\n", result->excluded_count);
    }
    if (!result->is_held_out) {
        puts("This holds for other images only if these are a random sample that the model was "
             "not trained on.");
    }
}

static bool execute_evaluate(void *request, const GlobalOptions *options, Error *error) {
    [[gnu::cleanup(evaluate_result_deinit)]] EvaluateResult result = {};
    if (!workflow_evaluate_model(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = evaluate_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(&result);
    }
    return true;
}

const Command EVALUATE_COMMAND = {
    .name = "evaluate",
    .summary = "Score a saved model on labelled images: accuracy, recalls and confusion matrix",
    .example = "alba evaluate model.safetensors photos/ --labels round1/picks.csv",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(EvaluateRequest),
    .execute = execute_evaluate,
};
