// 128-bit hashes. They name stored work and detect corruption; they are not cryptographic.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Starts as {}.
typedef struct {
    uint64_t low;
    uint64_t high;
} Hash;

constexpr int HASH_HEX_LENGTH = 32;

typedef struct {
    char digits[HASH_HEX_LENGTH + 1];
} HashHex;

// Each returns the hash of `hash` followed by one more field.
Hash hash_bytes(Hash hash, const void *bytes, size_t byte_count);
Hash hash_string(Hash hash, const char *text);
Hash hash_number(Hash hash, int64_t number);
Hash hash_join(Hash hash, Hash other);

bool hash_equals(Hash left, Hash right);
// For qsort and bsearch on hashes, or on structs that start with one.
int hash_compare(const void *left, const void *right);
HashHex hash_to_hex(Hash hash);
// The inverse of hash_to_hex. A string of another length gives {}.
Hash hash_from_hex(const char *digits);
