// Failures that no Error parameter can carry: a failed allocation, a failure of oneDNN, and
// cancellation deep inside an algorithm. Throwing unwinds the stack, and runs its cleanup
// attributes; a block that has none is leaked.
//
// An exception cannot leave an OpenMP region. A region that may throw catches in each iteration,
// and rethrows after its end:
//
//     Exception exception = {};
//     #pragma omp parallel for
//     for (int i = 0; i < count; i++) {
//         CATCH_EXCEPTION(&exception, process_item(i));
//     }
//     exception_rethrow(&exception);
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unwind.h>

#include "core/base/error.h"

// Starts as {}, and may be shared by threads. It keeps the first exception.
typedef struct {
    atomic_bool is_thrown;
    Error error;
    bool is_final; // the caller handles it, and will not rethrow it
} Exception;

// Private to CATCH_EXCEPTION.
typedef struct CatchFrame {
    Exception *exception;
    struct CatchFrame *previous;
    int openmp_level;
    bool is_recoverable;
    uintptr_t stack_pointer;   // of the catching function, while unwinding
    const void *frame_address; // the canonical frame address of the catching function
    jmp_buf jump_buffer;
    struct _Unwind_Exception unwind_state;
} CatchFrame;

void catch_frame_init(CatchFrame *frame, Exception *exception, const void *frame_address);
void catch_frame_deinit(const CatchFrame *frame);

// GCC warns of every loop variable around a setjmp, although the statement modifies none.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

// Runs the statement, unless `exception` already holds one. If it throws, the local variables that
// it has assigned are indeterminate, and the catching function's own cleanups do not run. So a
// function that the statement calls needs [[gnu::noinline]] if its cleanups matter.
#define CATCH_EXCEPTION(exception, ...)                                                            \
    do {                                                                                           \
        if (!(exception)->is_thrown) {                                                             \
            CatchFrame catch_frame;                                                                \
            catch_frame_init(&catch_frame, exception, __builtin_dwarf_cfa());                      \
            if (setjmp(catch_frame.jump_buffer) == 0) {                                            \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            catch_frame_deinit(&catch_frame);                                                      \
        }                                                                                          \
    } while (0)

[[noreturn]] void exception_throw(const Error *error);
// Does nothing if no exception was caught.
void exception_rethrow(const Exception *exception);
// Whether an exception of this thread would reach a final Exception.
bool exception_is_recoverable(void);

// The library's only process-wide setting. `handler` must not return; the default aborts.
void exception_set_uncaught_handler(void (*handler)(const Error *error));
