// What every test uses: cmocka, assertions, a private directory and allocations that need no free.
// It depends only on core.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/formats/json.h"
#include "core/os/file.h"

#define TEST(name) static void name(void **)
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up_test, tear_down_test)
#define RUN_CASES(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest cases[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(cases, nullptr, nullptr);                                    \
    }

// Each case runs offline in an empty working directory, which is also its data directory and holds
// its cache. $FULL_DATA is the caller's $ALBA_DATA.
int set_up_test(void **state);
int tear_down_test(void **state);

// Current during each case. It starts silent, with two threads.
extern Context test_context;
void set_thread_count(int thread_count);

// Released when the case ends, even by a failed assertion.
extern AllocationList scratch;
#define ALLOCATE(type, count) ALLOCATION_LIST_NEW(&scratch, type, count)
#define FORMAT(...) ((char *)allocation_list_add(&scratch, string_format(__VA_ARGS__)))
Json *track_json(Json *json);

extern Error error;
// Fails the case unless `call`, which takes `&error`, succeeds.
#define ASSERT_SUCCESS(call) ((call) ? (void)0 : fail_test(__FILE__, __LINE__, error.message))
#define EXPECT(condition, ...)                                                                     \
    ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, FORMAT(__VA_ARGS__)))
#define EXPECT_CONTAINS(text, substring)                                                           \
    EXPECT(strstr(text, substring), "\"%s\" is not in: %.2000s", substring, text)
#define EXPECT_NEAR(actual, expected, tolerance)                                                   \
    EXPECT(fabs((double)(actual) - (double)(expected)) <= (tolerance),                             \
           "%s is %.9g, and %s is %.9g", #actual, (double)(actual), #expected, (double)(expected))
[[noreturn]] void fail_test(const char *file, int line, const char *message);

// Standard normal values.
float *create_random_floats(Rng *rng, size_t count);
// max |actual - expected| / max |expected|; infinite if an actual value is not finite.
double compute_relative_error(const float *actual, const double *expected, size_t count);

// These create missing directories.
void write_bytes(const char *path, const void *bytes, size_t byte_count);
void write_text(const char *path, const char *text);
void copy_file(const char *source_path, const char *destination_path);

char *read_text(const char *path);
int count_occurrences(const char *text, const char *substring);
