// Everything that the library takes from its caller's process. No other module keeps such state,
// except for exception_set_uncaught_handler.
//
// A context is current on one thread between context_enter and context_leave, because that is also
// the scope of OpenMP's thread count and of the floating-point mode.
#pragma once

#include <stdint.h>

#include "core/base/cpu.h"

typedef enum {
    LOG_INFO,
    LOG_WARNING
} LogLevel;

typedef struct {
    const char *task;
    const char *unit;
    int64_t done_count;
    int64_t total_count;
    double rate;                   // units per second
    double seconds_since_reported; // since the callback last returned true, or the task began
} ProgressEvent;

typedef struct [[gnu::designated_init]] {
    int thread_count;            // 0 keeps OpenMP's, whose default the CPU quota limits
    Isa isa;                     // selects the kernels; at most that of the CPU
    const char *cache_directory; // borrowed

    // All optional, and called only on the thread that entered the context.
    void (*on_log)(void *user_data, LogLevel level, const char *message);
    // Returns whether it reported the event. `event` is nullptr when the task has ended.
    bool (*on_progress)(void *user_data, const ProgressEvent *event);
    bool (*is_canceled)(void *user_data);
    void *user_data;
} Context;

// Silent, with the instruction set and the cache directory that the environment gives.
Context context_get_default(void);

typedef struct {
    const Context *previous_context;
    CpuState previous_cpu_state;
} ContextScope;

// Borrows `context` until context_leave, which restores the thread's previous state.
[[nodiscard]] ContextScope context_enter(const Context *context);
void context_leave(const ContextScope *scope);
// Outside any scope, as on a worker thread, this is the process's initial default context.
const Context *context_get_current(void);

// Fails with ERROR_CANCELED if the caller has asked to stop. Call it between units of long work.
[[nodiscard]] bool context_check_not_canceled(Error *error);
// The same for code without an Error. It does nothing unless the exception would be recovered from.
void context_throw_if_canceled(void);
