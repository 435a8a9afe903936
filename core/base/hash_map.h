// A map of fixed capacity from hashes to non-negative integers, with constant-time operations.
#pragma once

#include "core/base/hash.h"
#include "core/base/memory.h"

typedef struct {
    Hash key;
    int value;
    bool is_used;
} HashMapSlot;

typedef struct {
    HashMapSlot *slots;
    size_t slot_count;
} HashMap;

// The map holds at most `capacity` keys, and is allocated in `allocations`.
HashMap hash_map_create(int capacity, AllocationList *allocations);
// Returns -1 if `key` is absent.
int hash_map_find(const HashMap *map, Hash key);
// Adds `key` unless it is present, and returns a pointer to its value.
int *hash_map_add(HashMap *map, Hash key, int value);
