// Allocation that never returns nullptr, scope-based cleanup, and lists of blocks freed together.
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
// MIN and MAX evaluate an argument twice, so pass nothing that has a side effect. A version that
// evaluates each once needs a statement expression, which constant expressions may not contain.
#include <sys/param.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define CEIL_DIV(dividend, divisor) (((dividend) + (divisor) - 1) / (divisor))
#define ROUND_UP(value, multiple) (CEIL_DIV(value, multiple) * (multiple))

constexpr int CACHE_LINE_BYTES = 64;

// Throws ERROR_OUT_OF_MEMORY. `requested_bytes` is 0 if it is unknown, and SIZE_MAX if it
// overflowed.
[[noreturn]] void memory_report_exhaustion(size_t requested_bytes);

// `count` * `element_bytes`. An overflow counts as exhaustion.
size_t memory_multiply_sizes(size_t count, size_t element_bytes);

// Release these blocks with free().
[[gnu::returns_nonnull]] void *memory_allocate_zeroed(size_t count, size_t element_bytes);
[[gnu::returns_nonnull]] void *memory_resize(void *block, size_t count, size_t element_bytes);
// Not zeroed; aligned to a cache line, and on huge pages when large.
[[gnu::returns_nonnull]] void *memory_allocate_aligned(size_t byte_count);
// The peak resident set size of this process.
size_t memory_get_peak_bytes(void);

#define NEW(type, count) ((type *)memory_allocate_zeroed((size_t)(count), sizeof(type)))
#define NEW_ALIGNED(type, count)                                                                   \
    ((type *)memory_allocate_aligned(memory_multiply_sizes((size_t)(count), sizeof(type))))

// Frees the block when the variable leaves its scope: `AUTO_FREE char *path = ...;`.
#define AUTO_FREE [[gnu::cleanup(memory_free_variable)]]
static inline void memory_free_variable(void *variable) {
    free(*(void **)variable);
}

// The same for a type with a destructor that accepts nullptr: `OWNED(Json) *json = ...;`.
#define OWNED(Type) [[gnu::cleanup(clean_up_##Type)]] Type
#define DEFINE_CLEANUP(Type, destroy)                                                              \
    [[maybe_unused]] static inline void clean_up_##Type(Type **variable) {                         \
        destroy(*variable);                                                                        \
    }

// Moves ownership out of such a variable, and leaves it nullptr: `return TAKE(json);`.
#define TAKE(variable) ((typeof(variable))memory_take_pointer(&(variable)))
static inline void *memory_take_pointer(void *variable) {
    void *pointer;
    memcpy(&pointer, variable, sizeof pointer);
    memset(variable, 0, sizeof pointer);
    return pointer;
}

// Makes room for the element at index `count` in an array that starts as nullptr and only grows
// this way.
#define GROW_ARRAY(array, count) ((array) = memory_grow(array, count, sizeof *(array)))
[[gnu::returns_nonnull]] void *memory_grow(void *block, size_t count, size_t element_bytes);

// Starts as {}.
typedef struct {
    void **blocks;
    size_t block_count;
} AllocationList;

// Adopts a block from malloc, and returns it.
void *allocation_list_add(AllocationList *allocations, void *block);
// Frees every block, and leaves the list empty.
void allocation_list_deinit(AllocationList *allocations);

#define ALLOCATION_LIST_NEW(allocations, type, count)                                              \
    ((type *)allocation_list_add(allocations, NEW(type, count)))
#define ALLOCATION_LIST_NEW_ALIGNED(allocations, type, count)                                      \
    ((type *)allocation_list_add(allocations, NEW_ALIGNED(type, count)))
