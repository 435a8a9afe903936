// Failures that a user can act on. A function that can fail takes an Error last, and returns false
// or nullptr after filling it.
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum {
    ERROR_SYSTEM = 1,    // the machine, the network or another program failed
    ERROR_INVALID_INPUT, // the caller must change an argument or a file
    ERROR_NOT_FOUND,     // a file that the caller named does not exist
    ERROR_CANCELED,      // the context's is_canceled returned true
    ERROR_OUT_OF_MEMORY, // only in an exception
} ErrorCode;

typedef struct {
    ErrorCode code;
    char message[1024];
} Error;

// A message or a log line refers to a request's parameter, or to an operation, between these marks.
// The front end spells it: the command line as "--classes" or as "`alba fetch cifar10`".
#define PARAMETER_NAME(name) "\x01" name "\x03"
#define OPERATION_NAME(name) "\x02" name "\x03"
constexpr char PARAMETER_MARK = '\x01';
constexpr char OPERATION_MARK = '\x02';
constexpr char END_MARK = '\x03';

void error_set(Error *error, ErrorCode code, const char *format, ...) PRINTF_LIKE(3);
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2);

// Macros, so that static analysis sees that they yield false.
#define error_set_invalid_input(error, ...)                                                        \
    (error_set(error, ERROR_INVALID_INPUT, __VA_ARGS__), false)
#define error_set_system(error, ...) (error_set(error, ERROR_SYSTEM, __VA_ARGS__), false)
// Prefixes the message of an error that a callee has set.
#define error_add_context(error, ...) (error_prepend(error, __VA_ARGS__), false)
