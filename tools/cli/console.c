#include "tools/cli/console.h"

#include <stdio.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/base/string_buffer.h"
#include "experiments/workflows/front_end.h"

constexpr char FULL_BAR[] = "========================";
constexpr int BAR_WIDTH = sizeof FULL_BAR - 1;
constexpr char ERASE_TO_LINE_END[] = "\033[K";
constexpr double PLAIN_LINE_INTERVAL_SECONDS = 30;

static void clear_bar(Console *console) {
    if (console->is_bar_shown) {
        fprintf(stderr, "\r%s", ERASE_TO_LINE_END);
    }
    console->is_bar_shown = false;
}

void console_print_line(Console *console, const char *message) {
    AUTO_FREE char *line =
        string_format("%s\n", front_end_render_message(message, PARAMETERS_AS_FLAGS).text);
    clear_bar(console);
    // One write, so that the lines of parallel jobs do not interleave.
    fputs(line, stderr);
}

static void print_log_message(void *user_data, LogLevel level, const char *message) {
    Console *console = user_data;
    if (level == LOG_WARNING || !console->is_quiet) {
        console_print_line(console, message);
    }
}

static void print_progress_line(const ProgressEvent *event, bool is_terminal) {
    double fraction = (double)event->done_count / (double)event->total_count;
    double remaining_seconds = (double)(event->total_count - event->done_count) / event->rate;
    int decimal_count = event->rate < 10 ? 1 : 0;
    AUTO_FREE char *status =
        string_format("%3.0f%%, %.*f %s/s, %s left", 100 * fraction, decimal_count, event->rate,
                      event->unit, duration_format(remaining_seconds).text);
    if (!is_terminal) {
        fprintf(stderr, "  %s %s\n", event->task, status);
        return;
    }
    int filled_width = fraction < 1 ? (int)(fraction * BAR_WIDTH) : BAR_WIDTH;
    fprintf(stderr, "\r  %s [%-*.*s] %s%s", event->task, BAR_WIDTH, filled_width, FULL_BAR, status,
            ERASE_TO_LINE_END);
}

static bool print_progress(void *user_data, const ProgressEvent *event) {
    Console *console = user_data;
    if (!event) {
        clear_bar(console);
        return true;
    }
    bool is_terminal = isatty(STDERR_FILENO);
    if (console->is_quiet ||
        (!is_terminal && event->seconds_since_reported < PLAIN_LINE_INTERVAL_SECONDS)) {
        return false;
    }
    print_progress_line(event, is_terminal);
    console->is_bar_shown = is_terminal;
    return true;
}

void console_attach(Console *console, Context *context) {
    context->on_log = print_log_message;
    context->on_progress = print_progress;
    context->user_data = console;
}
