// SimCLR (Chen et al., 2020): a projection head on a backbone, trained so that the two views of an
// image are more similar than the views of different images. With `quick_start`, every view is an
// anchor; otherwise only the first ones are.
#include <math.h>

#include "nn/objectives/projection_model.h"
#include "nn/train/losses.h"

static constexpr int PROJECTION_DIMENSION = 128;

static const Option OPTIONS[] = {
    PRETRAINING_SCHEDULE_OPTIONS,
    PRETRAINING_PROJECTION_OPTIONS,
    PRETRAINING_INPUT_OPTIONS,
    {},
};

static constexpr char PAPER_RECIPE[] =
    "{\"epochs\": 500, \"batch\": 512, \"learning_rate\": 0.4, \"weight_decay\": 0.0001, "
    "\"temperature\": 0.1, \"stem\": \"full\", \"quick_start\": false}";
static constexpr char SHORT_RECIPE[] =
    "{\"batch\": 128, \"learning_rate\": 0.08, \"weight_decay\": 0.0005, "
    "\"temperature\": 0.2, \"stem\": \"pooled\", \"quick_start\": true}";

typedef struct {
    ProjectionModel base;
    float *logits;
    int *positive_indices; // the other view of the same image
} SimclrModel;

static void *create_model(const ObjectiveRequest *request) {
    PretrainingOptions options = pretraining_bind_options(request->settings);
    ResNetShape shape = pretraining_get_pair_shape(request);
    ProjectionHeadSpec spec = {.hidden_count = resnet_get_feature_count(shape.spec),
                               .output_count = PROJECTION_DIMENSION};
    SimclrModel *simclr = NEW(SimclrModel, 1);
    projection_model_init(&simclr->base, shape, spec, &options);
    Backbone *backbone = &simclr->base.backbone;
    parameters_allocate(&backbone->parameters);
    simclr->logits = backbone_allocate_rows(backbone, shape.batch_size);
    simclr->positive_indices = ALLOCATION_LIST_NEW(&backbone->allocations, int, shape.batch_size);
    return simclr;
}

// NT-Xent: the cross-entropy of each anchor's cosine similarities to all other views, divided by
// the temperature.
static double compute_contrastive_loss(SimclrModel *simclr, int image_count) {
    ProjectionModel *base = &simclr->base;
    Matrix views = projection_model_get_outputs(base);
    int view_count = views.row_count;
    int anchor_count = base->quick_start ? view_count : image_count;
    Matrix anchors = matrix_slice_rows(views, 0, anchor_count);
    projection_model_compute_logits(base, anchors, views, simclr->logits);
    for (int i = 0; i < anchor_count; i++) {
        simclr->logits[(size_t)i * view_count + i] = -INFINITY;
        simclr->positive_indices[i] = (image_count + i) % view_count;
    }
    double loss =
        compute_cross_entropy(simclr->logits, simclr->positive_indices, anchor_count, view_count);

    Matrix logit_gradients = {
        .data = simclr->logits, .row_count = anchor_count, .column_count = view_count};
    matrix_multiply(logit_gradients, anchors, MULTIPLY_AT_B, base->unit_gradients);
    matrix_multiply(logit_gradients, views, MULTIPLY_AB | MULTIPLY_ACCUMULATE,
                    base->unit_gradients);
    return loss;
}

static bool run_step(void *model, const TrainingBatch *batch, double *loss, Error *error) {
    SimclrModel *simclr = model;
    if (!projection_model_forward_pairs(&simclr->base, batch, error)) {
        return false;
    }
    *loss = compute_contrastive_loss(simclr, batch->example_count);
    projection_model_backward(&simclr->base, batch->gradient_callback);
    return true;
}

const PretrainingMethod SIMCLR_METHOD = {
    .objective =
        {
            .name = "simclr",
            .options = OPTIONS,
            .create = create_model,
            .initialize_parameters = projection_model_initialize_parameters,
            .get_backbone = pretraining_get_backbone,
            .run_step = run_step,
            .get_outputs = projection_model_get_outputs,
            .destroy = pretraining_destroy_model,
            .count_macs = pretraining_count_pair_macs,
        },
    .display_name = "SimCLR",
    .summary = "a ResNet trained without labels on the data set itself",
    .recipes = {[RECIPE_PAPER] = PAPER_RECIPE, [RECIPE_SHORT] = SHORT_RECIPE},
    .short_recipe_image_count = 800'000,
    .augmentation = AUGMENTATION_STRONG,
    .get_training_config = pretraining_get_training_config,
    .create_optimizer = pretraining_create_sgd,
};
