#include "core/base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static Hash compute_digest(const void *bytes, size_t byte_count) {
    XXH128_hash_t digest = XXH3_128bits(bytes, byte_count);
    return (Hash){.low = digest.low64, .high = digest.high64};
}

Hash hash_join(Hash hash, Hash other) {
    Hash pair[] = {hash, other};
    return compute_digest(pair, sizeof pair);
}

Hash hash_bytes(Hash hash, const void *bytes, size_t byte_count) {
    return hash_join(hash, compute_digest(bytes, byte_count));
}

Hash hash_string(Hash hash, const char *text) {
    return hash_bytes(hash, text, strlen(text));
}

Hash hash_number(Hash hash, int64_t number) {
    return hash_bytes(hash, &number, sizeof number);
}

bool hash_equals(Hash left, Hash right) {
    return left.low == right.low && left.high == right.high;
}

int hash_compare(const void *left, const void *right) {
    return memcmp(left, right, sizeof(Hash));
}

HashHex hash_to_hex(Hash hash) {
    HashHex hex;
    snprintf(hex.digits, sizeof hex.digits, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return hex;
}

Hash hash_from_hex(const char *digits) {
    constexpr int WORD_DIGIT_COUNT = HASH_HEX_LENGTH / 2;
    if (strlen(digits) != HASH_HEX_LENGTH) {
        return (Hash){};
    }
    char high_digits[WORD_DIGIT_COUNT + 1] = {};
    memcpy(high_digits, digits, WORD_DIGIT_COUNT);
    return (Hash){.low = strtoull(digits + WORD_DIGIT_COUNT, nullptr, 16),
                  .high = strtoull(high_digits, nullptr, 16)};
}
