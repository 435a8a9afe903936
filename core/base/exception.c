#include "core/base/exception.h"

#include <omp.h>
#include <stdlib.h>

static thread_local CatchFrame *innermost_frame;
static void (*uncaught_handler)(const Error *error);

void exception_set_uncaught_handler(void (*handler)(const Error *error)) {
    uncaught_handler = handler;
}

void catch_frame_init(CatchFrame *frame, Exception *exception, const void *frame_address) {
    CatchFrame *previous = innermost_frame;
    frame->exception = exception;
    frame->previous = previous;
    frame->frame_address = frame_address;
    frame->openmp_level = omp_get_level();
    // A rethrow leaves one region, so each region between two frames needs a frame of its own.
    bool can_rethrow =
        previous && previous->is_recoverable && frame->openmp_level <= previous->openmp_level + 1;
    frame->is_recoverable = exception->is_final || can_rethrow;
    innermost_frame = frame;
}

void catch_frame_deinit(const CatchFrame *frame) {
    innermost_frame = frame->previous;
}

static CatchFrame *find_catching_frame(void) {
    CatchFrame *frame = innermost_frame;
    return frame && frame->openmp_level == omp_get_level() ? frame : nullptr;
}

bool exception_is_recoverable(void) {
    const CatchFrame *frame = find_catching_frame();
    return frame && frame->is_recoverable;
}

// _Unwind_GetCFA gives the stack pointer of a function. The last one below `frame_address` is that
// of the catching function.
static _Unwind_Reason_Code find_catching_function(struct _Unwind_Context *context,
                                                  void *catch_frame) {
    CatchFrame *frame = catch_frame;
    if (_Unwind_GetCFA(context) >= (uintptr_t)frame->frame_address) {
        return _URC_END_OF_STACK;
    }
    frame->stack_pointer = _Unwind_GetCFA(context);
    return _URC_NO_REASON;
}

// It stops before that function's landing pad, which in the body of an OpenMP region is a trap.
static _Unwind_Reason_Code stop_at_catching_function(int, _Unwind_Action, _Unwind_Exception_Class,
                                                     struct _Unwind_Exception *,
                                                     struct _Unwind_Context *context,
                                                     void *catch_frame) {
    CatchFrame *frame = catch_frame;
    if (_Unwind_GetCFA(context) >= frame->stack_pointer) {
        longjmp(frame->jump_buffer, 1);
    }
    return _URC_NO_REASON;
}

void exception_throw(const Error *error) {
    CatchFrame *frame = find_catching_frame();
    if (!frame) {
        if (uncaught_handler) {
            uncaught_handler(error);
        }
        abort();
    }
    if (!atomic_exchange(&frame->exception->is_thrown, true)) {
        frame->exception->error = *error;
    }
    _Unwind_Backtrace(find_catching_function, frame);
    frame->unwind_state = (struct _Unwind_Exception){};
    _Unwind_ForcedUnwind(&frame->unwind_state, stop_at_catching_function, frame);
    abort(); // a caller has no unwind table
}

void exception_rethrow(const Exception *exception) {
    if (exception->is_thrown) {
        exception_throw(&exception->error);
    }
}
