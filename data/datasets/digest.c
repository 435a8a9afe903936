#include "data/datasets/digest.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "core/base/memory.h"

DEFINE_CLEANUP(EVP_MD_CTX, EVP_MD_CTX_free)

static const EVP_MD *get_algorithm(DigestKind kind) {
    switch (kind) {
    case DIGEST_MD5:
        return EVP_md5();
    case DIGEST_SHA256:
        return EVP_sha256();
    case DIGEST_SHA1:
    case DIGEST_GIT_BLOB:
        return EVP_sha1();
    }
    unreachable();
}

Digest digest_compute(DigestKind kind, ByteView content) {
    Digest digest = {};
    OWNED(EVP_MD_CTX) *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit(context, get_algorithm(kind))) {
        return digest;
    }
    if (kind == DIGEST_GIT_BLOB) {
        AUTO_FREE char *header = string_format("blob %zu", content.size);
        if (!EVP_DigestUpdate(context, header, strlen(header) + 1)) {
            return digest;
        }
    }
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned byte_count = 0;
    if (!EVP_DigestUpdate(context, content.data, content.size) ||
        !EVP_DigestFinal(context, bytes, &byte_count)) {
        return digest;
    }
    for (size_t i = 0; i < byte_count; i++) {
        snprintf(digest.digits + 2 * i, 3, "%02x", bytes[i]);
    }
    return digest;
}

constexpr size_t SHA1_DIGIT_COUNT = 40;
constexpr size_t SHA256_DIGIT_COUNT = 64;

Digest digest_parse_hub_hash(const char *text) {
    Digest hash = {};
    size_t digit_count = strspn(text, "0123456789abcdef");
    if (!text[digit_count] &&
        (digit_count == SHA1_DIGIT_COUNT || digit_count == SHA256_DIGIT_COUNT)) {
        memcpy(hash.digits, text, digit_count);
    }
    return hash;
}

bool digest_matches_hub_hash(const Digest *hash, ByteView content) {
    DigestKind kind = strlen(hash->digits) == SHA256_DIGIT_COUNT ? DIGEST_SHA256 : DIGEST_GIT_BLOB;
    return !*hash->digits || string_equals(digest_compute(kind, content).digits, hash->digits);
}
