// The registry of convolution back ends, and the dispatch to them.
#include "nn/ops/conv/conv.h"

#include <assert.h>

#include "nn/ops/conv/conv_by_filters.h"
#include "nn/ops/conv/conv_by_images.h"
#include "nn/ops/conv/conv_onednn.h"

// In order of priority. The last one accepts every ConvSpec.
static const ConvBackend *const BACKENDS[] = {
    &CONV_ONEDNN_BACKEND,
    &CONV_BY_IMAGES_BACKEND,
    &CONV_BY_FILTERS_BACKEND,
};

static const ConvBackend *select_backend(const Workspace *workspace, const ConvSpec *spec) {
    for (int i = 0; i < COUNT_OF(BACKENDS); i++) {
        if (BACKENDS[i]->is_preferred(workspace, spec)) {
            return BACKENDS[i];
        }
    }
    return nullptr;
}

Conv conv_init(Workspace *workspace, ConvSpec spec) {
    const ConvBackend *backend = select_backend(workspace, &spec);
    assert(backend);
    return conv_init_with_backend(workspace, spec, backend, nullptr);
}

Conv conv_init_with_backend(Workspace *workspace, ConvSpec spec, const ConvBackend *backend,
                            const ConvPlanOverrides *overrides) {
    assert(spec.input_shape.channel_count % MAX_PANEL_WIDTH == 0);
    assert(spec.input_shape.channel_count <= MAX_CHANNEL_COUNT);
    assert(spec.output_channel_count % MAX_PANEL_WIDTH == 0);
    assert(spec.output_channel_count <= MAX_CHANNEL_COUNT);
    return (Conv){
        .spec = spec,
        .backend = backend,
        .plan = backend->create_plan(workspace, &spec, overrides),
    };
}

void conv_deinit(Conv *conv) {
    if (conv->plan) {
        conv->backend->destroy_plan(conv->plan);
    }
    *conv = (Conv){};
}

FeatureMapShape conv_get_output_shape(const Conv *conv) {
    return conv_spec_get_output_shape(&conv->spec);
}

size_t conv_get_weight_count(const Conv *conv) {
    const ConvSpec *spec = &conv->spec;
    size_t kernel_area = (size_t)spec->kernel_size * spec->kernel_size;
    return kernel_area * spec->input_shape.channel_count * spec->output_channel_count;
}

const char *conv_get_algorithm_name(const Conv *conv) {
    return conv->plan->algorithm_name;
}

double conv_get_mac_count(const Conv *conv) {
    return conv->plan->mac_count;
}

void *conv_pack_filters(const Workspace *workspace, const Conv *conv, const float *filters) {
    void *packed = memory_allocate_aligned(conv->plan->packed_filter_bytes);
    conv->backend->pack_filters(workspace, conv->plan, filters, packed);
    return packed;
}

void conv_forward(const Workspace *workspace, const Conv *conv, int image_count,
                  const ConvInput *input, ConvFilters filters, const ConvOutput *output,
                  double *moments) {
    conv->backend->forward(workspace, conv->plan, image_count, input, filters, output);
    workspace_collect_sums(workspace, 2 * conv->spec.output_channel_count, moments);
}

void conv_backward(const Workspace *workspace, const Conv *conv, int image_count,
                   const ConvBackwardArgs *args) {
    conv->backend->backward(workspace, conv->plan, image_count, args);
}
