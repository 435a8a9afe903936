// Each command is defined in the source file of its name, and listed in main.c.
#pragma once

#include "tools/cli/command.h"

extern const Command RUN_COMMAND;
extern const Command REPORT_COMMAND;
extern const Command TRAIN_COMMAND;
extern const Command PREDICT_COMMAND;
extern const Command EVALUATE_COMMAND;
extern const Command PRETRAIN_COMMAND;
extern const Command EMBED_COMMAND;
extern const Command SELECT_COMMAND;
extern const Command QUERY_COMMAND;
extern const Command AUDIT_COMMAND;
extern const Command FETCH_COMMAND;
extern const Command THEORY_COMMAND;
extern const Command BENCH_COMMAND;
extern const Command LIST_COMMAND;
