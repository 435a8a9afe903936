// Messages and progress on stderr: a bar on a terminal, an occasional plain line elsewhere.
#pragma once

#include "core/base/context.h"

// Starts as {}.
typedef struct {
    bool is_quiet; // only warnings are shown
    bool is_bar_shown;
} Console;

// Directs the context's log and progress to `console`.
void console_attach(Console *console, Context *context);
// Spells the parameters and operations in `message` as flags and commands.
void console_print_line(Console *console, const char *message);
