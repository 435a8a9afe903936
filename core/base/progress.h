// Log messages and progress, which go to the current context's callbacks.
#pragma once

#include <stdint.h>

#include "core/base/error.h"

// Seconds on a monotonic clock.
double clock_get_seconds(void);

typedef struct {
    char text[24];
} DurationString;

// "45s", "3m05s" or "2h10m".
DurationString duration_format(double seconds);

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);

typedef struct {
    const char *task;
    const char *unit;
    int64_t total_count;
    int64_t initial_count;
    double start_seconds;
    double reported_seconds; // when the callback last reported an event
} Progress;

// `initial_count` units were finished by an earlier run, and do not count towards the rate.
Progress progress_start(const char *task, const char *unit, int64_t initial_count,
                        int64_t total_count);
// Sends an event, unless the callback has reported one in the last 0.2 seconds.
void progress_update(Progress *progress, int64_t done_count);
void progress_finish(void);
