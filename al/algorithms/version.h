// Algorithm versions in store keys.
#pragma once

#include "core/base/hash.h"

// Version 0 leaves `key` unchanged, so stored work stays valid until its own algorithm changes.
Hash hash_algorithm_version(Hash key, int version);
