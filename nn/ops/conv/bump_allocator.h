// Divides a scratch area into consecutive buffers, each aligned to a cache line.
#pragma once

#include <stddef.h>

// With a nullptr `base` it returns nullptr buffers, and only measures the size of the area.
typedef struct {
    char *base;
    size_t used_bytes;
} BumpAllocator;

void *bump_allocate(BumpAllocator *allocator, size_t bytes);
