// The kernels that make one pass over a tensor, and the variant's Kernels table.
//
// The kernels copy their argument structs, because the compiler must otherwise reload each field
// after every store that might alias it.
#include "nn/kernels/fused_ops.h"
#include "nn/kernels/register_tile.h"
#include "nn/kernels/variant.h"

static void store_output_pixels(const float *values, size_t first_pixel, int pixel_count,
                                int channel_count, const ConvOutput *conv_output, float *moments) {
    const ConvOutput output = *conv_output;
    for (int channel = 0; channel < channel_count; channel += LANES) {
        FloatVector sums[2] = {{}};
        for (size_t pixel = 0; pixel < (size_t)pixel_count; pixel++) {
            store_conv_output(&output, (first_pixel + pixel) * channel_count + channel, channel,
                              vec_load(values + pixel * channel_count + channel), sums);
        }
        vec_accumulate(moments + channel, sums[0]);
        vec_accumulate(moments + channel_count + channel, sums[1]);
    }
}

ALWAYS_INLINE FloatVector flip_signs(FloatVector values, IntVector sign_bits) {
    return (FloatVector)((IntVector)values ^ sign_bits);
}

// Ties go to the first position in the window.
static void max_pool_row(const MaxPoolRowArgs *pool_args) {
    const MaxPoolRowArgs args = *pool_args;
    for (int x = 0; x < args.width; x += 2) {
        for (int channel = 0; channel < args.channel_count; channel += LANES) {
            IntVector sign_bits = (IntVector)vec_load(args.sign + channel) & INT32_MIN;
            FloatVector maximum = vec_broadcast(-__builtin_inff());
            FloatVector argmax = {};
            UNROLLED (i, POOL_WINDOW_SIZE) {
                UNROLLED (j, POOL_WINDOW_SIZE) {
                    if (args.rows[i] && (j > 0 || x > 0) && (j < 2 || x + 1 < args.width)) {
                        const float *pixel = args.rows[i] + (x + j - 1) * args.channel_count;
                        FloatVector value = flip_signs(vec_load(pixel + channel), sign_bits);
                        IntVector is_unchanged = value <= maximum;
                        maximum = vec_select(is_unchanged, maximum, value);
                        argmax = vec_select(is_unchanged, argmax,
                                            vec_broadcast((float)(POOL_WINDOW_SIZE * i + j)));
                    }
                }
            }
            size_t index = (size_t)x / 2 * args.channel_count + channel;
            tensor_store(args.output, index, flip_signs(maximum, sign_bits));
            if (args.argmax) {
                tensor_store(args.argmax, index, argmax);
            }
        }
    }
}

// Sums the gradients of the pool's outputs whose argmax is input column `x`.
ALWAYS_INLINE FloatVector gather_pooled_gradient(const MaxUnpoolRowArgs *args, int x, int channel) {
    FloatVector sum = {};
    for (int i = 0; i < args->pooled_row_count; i++) {
        for (int window = x / 2; window <= (x + 1) / 2 && 2 * window < args->width; window++) {
            size_t index = (size_t)window * args->channel_count + channel;
            float position =
                (float)(POOL_WINDOW_SIZE * args->pooled_rows[i].window_row + x - 2 * window + 1);
            sum += vec_apply_mask(tensor_load(args->pooled_rows[i].argmax, index) == position,
                                  tensor_load(args->pooled_rows[i].gradient, index));
        }
    }
    return sum;
}

static void max_unpool_row(const MaxUnpoolRowArgs *unpool_args, float *gradient_row) {
    const MaxUnpoolRowArgs args = *unpool_args;
    for (int x = 0; x < args.width; x++) {
        for (int channel = 0; channel < args.channel_count; channel += LANES) {
            size_t index = (size_t)x * args.channel_count + channel;
            FloatVector gradient = args.pooled_row_count ? gather_pooled_gradient(&args, x, channel)
                                                         : tensor_load(args.source.gradient, index);
            FloatVector output = tensor_load(args.source.output, index);
            vec_store(gradient_row + index,
                      compute_output_gradient(&args.source, channel, gradient, output));
        }
    }
}

ALWAYS_INLINE FloatVector load_preactivation(ConvInput input, size_t index, int channel) {
    FloatVector x = tensor_load(input.data, index);
    return input.activation.scale ? apply_affine(input.activation, channel, x) : x;
}

static void add_residual_relu(const ResidualAddArgs *add_args, Range pixels, int channel_count,
                              void *output) {
    const ResidualAddArgs args = *add_args;
    for (size_t pixel = pixels.first; pixel < (size_t)pixels.end; pixel++) {
        for (int channel = 0; channel < channel_count; channel += LANES) {
            size_t index = pixel * channel_count + channel;
            FloatVector residual = args.residual.data
                                       ? load_preactivation(args.residual, index, channel)
                                       : (FloatVector){};
            FloatVector sum = load_preactivation(args.main, index, channel) +
                              (args.apply_relu_to_residual ? vec_apply_relu(residual) : residual);
            tensor_store(output, index, vec_apply_relu(sum));
        }
    }
}

static void compute_relu_backward(const ReluBackwardArgs *backward_args, Range pixels,
                                  float *sums) {
    const ReluBackwardArgs args = *backward_args;
    for (size_t pixel = pixels.first; pixel < (size_t)pixels.end; pixel++) {
        for (int channel = 0; channel < args.channel_count; channel += LANES) {
            size_t index = pixel * args.channel_count + channel;
            FloatVector gradient =
                vec_apply_mask(load_preactivation(args.activation, index, channel) > 0,
                               tensor_load(args.gradient, index));
            tensor_store(args.gradient, index, gradient);
            vec_accumulate(sums + channel, gradient);
            vec_accumulate(sums + args.channel_count + channel,
                           gradient * tensor_load(args.conv_output, index));
            if (args.shortcut_output) {
                vec_accumulate(sums + 2 * args.channel_count + channel,
                               gradient * tensor_load(args.shortcut_output, index));
            }
        }
    }
}

static void average_pixels(const void *image, int pixel_count, int channel_count, float *means) {
    for (int channel = 0; channel < channel_count; channel += LANES) {
        FloatVector sum = {};
        for (size_t pixel = 0; pixel < (size_t)pixel_count; pixel++) {
            sum += tensor_load(image, pixel * channel_count + channel);
        }
        vec_store(means + channel, sum / (float)pixel_count);
    }
}

static void broadcast_gradient(const float *mean_gradients, int pixel_count, int channel_count,
                               void *image_gradient) {
    for (size_t pixel = 0; pixel < (size_t)pixel_count; pixel++) {
        for (int channel = 0; channel < channel_count; channel += LANES) {
            tensor_store(image_gradient, pixel * channel_count + channel,
                         vec_load(mean_gradients + channel) * (1 / (float)pixel_count));
        }
    }
}

static void apply_sgd_update(const SgdUpdateArgs *args, float *weights, float *velocity,
                             const float *gradient, size_t count) {
    const float weight_decay = args->weight_decay;
    const float momentum = args->momentum;
    // The step is along gradient + momentum * velocity with Nesterov momentum, and along the
    // velocity otherwise.
    const float gradient_scale = args->use_nesterov ? args->learning_rate : 0;
    const float velocity_scale = args->learning_rate * (args->use_nesterov ? momentum : 1);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float regularized_gradient = gradient[i] + weight_decay * weights[i];
        velocity[i] = momentum * velocity[i] + regularized_gradient;
        weights[i] -= gradient_scale * regularized_gradient + velocity_scale * velocity[i];
    }
}

const Kernels VARIANT_SYMBOL(KERNELS) = {
    .name = STRINGIFY(VARIANT),
    .element_bytes = sizeof(Element),
    .panel_width = PANEL_WIDTH,
    .precision = PRECISION_F32 + KERNELS_BF16 + KERNELS_INT16,
    .compute_gemm = VARIANT_SYMBOL(compute_gemm),
    .interleave_rows = VARIANT_SYMBOL(interleave_rows),
    .convert_to_operands = VARIANT_SYMBOL(convert_to_operands),
    .find_max_magnitude = VARIANT_SYMBOL(find_max_magnitude),
    .compute_column_norms = VARIANT_SYMBOL(compute_column_norms),
    .convert_to_elements = VARIANT_SYMBOL(convert_to_elements),
    .run_peak_loop = VARIANT_SYMBOL(run_peak_loop),
    .transforms = VARIANT_SYMBOL(TRANSFORMS),
    .transpose_filter = VARIANT_SYMBOL(transpose_filter),
    .store_output_pixels = store_output_pixels,
    .max_pool_row = max_pool_row,
    .max_unpool_row = max_unpool_row,
    .add_residual_relu = add_residual_relu,
    .compute_relu_backward = compute_relu_backward,
    .average_pixels = average_pixels,
    .broadcast_gradient = broadcast_gradient,
    .apply_sgd_update = apply_sgd_update,
};
