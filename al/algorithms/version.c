#include "al/algorithms/version.h"

Hash hash_algorithm_version(Hash key, int version) {
    if (version == 0) {
        return key;
    }
    return hash_number(hash_string(key, "algorithm version"), version);
}
