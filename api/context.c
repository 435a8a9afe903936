#include "api/context.h"

#include <locale.h>
#include <math.h>

#include "api/arguments.h"
#include "core/base/context.h"
#include "core/base/exception.h"
#include "core/base/progress.h"
#include "experiments/workflows/front_end.h"

// A binding's callback may have to wait for an interpreter lock.
constexpr double POLL_INTERVAL_SECONDS = 0.05;

struct AlbaContext {
    AlbaSettings settings; // owns its cache_directory
    // Numbers in files and in store keys need a decimal point, whatever the caller's locale.
    locale_t c_locale;
    RenderedMessage error_message;
    double polled_seconds;
    bool is_canceled; // stays true until the call returns
};

const char *alba_get_version(void) {
    return ALBA_VERSION;
}

// It allocates without throwing, as nothing catches here.
AlbaContext *alba_context_create(const AlbaSettings *settings) {
    AlbaContext *context = calloc(1, sizeof *context);
    if (!context) {
        return nullptr;
    }
    context->settings = settings ? *settings : (AlbaSettings){};
    const char *directory = context->settings.cache_directory;
    context->settings.cache_directory =
        strdup(directory && *directory ? directory : context_get_default().cache_directory);
    context->c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    if (!context->settings.cache_directory || !context->c_locale) {
        alba_context_destroy(context);
        return nullptr;
    }
    return context;
}

void alba_context_destroy(AlbaContext *context) {
    if (!context) {
        return;
    }
    if (context->c_locale) {
        freelocale(context->c_locale);
    }
    free((char *)context->settings.cache_directory);
    free(context);
}

const char *alba_context_get_error(const AlbaContext *context) {
    return context ? context->error_message.text : "the context is NULL";
}

static void forward_log(void *user_data, LogLevel level, const char *message) {
    const AlbaSettings *settings = &((const AlbaContext *)user_data)->settings;
    settings->on_log(settings->user_data, level == LOG_WARNING ? ALBA_LOG_WARNING : ALBA_LOG_INFO,
                     front_end_render_message(message, PARAMETERS_AS_NAMES).text);
}

static bool forward_progress(void *user_data, const ProgressEvent *event) {
    const AlbaSettings *settings = &((const AlbaContext *)user_data)->settings;
    if (event) {
        AlbaProgress progress = {
            .task = event->task,
            .unit = event->unit,
            .done_count = event->done_count,
            .total_count = event->total_count,
        };
        settings->on_progress(settings->user_data, &progress);
    }
    return true;
}

static bool poll_cancellation(void *user_data) {
    AlbaContext *context = user_data;
    double now = clock_get_seconds();
    if (!context->is_canceled && now - context->polled_seconds >= POLL_INTERVAL_SECONDS) {
        context->polled_seconds = now;
        context->is_canceled = context->settings.is_canceled(context->settings.user_data);
    }
    return context->is_canceled;
}

static Context create_core_context(AlbaContext *context, bool is_small) {
    const AlbaSettings *settings = &context->settings;
    Context core_context = context_get_default();
    core_context.thread_count = settings->threads == 0 && is_small ? 1 : settings->threads;
    core_context.cache_directory = settings->cache_directory;
    core_context.on_log = settings->on_log ? forward_log : nullptr;
    core_context.on_progress = settings->on_progress ? forward_progress : nullptr;
    core_context.is_canceled = settings->is_canceled ? poll_cancellation : nullptr;
    core_context.user_data = context;
    return core_context;
}

static void restore_locale(const locale_t *locale) {
    uselocale(*locale);
}

[[gnu::noinline]] static AlbaResult *execute_in_context(AlbaContext *context, ApiCall call,
                                                        Error *error) {
    if (!api_check_range("threads", context->settings.threads, CPU_MAX_THREAD_COUNT, error)) {
        return nullptr;
    }
    Context core_context = create_core_context(context, call.is_small);
    [[maybe_unused, gnu::cleanup(context_leave)]] ContextScope scope = context_enter(&core_context);
    [[maybe_unused, gnu::cleanup(restore_locale)]] locale_t caller_locale =
        uselocale(context->c_locale);
    context->is_canceled = false;
    context->polled_seconds = -INFINITY;
    OWNED(AlbaResult) *result = NEW(AlbaResult, 1);
    if (!context_check_not_canceled(error) || !call.operation(call.request, result, error)) {
        return nullptr;
    }
    return TAKE(result);
}

static AlbaStatus record_error(AlbaContext *context, const Error *error) {
    context->error_message = front_end_render_message(error->message, PARAMETERS_AS_NAMES);
    switch (error->code) {
    case ERROR_INVALID_INPUT:
        return ALBA_ERROR_INVALID_INPUT;
    case ERROR_NOT_FOUND:
        return ALBA_ERROR_NOT_FOUND;
    case ERROR_CANCELED:
        return ALBA_ERROR_CANCELED;
    case ERROR_OUT_OF_MEMORY:
        return ALBA_ERROR_OUT_OF_MEMORY;
    case ERROR_SYSTEM:
        break;
    }
    return ALBA_ERROR_SYSTEM;
}

AlbaStatus api_execute_call(AlbaContext *context, ApiCall call, AlbaResult **result) {
    if (result) {
        *result = nullptr;
    }
    if (!context) {
        return ALBA_ERROR_INVALID_INPUT;
    }
    Error error = {.code = ERROR_SYSTEM};
    if (!call.request || !result) {
        error_set(&error, ERROR_INVALID_INPUT, "%s is required",
                  result ? PARAMETER_NAME("request") : PARAMETER_NAME("result"));
        return record_error(context, &error);
    }
    Exception exception = {.is_final = true};
    CATCH_EXCEPTION(&exception, *result = execute_in_context(context, call, &error));
    if (!*result) {
        return record_error(context, exception.is_thrown ? &exception.error : &error);
    }
    context->error_message.text[0] = '\0';
    return ALBA_OK;
}
