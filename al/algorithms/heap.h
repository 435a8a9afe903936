// A binary max-heap for lazy greedy searches. Among equal values, the lowest item comes first.
#pragma once

typedef struct {
    double value;
    int item;
} HeapEntry;

typedef struct {
    HeapEntry *entries; // entries[0] is the maximum
    int entry_count;
} Heap;

// The heap does not grow beyond `capacity`.
Heap heap_init(int capacity);
void heap_deinit(Heap *heap);
void heap_push(Heap *heap, int item, double value);
HeapEntry heap_pop(Heap *heap);
