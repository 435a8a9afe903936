// Multi-head self-attention over one image's tokens, on the calling thread.
#pragma once

#include <stddef.h>

constexpr int ATTENTION_HEAD_DIMENSION = 64;

size_t attention_get_scratch_float_count(int token_count);

// Each row of `qkv` holds one token's query, key and value, each of `dimension` values. The queries
// must already be divided by sqrt(ATTENTION_HEAD_DIMENSION). `output` receives the rows of the
// first `query_count` tokens.
void attention_forward(const float *qkv, int token_count, int dimension, int query_count,
                       float *output, float *scratch);
