// Exchanges the input and output channels of filters, for the input gradient's GEMM.
#include "nn/kernels/variant.h"
#include "nn/kernels/vector_math.h"

ALWAYS_INLINE void transpose_4x4(const float *source, float *destination, ptrdiff_t row_stride) {
    Float4 rows[4];
    UNROLLED (i, 4) {
        memcpy(&rows[i], source + i * row_stride, sizeof(Float4));
    }
    UNROLLED (pass, 2) { // two perfect shuffles are a transposition
        Float4 a = rows[0];
        Float4 b = rows[1];
        Float4 c = rows[2];
        Float4 d = rows[3];
        rows[0] = (Float4){a[0], c[0], a[1], c[1]};
        rows[1] = (Float4){a[2], c[2], a[3], c[3]};
        rows[2] = (Float4){b[0], d[0], b[1], d[1]};
        rows[3] = (Float4){b[2], d[2], b[3], d[3]};
    }
    UNROLLED (i, 4) {
        memcpy(destination + i * row_stride, &rows[i], sizeof(Float4));
    }
}

void VARIANT_SYMBOL(transpose_filter)(const float *filters, int input_channel_count,
                                      int output_channel_count, int kernel_area,
                                      int first_input_channel, float *filter_block) {
    const ptrdiff_t row_stride = (ptrdiff_t)kernel_area * FILTER_BLOCK_SIZE;
    for (int channel = 0; channel < output_channel_count; channel += FILTER_BLOCK_SIZE) {
        ptrdiff_t first_row =
            (ptrdiff_t)channel / FILTER_BLOCK_SIZE * input_channel_count + first_input_channel;
        const float *source = filters + first_row * row_stride;
        float *destination = filter_block + channel * row_stride;
        for (int i = 0; i < FILTER_BLOCK_SIZE; i += 4) {
            for (int tap_offset = 0; tap_offset < row_stride; tap_offset += FILTER_BLOCK_SIZE) {
                UNROLLED (j, FILTER_BLOCK_SIZE / 4) {
                    transpose_4x4(source + i * row_stride + tap_offset + 4 * j,
                                  destination + 4 * j * row_stride + tap_offset + i, row_stride);
                }
            }
        }
    }
}
