// The Winograd transforms of inputs, outputs and filters, and their adjoints, one vector of
// channels at a time. The operations of fused_ops.h are applied during the loads and stores.
#include "nn/kernels/fused_ops.h"
#include "nn/kernels/register_tile.h"
#include "nn/kernels/tile_transform.h"
#include "nn/kernels/tile_window.h"
#include "nn/kernels/variant.h"

ALWAYS_INLINE void transform_input_tile(const ConvAlgorithm *algorithm, const TileWindow *window,
                                        int channel_count, ConvInput input, bool has_activation,
                                        TileWriter *writer) {
    const int tile_size = algorithm->input_tile_size;
    for (int channel = 0; channel < channel_count; channel += LANES) {
        VectorTile intermediate;
        UNROLLED (j, tile_size) {
            FloatVector column[MAX_TRANSFORM_SIZE];
            UNROLLED (i, tile_size) {
                column[i] = (FloatVector){};
                if (window_is_inside_image(window, i, j)) {
                    size_t index = window_get_index(window, i, j, channel);
                    column[i] = window_load(window, input.data, index);
                    if (has_activation) {
                        column[i] =
                            vec_apply_relu(apply_affine(input.activation, channel, column[i]));
                    }
                }
            }
            transform_column(algorithm->input_transform, false, tile_size,
                             algorithm->transform_size, column, j, intermediate);
        }
        transform_rows_and_store(algorithm, algorithm->input_transform, false, tile_size,
                                 intermediate, channel, writer);
    }
}

// V = Bᵀ d B.
ALWAYS_INLINE void transform_input(const ConvAlgorithm *algorithm, const ConvTiling *tiling,
                                   Range tiles, const ConvInput *input,
                                   WinogradBuffer destination) {
    FloatVector values[TILE_WRITER_VECTOR_COUNT];
    for (int tile = tiles.first; tile < tiles.end; tile++) {
        TileWindow window = locate_input_tile(algorithm, tiling, tile);
        TileWriter writer = tile_writer_init(algorithm, destination, tile, values);
        // Two instantiations, so that the inner loops do not test for the activation.
        if (input->activation.scale) {
            transform_input_tile(algorithm, &window, tiling->input_channel_count, *input, true,
                                 &writer);
        } else {
            transform_input_tile(algorithm, &window, tiling->input_channel_count, *input, false,
                                 &writer);
        }
        tile_writer_finish(&writer, tiling->input_channel_count);
    }
}

// y = Aᵀ M A.
ALWAYS_INLINE void inverse_transform_output(const ConvAlgorithm *algorithm,
                                            const ConvTiling *tiling, Range tiles,
                                            WinogradBuffer source, const ConvOutput *conv_output,
                                            float *moments) {
    const ConvOutput output = *conv_output; // a copy, which stores cannot alias
    const int channel_count = tiling->output_channel_count;
    const int tile_size = algorithm->output_tile_size;
    for (int tile = tiles.first; tile < tiles.end; tile++) {
        TileWindow window = locate_output_tile(algorithm, tiling, tile);
        for (int channel = 0; channel < channel_count; channel += LANES) {
            VectorTile intermediate;
            load_and_transform_columns(algorithm, algorithm->output_transform, false, tile_size,
                                       get_tile_row(source, tile) + channel * sizeof(float),
                                       source.point_stride, intermediate);
            FloatVector sums[2] = {{}};
            UNROLLED (i, tile_size) {
                UNROLLED (j, tile_size) {
                    if (window_is_inside_image(&window, i, j)) {
                        size_t index = window_get_index(&window, i, j, channel);
                        window_prefetch_next_tile(
                            &window, output.residual ? output.residual : output.data, index);
                        FloatVector y =
                            transform_entry(algorithm->output_transform, false,
                                            algorithm->transform_size, intermediate, i, j);
                        store_conv_output(&output, index, channel, y, sums);
                    }
                }
            }
            vec_accumulate(moments + channel, sums[0]);
            vec_accumulate(moments + channel_count + channel, sums[1]);
        }
    }
}

// dM = A dy Aᵀ.
ALWAYS_INLINE void transform_output_gradient(const ConvAlgorithm *algorithm,
                                             const ConvTiling *tiling, Range tiles,
                                             const BatchNormGradient *output_gradient,
                                             WinogradBuffer destination) {
    const BatchNormGradient source = *output_gradient; // a copy, which stores cannot alias
    const int channel_count = tiling->output_channel_count;
    const int tile_size = algorithm->output_tile_size;
    FloatVector values[TILE_WRITER_VECTOR_COUNT];
    for (int tile = tiles.first; tile < tiles.end; tile++) {
        TileWindow window = locate_output_tile(algorithm, tiling, tile);
        TileWriter writer = tile_writer_init(algorithm, destination, tile, values);
        for (int channel = 0; channel < channel_count; channel += LANES) {
            VectorTile intermediate;
            UNROLLED (j, tile_size) {
                FloatVector column[MAX_TRANSFORM_SIZE];
                UNROLLED (i, tile_size) {
                    size_t index = window_get_index(&window, i, j, channel);
                    column[i] = (FloatVector){};
                    if (window_is_inside_image(&window, i, j)) {
                        column[i] = compute_output_gradient(
                            &source, channel, window_load(&window, source.gradient, index),
                            window_load(&window, source.output, index));
                    }
                }
                transform_column(algorithm->output_transform, true, tile_size,
                                 algorithm->transform_size, column, j, intermediate);
            }
            transform_rows_and_store(algorithm, algorithm->output_transform, true, tile_size,
                                     intermediate, channel, &writer);
        }
        tile_writer_finish(&writer, channel_count);
    }
}

static void zero_image_channels(const ConvTiling *tiling, int image_index, Range channels,
                                Element *tensor) {
    size_t span_count = (size_t)tiling->input_height * tiling->input_width; // one for each pixel
    size_t span_length = channels.end - channels.first;
    tensor += image_index * span_count * tiling->input_channel_count + channels.first;
    if (span_length == (size_t)tiling->input_channel_count) { // the spans are contiguous
        span_length *= span_count;
        span_count = 1;
    }
    for (size_t i = 0; i < span_count; i++) {
        memset(tensor + i * tiling->input_channel_count, 0, span_length * sizeof(Element));
    }
}

// dd += B dV Bᵀ. Input tiles overlap, so their gradients are summed.
ALWAYS_INLINE void inverse_transform_input_gradient(const ConvAlgorithm *algorithm,
                                                    const ConvTiling *tiling, Range tiles,
                                                    Range channels, WinogradBuffer source,
                                                    void *input_gradient, bool zero_first) {
    const int tile_size = algorithm->input_tile_size;
    // Such tiles write each pixel once, so the first write can replace the zeroing.
    const bool has_disjoint_tiles =
        tile_size == algorithm->output_tile_size && algorithm->stride == 1;
    for (int tile = tiles.first; tile < tiles.end; tile++) {
        TileWindow window = locate_input_tile(algorithm, tiling, tile);
        if (zero_first && !has_disjoint_tiles && window.is_first_in_image) {
            zero_image_channels(tiling, window.image_index, channels, input_gradient);
        }
        for (int channel = channels.first; channel < channels.end; channel += LANES) {
            VectorTile intermediate;
            load_and_transform_columns(algorithm, algorithm->input_transform, true, tile_size,
                                       get_tile_row(source, tile) + channel * sizeof(float),
                                       source.point_stride, intermediate);
            UNROLLED (i, tile_size) {
                UNROLLED (j, tile_size) {
                    if (window_is_inside_image(&window, i, j)) {
                        size_t index = window_get_index(&window, i, j, channel);
                        FloatVector sum =
                            (has_disjoint_tiles && zero_first
                                 ? (FloatVector){}
                                 : window_load(&window, input_gradient, index)) +
                            transform_entry(algorithm->input_transform, true,
                                            algorithm->transform_size, intermediate, i, j);
                        tensor_store(input_gradient, index, sum);
                    }
                }
            }
        }
    }
}

// Row `point_row` of U = G g Gᵀ.
ALWAYS_INLINE void transform_filter(const ConvAlgorithm *algorithm, const float *filter_block,
                                    int depth, const float *column_units, int point_row,
                                    void *packed, ptrdiff_t point_stride_words) {
    const int kernel_size = algorithm->kernel_size;
    FloatVector coefficients[FILTER_BLOCK_SIZE / LANES][MAX_TRANSFORM_SIZE];
    UNROLLED (vector, FILTER_BLOCK_SIZE / LANES) {
        UNROLLED (i, kernel_size) {
            coefficients[vector][i] = vec_broadcast(algorithm->filter_transform[point_row][i]);
            if (KERNELS_INT16) {
                coefficients[vector][i] /= vec_load(column_units + vector * LANES);
            }
        }
    }
    for (int k = 0; k < depth / ELEMENTS_PER_WORD; k++) {
        UNROLLED (vector, FILTER_BLOCK_SIZE / LANES) {
            FloatVector points[MAX_TRANSFORM_SIZE][ELEMENTS_PER_WORD];
            UNROLLED (element, ELEMENTS_PER_WORD) {
                int block_row = k * ELEMENTS_PER_WORD + element;
                const float *taps = filter_block +
                                    block_row * kernel_size * kernel_size * FILTER_BLOCK_SIZE +
                                    vector * LANES;
                FloatVector intermediate[MAX_TRANSFORM_SIZE]; // row `point_row` of G g
                UNROLLED (j, kernel_size) {
                    intermediate[j] = vec_broadcast(-0.F);
                    UNROLLED (i, kernel_size) {
                        intermediate[j] +=
                            coefficients[vector][i] *
                            vec_load(taps + (i * kernel_size + j) * FILTER_BLOCK_SIZE);
                    }
                }
                UNROLLED (j, algorithm->transform_size) {
                    points[j][element] = multiply_matrix_row(algorithm->filter_transform, false, j,
                                                             intermediate, kernel_size);
                }
            }
            UNROLLED (j, algorithm->transform_size) {
                vec_store((uint32_t *)packed + j * point_stride_words + k * PANEL_WIDTH +
                              vector * LANES,
                          word_pack_rows(points[j]));
            }
        }
    }
}

// dg (+)= Gᵀ dU G.
ALWAYS_INLINE void inverse_transform_filter_gradient(const ConvAlgorithm *algorithm,
                                                     WinogradBuffer source, int depth,
                                                     float *filter_block, bool accumulate) {
    const int kernel_size = algorithm->kernel_size;
    for (int row = 0; row < depth; row++) {
        for (int column = 0; column < FILTER_BLOCK_SIZE; column += LANES) {
            VectorTile intermediate;
            load_and_transform_columns(algorithm, algorithm->filter_transform, true, kernel_size,
                                       source.data + row * source.tile_stride +
                                           column * sizeof(float),
                                       source.point_stride, intermediate);
            UNROLLED (i, kernel_size) {
                UNROLLED (j, kernel_size) {
                    float *tap = filter_block + (i * kernel_size + j) * FILTER_BLOCK_SIZE + column;
                    FloatVector gradient =
                        transform_entry(algorithm->filter_transform, true,
                                        algorithm->transform_size, intermediate, i, j);
                    vec_store(tap, accumulate ? vec_load(tap) + gradient : gradient);
                }
            }
        }
        filter_block += kernel_size * kernel_size * FILTER_BLOCK_SIZE;
    }
}

// Instantiates the six transforms with the algorithm as a compile-time constant.
#define DEFINE_TRANSFORMS(id)                                                                      \
    static void transform_input_##id(const ConvTiling *tiling, Range tiles,                        \
                                     const ConvInput *input, WinogradBuffer destination) {         \
        transform_input(&CONV_ALGORITHMS[id], tiling, tiles, input, destination);                  \
    }                                                                                              \
    static void inverse_transform_output_##id(const ConvTiling *tiling, Range tiles,               \
                                              WinogradBuffer source, const ConvOutput *output,     \
                                              float *moments) {                                    \
        inverse_transform_output(&CONV_ALGORITHMS[id], tiling, tiles, source, output, moments);    \
    }                                                                                              \
    static void transform_output_gradient_##id(const ConvTiling *tiling, Range tiles,              \
                                               const BatchNormGradient *gradient,                  \
                                               WinogradBuffer destination) {                       \
        transform_output_gradient(&CONV_ALGORITHMS[id], tiling, tiles, gradient, destination);     \
    }                                                                                              \
    static void inverse_transform_input_gradient_##id(const ConvTiling *tiling, Range tiles,       \
                                                      Range channels, WinogradBuffer source,       \
                                                      void *gradient, bool zero_first) {           \
        inverse_transform_input_gradient(&CONV_ALGORITHMS[id], tiling, tiles, channels, source,    \
                                         gradient, zero_first);                                    \
    }                                                                                              \
    static void transform_filter_##id(const float *filter_block, int depth,                        \
                                      const float *column_units, int point_row, void *packed,      \
                                      ptrdiff_t point_stride_words) {                              \
        transform_filter(&CONV_ALGORITHMS[id], filter_block, depth, column_units, point_row,       \
                         packed, point_stride_words);                                              \
    }                                                                                              \
    static void inverse_transform_filter_gradient_##id(WinogradBuffer source, int depth,           \
                                                       float *filter_block, bool accumulate) {     \
        inverse_transform_filter_gradient(&CONV_ALGORITHMS[id], source, depth, filter_block,       \
                                          accumulate);                                             \
    }

#define TRANSFORMS_ENTRY(id)                                                                       \
    [id] = {                                                                                       \
        .transform_input = transform_input_##id,                                                   \
        .inverse_transform_output = inverse_transform_output_##id,                                 \
        .transform_output_gradient = transform_output_gradient_##id,                               \
        .inverse_transform_input_gradient = inverse_transform_input_gradient_##id,                 \
        .transform_filter = transform_filter_##id,                                                 \
        .inverse_transform_filter_gradient = inverse_transform_filter_gradient_##id,               \
    }

#if KERNELS_INT16
DEFINE_TRANSFORMS(CONV_WINOGRAD_4_BALANCED)
#elif !KERNELS_BF16
DEFINE_TRANSFORMS(CONV_WINOGRAD_4)
#endif
DEFINE_TRANSFORMS(CONV_WINOGRAD_2)
DEFINE_TRANSFORMS(CONV_TOEPLITZ)
DEFINE_TRANSFORMS(CONV_STRIDED)
DEFINE_TRANSFORMS(CONV_STRIDED_POINTWISE)
DEFINE_TRANSFORMS(CONV_POINTWISE)

const WinogradTransforms VARIANT_SYMBOL(TRANSFORMS)[CONV_ALGORITHM_COUNT] = {
#if KERNELS_INT16
    TRANSFORMS_ENTRY(CONV_WINOGRAD_4_BALANCED),
#elif !KERNELS_BF16 // the rounding error of F(4x4, 3x3) in bf16 is too large
    TRANSFORMS_ENTRY(CONV_WINOGRAD_4),
#endif
    TRANSFORMS_ENTRY(CONV_WINOGRAD_2),
    TRANSFORMS_ENTRY(CONV_TOEPLITZ),
    TRANSFORMS_ENTRY(CONV_STRIDED),
    TRANSFORMS_ENTRY(CONV_STRIDED_POINTWISE),
    TRANSFORMS_ENTRY(CONV_POINTWISE),
};
