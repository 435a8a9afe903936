#include "core/base/context.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#include "core/base/cpu_quota.h"
#include "core/base/exception.h"

static thread_local const Context *current_context;

// Written once, and constant from then on.
static once_flag defaults_flag = ONCE_FLAG_INIT;
static Context default_context;
static char default_cache_directory[PATH_MAX];

static const char *get_nonempty_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}

static void init_defaults(void) {
    const char *explicit_directory = get_nonempty_variable("ALBA_CACHE");
    const char *xdg_directory = get_nonempty_variable("XDG_CACHE_HOME");
    const char *home_directory = get_nonempty_variable("HOME");
    if (explicit_directory) {
        snprintf(default_cache_directory, PATH_MAX, "%s", explicit_directory);
    } else if (xdg_directory) {
        snprintf(default_cache_directory, PATH_MAX, "%s/alba", xdg_directory);
    } else {
        snprintf(default_cache_directory, PATH_MAX, "%s/.cache/alba",
                 home_directory ? home_directory : ".");
    }
    default_context =
        (Context){.isa = cpu_detect_isa(), .cache_directory = default_cache_directory};
}

Context context_get_default(void) {
    call_once(&defaults_flag, init_defaults);
    return default_context;
}

ContextScope context_enter(const Context *context) {
    int thread_count =
        context->thread_count > 0 ? context->thread_count : cpu_quota_get_thread_limit("");
    ContextScope scope = {
        .previous_context = current_context,
        .previous_cpu_state = cpu_configure_threads(thread_count),
    };
    current_context = context;
    return scope;
}

void context_leave(const ContextScope *scope) {
    current_context = scope->previous_context;
    cpu_restore_threads(scope->previous_cpu_state);
}

const Context *context_get_current(void) {
    if (current_context) {
        return current_context;
    }
    call_once(&defaults_flag, init_defaults);
    return &default_context;
}

bool context_check_not_canceled(Error *error) {
    const Context *context = context_get_current();
    if (context->is_canceled && context->is_canceled(context->user_data)) {
        error_set(error, ERROR_CANCELED, "the operation was canceled");
        return false;
    }
    return true;
}

void context_throw_if_canceled(void) {
    Error error;
    if (exception_is_recoverable() && !context_check_not_canceled(&error)) {
        exception_throw(&error);
    }
}
