#include "al/algorithms/heap.h"

#include <assert.h>

#include "core/base/memory.h"

static bool has_higher_priority(HeapEntry a, HeapEntry b) {
    return a.value > b.value || (a.value == b.value && a.item < b.item);
}

Heap heap_init(int capacity) {
    return (Heap){.entries = NEW(HeapEntry, capacity)};
}

void heap_deinit(Heap *heap) {
    free(heap->entries);
    *heap = (Heap){};
}

void heap_push(Heap *heap, int item, double value) {
    HeapEntry entry = {.value = value, .item = item};
    int index = heap->entry_count++;
    while (index > 0) {
        int parent = (index - 1) / 2;
        if (!has_higher_priority(entry, heap->entries[parent])) {
            break;
        }
        heap->entries[index] = heap->entries[parent];
        index = parent;
    }
    heap->entries[index] = entry;
}

HeapEntry heap_pop(Heap *heap) {
    assert(heap->entry_count > 0);
    HeapEntry *entries = heap->entries;
    HeapEntry top = entries[0];
    heap->entry_count--;
    HeapEntry last = entries[heap->entry_count];
    int index = 0;
    for (int child = 1; child < heap->entry_count; child = 2 * index + 1) {
        bool prefers_right_child = child + 1 < heap->entry_count &&
                                   has_higher_priority(entries[child + 1], entries[child]);
        child += prefers_right_child;
        if (!has_higher_priority(entries[child], last)) {
            break;
        }
        entries[index] = entries[child];
        index = child;
    }
    entries[index] = last;
    return top;
}
