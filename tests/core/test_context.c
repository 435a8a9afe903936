#include <float.h>
#include <omp.h>
#include <stdio.h>

#include "core/base/progress.h"
#include "tests/support/support.h"

#ifdef __x86_64__
constexpr bool CAN_FLUSH_DENORMALS = true;
#else
constexpr bool CAN_FLUSH_DENORMALS = false;
#endif

static bool flushes_denormals(void) {
    volatile float min_normal = FLT_MIN;
    volatile float half = min_normal / 2;
    return half == 0;
}

static int count_flushing_threads(void) {
    int flushing_count = 0;
#pragma omp parallel reduction(+ : flushing_count)
    flushing_count += flushes_denormals();
    return flushing_count;
}

static Context create_context(int thread_count) {
    Context context = context_get_default();
    context.thread_count = thread_count;
    return context;
}

TEST(leave_restores_openmp_settings_and_floating_point_mode) {
    omp_set_num_threads(2);
    omp_set_max_active_levels(3);
    assert_int_equal(count_flushing_threads(), 0);

    Context context = create_context(3);
    ContextScope scope = context_enter(&context);
    assert_int_equal(cpu_get_thread_count(), 3);
    assert_int_equal(omp_get_max_active_levels(), 1);
    assert_int_equal(count_flushing_threads(), CAN_FLUSH_DENORMALS ? 3 : 0);
    context_leave(&scope);

    assert_int_equal(omp_get_max_threads(), 2);
    assert_int_equal(omp_get_max_active_levels(), 3);
    assert_int_equal(count_flushing_threads(), 0);
}

TEST(enter_with_zero_threads_keeps_the_thread_count) {
    omp_set_num_threads(3);
    Context context = create_context(0);
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&context);
    assert_int_equal(cpu_get_thread_count(), 3);
}

TEST(leave_of_nested_scope_restores_the_outer_context) {
    const Context *initial_context = context_get_current();
    Context outer = create_context(3);
    Context inner = create_context(1);
    inner.isa = ISA_PORTABLE;

    ContextScope outer_scope = context_enter(&outer);
    ContextScope inner_scope = context_enter(&inner);
    assert_ptr_equal(context_get_current(), &inner);
    assert_int_equal(cpu_get_isa(), ISA_PORTABLE);
    assert_int_equal(cpu_get_thread_count(), 1);

    context_leave(&inner_scope);
    assert_ptr_equal(context_get_current(), &outer);
    assert_int_equal(cpu_get_isa(), outer.isa);
    assert_int_equal(cpu_get_thread_count(), 3);
    assert_int_equal(count_flushing_threads(), CAN_FLUSH_DENORMALS ? 3 : 0);

    context_leave(&outer_scope);
    assert_ptr_equal(context_get_current(), initial_context);
    assert_false(flushes_denormals());
}

typedef struct {
    char log[64];
    ProgressEvent last_event;
    int event_count;
    int finish_count;
    bool is_canceled;
} Recorder;

static void record_log(void *user_data, LogLevel level, const char *message) {
    Recorder *recorder = user_data;
    size_t length = strlen(recorder->log);
    snprintf(recorder->log + length, sizeof recorder->log - length, "%s: %s\n",
             level == LOG_WARNING ? "warning" : "info", message);
}

static bool record_progress(void *user_data, const ProgressEvent *event) {
    Recorder *recorder = user_data;
    if (event) {
        recorder->last_event = *event;
        recorder->event_count++;
    } else {
        recorder->finish_count++;
    }
    return true;
}

static bool get_cancellation(void *user_data) {
    const Recorder *recorder = user_data;
    return recorder->is_canceled;
}

static Context create_recording_context(Recorder *recorder) {
    Context context = create_context(2);
    context.on_log = record_log;
    context.on_progress = record_progress;
    context.is_canceled = get_cancellation;
    context.user_data = recorder;
    return context;
}

TEST(log_reaches_the_callback_only_inside_the_scope) {
    Recorder recorder = {};
    Context context = create_recording_context(&recorder);
    ContextScope scope = context_enter(&context);
    log_info("round %d", 1);
    log_warning("disk %s", "full");
    context_leave(&scope);
    log_info("outside");
    assert_string_equal(recorder.log, "info: round 1\nwarning: disk full\n");
}

TEST(log_on_worker_thread_does_not_reach_the_callback) {
    Recorder recorder = {};
    Context context = create_recording_context(&recorder);
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&context);
#pragma omp parallel
    log_info("thread %d", omp_get_thread_num());
    assert_string_equal(recorder.log, "info: thread 0\n");
}

TEST(progress_reports_the_rate_of_new_work_at_limited_frequency) {
    Recorder recorder = {};
    Context context = create_recording_context(&recorder);
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&context);
    Progress progress = progress_start("training", "steps", 400, 2000);
    // Shifting the timestamps replaces waiting.
    progress.start_seconds -= 1000;
    progress.reported_seconds -= 1000;
    progress_update(&progress, 1400);
    assert_int_equal(recorder.event_count, 1);
    assert_string_equal(recorder.last_event.task, "training");
    assert_int_equal(recorder.last_event.done_count, 1400);
    assert_int_equal(recorder.last_event.total_count, 2000);
    EXPECT_NEAR(recorder.last_event.rate, 1, 0.05);

    progress.reported_seconds += 100;
    progress_update(&progress, 1401);
    assert_int_equal(recorder.event_count, 1);
    progress_finish();
    assert_int_equal(recorder.finish_count, 1);
}

TEST(check_not_canceled_fails_when_the_callback_returns_true) {
    ASSERT_SUCCESS(context_check_not_canceled(&error));
    Recorder recorder = {};
    Context context = create_recording_context(&recorder);
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&context);
    ASSERT_SUCCESS(context_check_not_canceled(&error));
    recorder.is_canceled = true;
    assert_false(context_check_not_canceled(&error));
    assert_int_equal(error.code, ERROR_CANCELED);
}

// Without CASE, whose setup would enter a context.
RUN_CASES(cmocka_unit_test(leave_restores_openmp_settings_and_floating_point_mode),
          cmocka_unit_test(enter_with_zero_threads_keeps_the_thread_count),
          cmocka_unit_test(leave_of_nested_scope_restores_the_outer_context),
          cmocka_unit_test(log_reaches_the_callback_only_inside_the_scope),
          cmocka_unit_test(log_on_worker_thread_does_not_reach_the_callback),
          cmocka_unit_test(progress_reports_the_rate_of_new_work_at_limited_frequency),
          cmocka_unit_test(check_not_canceled_fails_when_the_callback_returns_true))
