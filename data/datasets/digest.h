// The cryptographic checksums that others publish for their files.
#pragma once

#include "core/os/file.h"

typedef enum {
    DIGEST_MD5,     // of a data set's archives
    DIGEST_SHA1,    // of the files inside them
    DIGEST_SHA256,  // of a hub's large files
    DIGEST_GIT_BLOB // of a hub's small files: the SHA-1 of a Git object
} DigestKind;

typedef struct {
    char digits[65]; // lowercase hexadecimal
} Digest;

// The digits are empty, and so match no checksum, if libcrypto does not provide the algorithm.
Digest digest_compute(DigestKind kind, ByteView content);

// A hub names a file or a commit by a SHA-256 or a Git hash. Other text gives empty digits.
Digest digest_parse_hub_hash(const char *text);
// True if `hash` is empty.
bool digest_matches_hub_hash(const Digest *hash, ByteView content);
