// Spells the command that follows a round or an audit, so that a shell runs it as it is pasted.
#pragma once

#include "experiments/workflows/audit.h"
#include "experiments/workflows/query.h"

// The next round or, if no image is left, the training. Allocated in `allocations`.
PageCommand next_command_format_after_query(const QueryRequest *request, NextStep next_step,
                                            AllocationList *allocations);
// The training with the corrected labels.
PageCommand next_command_format_after_audit(const AuditRequest *request, bool can_save_model,
                                            AllocationList *allocations);
// Completes `command` for the current directory, and prints it. `class_list` may be nullptr.
void next_command_print(PageCommand command, const char *class_list, const char *directory,
                        const char *label_file_name);
