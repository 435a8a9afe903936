#include "core/base/hash_map.h"

HashMap hash_map_create(int capacity, AllocationList *allocations) {
    // At least half of the slots stay free, which keeps linear probing short.
    size_t slot_count = 1;
    while (slot_count <= 2 * (size_t)capacity) {
        slot_count *= 2;
    }
    return (HashMap){.slots = ALLOCATION_LIST_NEW(allocations, HashMapSlot, slot_count),
                     .slot_count = slot_count};
}

static HashMapSlot *find_slot(const HashMap *map, Hash key) {
    size_t index = key.low & (map->slot_count - 1);
    while (map->slots[index].is_used && !hash_equals(map->slots[index].key, key)) {
        index = (index + 1) & (map->slot_count - 1);
    }
    return &map->slots[index];
}

int hash_map_find(const HashMap *map, Hash key) {
    const HashMapSlot *slot = find_slot(map, key);
    return slot->is_used ? slot->value : -1;
}

int *hash_map_add(HashMap *map, Hash key, int value) {
    HashMapSlot *slot = find_slot(map, key);
    if (!slot->is_used) {
        *slot = (HashMapSlot){.key = key, .value = value, .is_used = true};
    }
    return &slot->value;
}
