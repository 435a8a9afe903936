#include "nn/ops/conv/bump_allocator.h"

#include "core/base/memory.h"

void *bump_allocate(BumpAllocator *allocator, size_t bytes) {
    void *buffer = allocator->base ? allocator->base + allocator->used_bytes : nullptr;
    allocator->used_bytes += ROUND_UP(bytes, CACHE_LINE_BYTES);
    return buffer;
}
