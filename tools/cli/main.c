#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/exception.h"
#include "core/base/progress.h"
#include "core/os/process.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/parser.h"

static const Command *const COMMANDS[] = {
    &RUN_COMMAND,      &REPORT_COMMAND, &TRAIN_COMMAND,  &PREDICT_COMMAND, &EVALUATE_COMMAND,
    &PRETRAIN_COMMAND, &EMBED_COMMAND,  &SELECT_COMMAND, &QUERY_COMMAND,   &AUDIT_COMMAND,
    &FETCH_COMMAND,    &THEORY_COMMAND, &BENCH_COMMAND,  &LIST_COMMAND,
};

// tools/package/manual.sh and completion.bash parse this output.
static void print_usage(FILE *stream) {
    fputs("alba: active-learning experiments and image labelling on CPUs\n\n"
          "Usage: alba COMMAND [flags]\n\n",
          stream);
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        fprintf(stream, "  %-9s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    }
    fputs("\n`alba COMMAND --help` shows a command's flags.\n\n"
          "Example:\n  alba run demo --out runs/demo\n",
          stream);
}

static void print_version(void) {
    puts("alba " ALBA_VERSION);
}

[[noreturn]] static void exit_on_exception(const Error *error) {
    fprintf(stderr, "alba: %s\n", error->message);
    _exit(EXIT_FAILURE);
}

static const Command *find_command(const char *name, Error *error) {
    Suggestion suggestion = {.input = name};
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (string_equals(COMMANDS[i]->name, name)) {
            return COMMANDS[i];
        }
        suggestion_add_candidate(&suggestion, COMMANDS[i]->name);
    }
    error_set(error, ERROR_INVALID_INPUT,
              "there is no command \"%s\"; the nearest is \"%s\" (see `alba --help`)", name,
              suggestion.nearest_name);
    return nullptr;
}

static bool execute_in_context(const Command *command, const ParsedArguments *arguments,
                               Error *error) {
    Console console = {.is_quiet = arguments->options.is_quiet};
    Context context = context_get_default();
    context.thread_count = arguments->options.thread_count;
    console_attach(&console, &context);
    ContextScope scope = context_enter(&context);
    bool has_succeeded = command->execute(arguments->request, &arguments->options, error);
    progress_finish();
    context_leave(&scope);
    return has_succeeded;
}

// `argv` starts with the command's name.
static bool dispatch_command(int argc, char **argv, Error *error) {
    const char *name = argv[0];
    if (string_equals(name, "--version")) {
        print_version();
        return true;
    }
    if (string_equals(name, "--help") || string_equals(name, "-h") || string_equals(name, "help")) {
        print_usage(stdout);
        return true;
    }
    const Command *command = find_command(name, error);
    if (!command) {
        return false;
    }
    [[gnu::cleanup(parsed_arguments_deinit)]] ParsedArguments arguments = {};
    if (!parsed_arguments_init(&arguments, command, argc - 1, argv + 1, error)) {
        return false;
    }
    if (arguments.options.shows_help) {
        command_print_help(command);
        return true;
    }
    if (arguments.options.shows_version) {
        print_version();
        return true;
    }
    return execute_in_context(command, &arguments, error);
}

// The stream's error indicator is sticky, so this one check covers every earlier write.
static bool flush_standard_output(Error *error) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return error_set_system(error, "cannot write to standard output: %s", strerror(errno));
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_INVALID_INPUT;
    }
    exception_set_uncaught_handler(exit_on_exception);
    Error error = {.code = ERROR_SYSTEM};
    if (dispatch_command(argc - 1, argv + 1, &error) && flush_standard_output(&error)) {
        return EXIT_SUCCESS;
    }
    error_prepend(&error, "alba");
    console_print_line(&(Console){}, error.message);
    bool is_input_error = error.code == ERROR_INVALID_INPUT || error.code == ERROR_NOT_FOUND;
    return is_input_error ? EXIT_INVALID_INPUT : EXIT_FAILURE;
}
