#include "experiments/workflows/audit.h"

#include <stdio.h>

#include "experiments/labeling/audit_export.h"
#include "tools/cli/commands.h"
#include "tools/cli/next_command.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_flags.h"

constexpr int MAX_PRINTED_COUNT = 10;

static const Flag OPERANDS[] = {
    {.name = "IMAGES", .field = FLAG_FIELD(AuditRequest, image_directory)},
    {},
};

static const Flag FLAGS[] = {
    FLAG_LABELS(AuditRequest),
    {.name = "out",
     .value_name = "DIR",
     .help = "a new directory for the ranking and its labelling page",
     .field = FLAG_FIELD(AuditRequest, output_directory),
     .is_required = true},
    {.name = "top",
     .value_name = "N",
     .help = "the number of images in the page",
     .field = FLAG_FIELD(AuditRequest, max_page_image_count),
     .default_value = "100",
     .min = 1,
     .max = INT_MAX},
    FLAG_CLASSES(AuditRequest),
    FLAG_FILE_COLUMN(AuditRequest),
    FLAG_LABEL_COLUMN(AuditRequest),
    FLAG_SET(AuditRequest, "a key of embedding or precision, such as embedding=simclr"),
    FLAG_SEED(AuditRequest),
    {},
};

static void print_suspects(const AuditResult *result) {
    static const char *const HEADER[] = {"File", "Label", "Suggested", "Score"};
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    int row_count = MIN(result->suspect_count, MAX_PRINTED_COUNT);
    Table *table = table_create(&allocations, row_count + 1, COUNT_OF(HEADER),
                                "The other labels dispute %d of %d; the most suspect",
                                result->disputed_count, result->labeled_count);
    table->label_column_count = 3;
    output_set_table_header(table, HEADER);
    for (int rank = 0; rank < row_count; rank++) {
        const SuspectLabel *suspect = &result->suspects[rank];
        table_set_entry(table, rank + 1, 0, "%s", suspect->path);
        table_set_entry(table, rank + 1, 1, "%s", suspect->label);
        table_set_entry(table, rank + 1, 2, "%s", suspect->suggested_label);
        table_set_entry(table, rank + 1, 3, "%.2f", suspect->score);
    }
    output_print_table(table);
}

static void print_result(const AuditRequest *request, const AuditResult *result) {
    const char *directory = request->output_directory;
    print_suspects(result);
    printf("Correct the labels in one of these; the label ? removes one.\n");
    printf("  %s/%s in a browser, for the first %d\n", directory, PAGE_FILE_NAME,
           result->suspect_count);
    printf("  %s/%s in a spreadsheet\n", directory, AUDIT_FILE_NAME);
    next_command_print(result->next_command, request->class_list, directory, AUDIT_FILE_NAME);
}

static bool execute_audit(void *parsed_request, const GlobalOptions *options, Error *error) {
    AuditRequest *request = parsed_request;
    if (request->label_paths.item_count == 0) {
        return error_set_invalid_input(error, "audit needs --labels FILE..., as in: %s",
                                       AUDIT_COMMAND.example);
    }
    request->format_next_command = next_command_format_after_audit;
    [[gnu::cleanup(audit_result_deinit)]] AuditResult result = {};
    if (!workflow_audit_labels(request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = audit_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(request, &result);
    }
    return true;
}

const Command AUDIT_COMMAND = {
    .name = "audit",
    .summary = "Rank your labels by how likely they are to be wrong, for correction",
    .example = "alba audit photos/ --labels round1/picks.csv round2/picks.csv --out audit",
    .operands = OPERANDS,
    .flags = FLAGS,
    .request_bytes = sizeof(AuditRequest),
    .execute = execute_audit,
};
