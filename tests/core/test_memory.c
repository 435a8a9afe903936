#include "core/base/exception.h"
#include "tests/support/support.h"

// Counts its own destruction.
typedef struct {
    int *destroyed_count;
} Resource;

static Resource *resource_create(int *destroyed_count) {
    Resource *resource = NEW(Resource, 1);
    resource->destroyed_count = destroyed_count;
    return resource;
}

static void resource_destroy(Resource *resource) {
    if (resource) {
        *resource->destroyed_count += 1;
        free(resource);
    }
}
DEFINE_CLEANUP(Resource, resource_destroy)

static Resource *create_resource_or_fail(int *destroyed_count, bool should_fail) {
    OWNED(Resource) *resource = resource_create(destroyed_count);
    if (should_fail) {
        return nullptr;
    }
    return TAKE(resource);
}

TEST(owned_variable_on_early_return_is_destroyed) {
    int destroyed_count = 0;
    assert_null(create_resource_or_fail(&destroyed_count, true));
    assert_int_equal(destroyed_count, 1);
}

TEST(owned_variable_after_take_is_destroyed_only_by_the_receiver) {
    int destroyed_count = 0;
    {
        OWNED(Resource) *resource = create_resource_or_fail(&destroyed_count, false);
        assert_non_null(resource);
        assert_int_equal(destroyed_count, 0);
    }
    assert_int_equal(destroyed_count, 1);
}

// In the sanitizer build, a leak or a double free fails this case.
TEST(auto_free_variable_after_take_is_null) {
    AUTO_FREE char *source = string_copy("text");
    AUTO_FREE char *destination = TAKE(source);
    assert_null(source);
    assert_string_equal(destination, "text");
}

TEST(grow_array_keeps_earlier_elements) {
    constexpr int ELEMENT_COUNT = 1000;
    AUTO_FREE int *values = nullptr;
    for (int i = 0; i < ELEMENT_COUNT; i++) {
        GROW_ARRAY(values, i);
        values[i] = i;
    }
    for (int i = 0; i < ELEMENT_COUNT; i++) {
        assert_int_equal(values[i], i);
    }
}

TEST(allocation_with_overflowing_size_throws) {
    Exception exception = {};
    // The product wraps around to 4 bytes.
    CATCH_EXCEPTION(&exception, free(NEW_ALIGNED(int32_t, SIZE_MAX / 4 + 2)));
    assert_int_equal(exception.error.code, ERROR_OUT_OF_MEMORY);
}

[[gnu::noinline]] static void throw_while_owning_resource(int *destroyed_count) {
    [[maybe_unused]] OWNED(Resource) *resource = resource_create(destroyed_count);
    memory_report_exhaustion(0);
}

TEST(owned_variable_on_exception_is_destroyed) {
    int destroyed_count = 0;
    Exception exception = {};
    CATCH_EXCEPTION(&exception, throw_while_owning_resource(&destroyed_count));
    assert_int_equal(destroyed_count, 1);
}

static void throw_on_worker_thread(int *destroyed_count) {
    Exception exception = {};
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < 8; i++) {
        if (i % 2 == 1) {
            CATCH_EXCEPTION(&exception, throw_while_owning_resource(destroyed_count));
        }
    }
    exception_rethrow(&exception);
}

TEST(exception_on_worker_thread_skips_later_iterations_and_reaches_the_caller) {
    int destroyed_count = 0;
    Exception exception = {};
    CATCH_EXCEPTION(&exception, throw_on_worker_thread(&destroyed_count));
    assert_int_equal(exception.error.code, ERROR_OUT_OF_MEMORY);
    assert_int_equal(destroyed_count, 1);
}

RUN_CASES(CASE(owned_variable_on_early_return_is_destroyed),
          CASE(owned_variable_after_take_is_destroyed_only_by_the_receiver),
          CASE(auto_free_variable_after_take_is_null), CASE(grow_array_keeps_earlier_elements),
          CASE(allocation_with_overflowing_size_throws),
          CASE(owned_variable_on_exception_is_destroyed),
          CASE(exception_on_worker_thread_skips_later_iterations_and_reaches_the_caller))
