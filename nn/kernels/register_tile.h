// The register tile of a GEMM microkernel: TILE_ROW_COUNT x TILE_VECTOR_COUNT accumulators, as many
// as leave registers for the operands. BLIS calls its sides MR and NR.
#pragma once

#include "nn/kernels/kernels.h"
#include "nn/kernels/vector.h"

#if LANES == 16 || defined(__aarch64__)
constexpr int TILE_ROW_COUNT = 6;
constexpr int TILE_VECTOR_COUNT = 4;
#elif LANES == 8
constexpr int TILE_ROW_COUNT = 6;
constexpr int TILE_VECTOR_COUNT = 2;
#else
constexpr int TILE_ROW_COUNT = 2;
constexpr int TILE_VECTOR_COUNT = 4;
#endif

// AVX2 has no int16 multiply-add, so the products need registers too.
constexpr int INT16_TILE_ROW_COUNT = LANES == 8 ? TILE_ROW_COUNT - 1 : TILE_ROW_COUNT;

constexpr int PANEL_WIDTH = TILE_VECTOR_COUNT * LANES;
static_assert(MAX_PANEL_WIDTH % PANEL_WIDTH == 0, "buffers are padded to MAX_PANEL_WIDTH");

// The last two tiles split their rows evenly, because a tile with few rows cannot hide FMA latency.
ALWAYS_INLINE int get_next_tile_row_count(int remaining_row_count, int max_row_count) {
    if (remaining_row_count <= max_row_count) {
        return remaining_row_count;
    }
    if (remaining_row_count < 2 * max_row_count) {
        return (remaining_row_count + 1) / 2;
    }
    return max_row_count;
}
