#include "core/base/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "core/base/context.h"

constexpr double MIN_EVENT_INTERVAL_SECONDS = 0.2;
constexpr int MAX_DURATION_SECONDS = 1'000'000'000;

double clock_get_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

DurationString duration_format(double seconds) {
    int rounded = seconds < MAX_DURATION_SECONDS ? (int)(seconds + 0.5) : MAX_DURATION_SECONDS;
    DurationString duration;
    if (rounded < 60) {
        snprintf(duration.text, sizeof duration.text, "%ds", rounded);
    } else if (rounded < 3600) {
        snprintf(duration.text, sizeof duration.text, "%dm%02ds", rounded / 60, rounded % 60);
    } else {
        snprintf(duration.text, sizeof duration.text, "%dh%02dm", rounded / 3600,
                 rounded / 60 % 60);
    }
    return duration;
}

[[gnu::format(printf, 2, 0)]] static void log_message(LogLevel level, const char *format,
                                                      va_list arguments) {
    const Context *context = context_get_current();
    if (context->on_log) {
        char message[2048];
        vsnprintf(message, sizeof message, format, arguments);
        context->on_log(context->user_data, level, message);
    }
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_message(LOG_INFO, format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_message(LOG_WARNING, format, arguments);
    va_end(arguments);
}

Progress progress_start(const char *task, const char *unit, int64_t initial_count,
                        int64_t total_count) {
    double now = clock_get_seconds();
    return (Progress){
        .task = task,
        .unit = unit,
        .total_count = total_count,
        .initial_count = initial_count,
        .start_seconds = now,
        .reported_seconds = now,
    };
}

void progress_update(Progress *progress, int64_t done_count) {
    const Context *context = context_get_current();
    double now = clock_get_seconds();
    double seconds_since_reported = now - progress->reported_seconds;
    if (!context->on_progress || seconds_since_reported < MIN_EVENT_INTERVAL_SECONDS ||
        done_count <= progress->initial_count) {
        return;
    }
    ProgressEvent event = {
        .task = progress->task,
        .unit = progress->unit,
        .done_count = done_count,
        .total_count = progress->total_count,
        .rate = (double)(done_count - progress->initial_count) / (now - progress->start_seconds),
        .seconds_since_reported = seconds_since_reported,
    };
    if (context->on_progress(context->user_data, &event)) {
        progress->reported_seconds = now;
    }
}

void progress_finish(void) {
    const Context *context = context_get_current();
    if (context->on_progress) {
        context->on_progress(context->user_data, nullptr);
    }
}
