// The GEMM microkernel.
#include "nn/kernels/operand.h"
#include "nn/kernels/register_tile.h"
#include "nn/kernels/variant.h"

constexpr int WORDS_PER_CACHE_LINE = 16;
constexpr int MAX_ROW_COUNT = KERNELS_INT16 ? INT16_TILE_ROW_COUNT : TILE_ROW_COUNT;

typedef SumVector RegisterTile[MAX_ROW_COUNT][TILE_VECTOR_COUNT];

#if KERNELS_INT16

ALWAYS_INLINE SumVector load_initial_sum(const GemmArgs *, const float *) {
    return (SumVector){};
}

ALWAYS_INLINE void store_sums(const GemmArgs *args, RegisterTile sums, int row, int column,
                              int row_count) {
    float *c = args->c + row * args->c_row_stride + column;
    UNROLLED (i, row_count) {
        float unit = args->row_scales[(row + i) * args->row_scale_stride].unit;
        FloatVector values[TILE_VECTOR_COUNT];
        UNROLLED (j, TILE_VECTOR_COUNT) {
            values[j] = __builtin_convertvector(sums[i][j], FloatVector);
        }
        if (args->column_units) {
            UNROLLED (j, TILE_VECTOR_COUNT) {
                values[j] *= vec_load(args->column_units + column + j * LANES);
            }
        }
        UNROLLED (j, TILE_VECTOR_COUNT) {
            float *destination = c + i * args->c_row_stride + j * LANES;
            vec_store(destination, args->accumulate ? vec_load(destination) + values[j] * unit
                                                    : values[j] * unit);
        }
    }
}

#else

ALWAYS_INLINE SumVector load_initial_sum(const GemmArgs *args, const float *c) {
    return args->accumulate ? vec_load(c) : (SumVector){};
}

ALWAYS_INLINE void store_sums(const GemmArgs *args, RegisterTile sums, int row, int column,
                              int row_count) {
    float *c = args->c + row * args->c_row_stride + column;
    UNROLLED (i, row_count) {
        UNROLLED (j, TILE_VECTOR_COUNT) {
            vec_store(c + i * args->c_row_stride + j * LANES, sums[i][j]);
        }
    }
}

#endif

// Computes row_count x PANEL_WIDTH values of C in registers. `row_count` is a constant.
ALWAYS_INLINE void run_microkernel(const GemmArgs *args, const uint32_t *b, int row, int column,
                                   int row_count) {
    const uint32_t *a = (const uint32_t *)args->a + row * args->a_row_stride;
    const float *c = args->c + row * args->c_row_stride + column;
    const ptrdiff_t a_row_stride = args->a_row_stride;
    const ptrdiff_t a_k_stride = args->a_k_stride;
    const ptrdiff_t b_k_stride = args->b_k_stride;
    const ptrdiff_t c_row_stride = args->c_row_stride;

    RegisterTile sums;
    UNROLLED (i, row_count) {
        UNROLLED (j, TILE_VECTOR_COUNT) {
            sums[i][j] = load_initial_sum(args, c + i * c_row_stride + j * LANES);
        }
    }

    // Prefetches the next tile's part of A: the following rows if A is row-major, and the following
    // cache line of each column if it is column-major.
    const char *prefetch_address =
        (const char *)(a + (a_k_stride == 1 ? row_count * a_row_stride
                                            : WORDS_PER_CACHE_LINE + MAX_ROW_COUNT));
    const ptrdiff_t prefetch_stride =
        a_k_stride == 1 ? WORD_BYTES * MAX_ROW_COUNT + 2 : WORD_BYTES * a_k_stride;

    for (int k = args->k; k > 0; k--) {
        UNROLLED (pass, PASSES_PER_WORD) {
            if (pass == 0) {
                __builtin_prefetch(prefetch_address);
            }
            WordVector b_operands[TILE_VECTOR_COUNT];
            UNROLLED (j, TILE_VECTOR_COUNT) {
                b_operands[j] = word_get_operand((WordVector)vec_load(b + j * LANES), pass);
            }
            UNROLLED (i, row_count) {
                uint32_t a_word;
                memcpy(&a_word, a + i * a_row_stride, sizeof a_word);
                WordVector a_operand = word_get_operand((WordVector){} + a_word, pass);
                UNROLLED (j, TILE_VECTOR_COUNT) {
                    sums[i][j] = word_multiply_add(sums[i][j], a_operand, b_operands[j]);
                }
            }
        }
        a += a_k_stride;
        b += b_k_stride;
        prefetch_address += prefetch_stride;
    }
    store_sums(args, sums, row, column, row_count);
}

void VARIANT_SYMBOL(compute_gemm)(const GemmArgs *gemm_args) {
    const GemmArgs args = *gemm_args; // a copy, which stores cannot alias
    for (int column = 0; column < args.n; column += PANEL_WIDTH) {
        const uint32_t *b = (const uint32_t *)args.b + column / PANEL_WIDTH * args.b_panel_stride;
        int row = 0;
        while (row < args.m) {
            int row_count = get_next_tile_row_count(args.m - row, MAX_ROW_COUNT);
            // Instantiates the microkernel once for each row count.
            UNROLLED (i, MAX_ROW_COUNT) {
                if (row_count == i + 1) {
                    run_microkernel(&args, b, row, column, i + 1);
                }
            }
            row += row_count;
        }
    }
}

double VARIANT_SYMBOL(run_peak_loop)(int iteration_count) {
    constexpr int accumulator_count = 12; // independent, to hide FMA latency
    static const volatile float zero = 0; // volatile prevents constant folding
    SumVector sums[accumulator_count];
    SumVector operand = (SumVector)vec_broadcast(zero);
    UNROLLED (i, accumulator_count) {
        sums[i] = (SumVector)vec_broadcast(zero);
    }
    for (int iteration = 0; iteration < iteration_count; iteration++) {
        UNROLLED (i, accumulator_count) {
            sums[i] = word_multiply_add(sums[i], (WordVector)sums[i], (WordVector)operand);
        }
    }
    // The result depends on every accumulator, so that the loop is not dead code.
    UNROLLED (i, accumulator_count) {
        operand += sums[i];
    }
    return 2.0 * iteration_count * accumulator_count * LANES * ELEMENTS_PER_WORD / PASSES_PER_WORD +
           operand[0];
}
