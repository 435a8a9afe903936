#include "core/base/memory.h"

#include <stdckdint.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "core/base/exception.h"

constexpr size_t HUGE_PAGE_BYTES = 2 << 20;

void memory_report_exhaustion(size_t requested_bytes) {
    Error error;
    error_set(&error, ERROR_OUT_OF_MEMORY,
              "out of memory, asking for %zu MB; try a smaller batch, pool or image size",
              requested_bytes >> 20);
    exception_throw(&error);
}

size_t memory_multiply_sizes(size_t count, size_t element_bytes) {
    size_t byte_count;
    if (ckd_mul(&byte_count, count, element_bytes)) {
        memory_report_exhaustion(SIZE_MAX);
    }
    return byte_count;
}

static void *check_allocation(void *block, size_t requested_bytes) {
    if (!block) {
        memory_report_exhaustion(requested_bytes);
    }
    return block;
}

// Here and below, an empty array gets one element, because a size of 0 may give nullptr.
void *memory_allocate_zeroed(size_t count, size_t element_bytes) {
    size_t byte_count = memory_multiply_sizes(MAX(count, 1), element_bytes);
    return check_allocation(calloc(1, byte_count), byte_count);
}

void *memory_resize(void *block, size_t count, size_t element_bytes) {
    size_t byte_count = memory_multiply_sizes(MAX(count, 1), element_bytes);
    return check_allocation(realloc(block, byte_count), byte_count);
}

void *memory_allocate_aligned(size_t byte_count) {
    bool uses_huge_pages = byte_count >= HUGE_PAGE_BYTES;
    size_t alignment = uses_huge_pages ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES;
    void *block = nullptr;
    if (posix_memalign(&block, alignment, MAX(byte_count, 1)) != 0) {
        memory_report_exhaustion(byte_count);
    }
    if (uses_huge_pages) {
        madvise(block, byte_count, MADV_HUGEPAGE);
    }
    return block;
}

void *memory_grow(void *block, size_t count, size_t element_bytes) {
    bool is_full = (count & (count - 1)) == 0; // the capacity doubles at each power of two
    if (!is_full) {
        return block;
    }
    return memory_resize(block, memory_multiply_sizes(count, 2), element_bytes);
}

size_t memory_get_peak_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * 1024;
}

void *allocation_list_add(AllocationList *allocations, void *block) {
    GROW_ARRAY(allocations->blocks, allocations->block_count);
    allocations->blocks[allocations->block_count] = block;
    allocations->block_count++;
    return block;
}

void allocation_list_deinit(AllocationList *allocations) {
    for (size_t i = 0; i < allocations->block_count; i++) {
        free(allocations->blocks[i]);
    }
    free(allocations->blocks);
    *allocations = (AllocationList){};
}
