#include "nn/objectives/classifier.h"

#include <assert.h>

#include "nn/train/losses.h"

Classifier *classifier_create(ResNetShape shape, int class_count, float dropout) {
    Classifier *classifier = NEW(Classifier, 1);
    Backbone *backbone = &classifier->backbone;
    backbone_init(backbone, shape);
    classifier->head =
        linear_add(&backbone->parameters, "fc", backbone->feature_count, class_count, 0);
    parameters_allocate(&backbone->parameters);
    classifier->dropout = dropout;
    classifier->logits = backbone_allocate_rows(backbone, class_count);
    classifier->mask = backbone_allocate_rows(backbone, backbone->feature_count);
    classifier->head_gradient = ALLOCATION_LIST_NEW_ALIGNED(
        &backbone->allocations, float, linear_get_parameter_count(classifier->head));
    return classifier;
}

void classifier_destroy(Classifier *classifier) {
    if (!classifier) {
        return;
    }
    backbone_deinit(&classifier->backbone);
    free(classifier);
}

void dropout_fill_mask(Rng rng, float rate, float *mask, int value_count) {
    float scale = 1 / (1 - rate);
    for (int i = 0; i < value_count; i++) {
        mask[i] = (float)(rng_next_uniform(&rng) >= rate) * scale;
    }
}

static void apply_mask(const Classifier *classifier, int image_count, float *values) {
    int value_count = image_count * classifier->backbone.feature_count;
#pragma omp simd
    for (int i = 0; i < value_count; i++) {
        values[i] *= classifier->mask[i];
    }
}

void classifier_forward(Classifier *classifier, int image_count, const Rng *dropout_streams) {
    Backbone *backbone = &classifier->backbone;
    resnet_forward(backbone->resnet, backbone->images, image_count, backbone->features);
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < (size_t)image_count; i++) {
        dropout_fill_mask(rng_derive_by_name(dropout_streams[i], "dropout"), classifier->dropout,
                          classifier->mask + i * backbone->feature_count, backbone->feature_count);
    }
    apply_mask(classifier, image_count, backbone->features);
    linear_forward(classifier->head, backbone->parameters.values, backbone->features, image_count,
                   classifier->logits);
}

double classifier_backward(Classifier *classifier, int image_count, const int *labels,
                           GradientCallback callback) {
    Backbone *backbone = &classifier->backbone;
    double loss = compute_cross_entropy(classifier->logits, labels, image_count,
                                        classifier->head.output_count);
    LinearBackwardArgs head_args = {
        .input = backbone->features,
        .output_gradient = classifier->logits,
        .row_count = image_count,
        .input_gradient = backbone->feature_gradients,
        .parameter_gradient = classifier->head_gradient,
    };
    linear_backward(classifier->head, backbone->parameters.values, &head_args, callback);
    apply_mask(classifier, image_count, backbone->feature_gradients);
    resnet_backward(backbone->resnet, backbone->feature_gradients, callback);
    return loss;
}

typedef struct {
    double dropout;
} ClassifierOptions;

static const Option OPTIONS[] = {
    {.name = "dropout",
     .type = OPTION_DOUBLE,
     .default_value = "0.5",
     .help = "the dropout rate before the last layer",
     .min = 0,
     .max = 0.99,
     .field = OPTION_FIELD(ClassifierOptions, dropout)},
    {},
};

static void *create_model(const ObjectiveRequest *request) {
    ClassifierOptions options = {};
    options_bind(OPTIONS, request->settings, &options);
    return classifier_create(request->shape, request->class_count, (float)options.dropout);
}

static Backbone *get_backbone(void *model) {
    Classifier *classifier = model;
    return &classifier->backbone;
}

static void initialize_parameters(void *model, Rng rng) {
    parameters_initialize_values(&get_backbone(model)->parameters, rng);
}

static bool run_step(void *model, const TrainingBatch *batch, double *loss, Error *error) {
    Classifier *classifier = model;
    assert(batch->labels);
    if (!batch->images.fill(batch->images.context, batch->ids, batch->example_count, batch->streams,
                            classifier->backbone.images, error)) {
        return false;
    }
    classifier_forward(classifier, batch->example_count, batch->streams);
    *loss = classifier_backward(classifier, batch->example_count, batch->labels,
                                batch->gradient_callback);
    return true;
}

static void destroy_model(void *model) {
    classifier_destroy(model);
}

// The head's cost is negligible.
static double count_macs(const ObjectiveRequest *request) {
    return TRAINING_PASS_COUNT * resnet_count_macs(request->shape);
}

const Objective CLASSIFIER_OBJECTIVE = {
    .name = "classifier",
    .options = OPTIONS,
    .create = create_model,
    .initialize_parameters = initialize_parameters,
    .get_backbone = get_backbone,
    .run_step = run_step,
    .destroy = destroy_model,
    .count_macs = count_macs,
};
