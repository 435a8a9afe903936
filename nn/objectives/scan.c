// SCAN's clustering step (Van Gansbeke et al., 2020): a linear head on a pretrained backbone, both
// trained so that an image and one of its nearest neighbors fall confidently into the same cluster,
// while all clusters are used equally.
#include <math.h>

#include "nn/models/linear.h"
#include "nn/objectives/pretraining_method.h"

// Bounds the logarithms and their derivatives.
static constexpr double MIN_PROBABILITY = 1e-8;

typedef struct {
    PretrainingOptions common;
    int cluster_count;
    double entropy_weight;
} ScanOptions;
static_assert(offsetof(ScanOptions, common) == 0);

static const Option OPTIONS[] = {
    PRETRAINING_SCHEDULE_OPTIONS,
    {.name = "base",
     .type = OPTION_NESTED,
     .help = "the model to start from: a model file, or a method with its options (default: "
             "simclr)"},
    {.name = "clusters",
     .type = OPTION_INT,
     .help = "the number of clusters (default: that of the classes)",
     .min = 2,
     .max = 4096,
     .field = OPTION_FIELD(ScanOptions, cluster_count)},
    {.name = "neighbors",
     .type = OPTION_INT,
     .help = "the number of each image's nearest neighbours in the base embedding",
     .min = 1,
     .max = 1000},
    {.name = "entropy_weight",
     .type = OPTION_DOUBLE,
     .help = "of the term that balances the clusters",
     .min = 0,
     .max = 1000,
     .field = OPTION_FIELD(ScanOptions, entropy_weight)},
    PRETRAINING_INPUT_OPTIONS,
    {},
};

static constexpr char PAPER_RECIPE[] =
    "{\"epochs\": 50, \"batch\": 128, \"learning_rate\": 0.0001, \"weight_decay\": 0.0001, "
    "\"neighbors\": 20, \"entropy_weight\": 5}";
static constexpr char SHORT_RECIPE[] =
    "{\"batch\": 128, \"learning_rate\": 0.0001, \"weight_decay\": 0.0001, "
    "\"neighbors\": 20, \"entropy_weight\": 5}";

// The rows of a batch are its images, and then one neighbor of each.
typedef struct {
    Backbone backbone;
    Linear head;
    double entropy_weight;
    NeighborTable neighbors;
    int *neighbor_ids;
    float *probabilities;
    float *gradients;          // of the probabilities, later of the logits
    double *entropy_gradients; // of one image's probabilities
    float *parameter_gradient;
} ScanModel;

static void *create_model(const ObjectiveRequest *request) {
    ScanOptions options = {};
    options_bind(OPTIONS, request->settings, &options);
    ScanModel *scan = NEW(ScanModel, 1);
    scan->entropy_weight = options.entropy_weight;
    Backbone *backbone = &scan->backbone;
    backbone_init(backbone, pretraining_get_pair_shape(request));
    scan->head = linear_add(&backbone->parameters, "head.0", backbone->feature_count,
                            options.cluster_count, 0);
    parameters_allocate(&backbone->parameters);
    AllocationList *allocations = &backbone->allocations;
    scan->neighbor_ids = ALLOCATION_LIST_NEW(allocations, int, request->shape.batch_size);
    scan->probabilities = backbone_allocate_rows(backbone, options.cluster_count);
    scan->gradients = backbone_allocate_rows(backbone, options.cluster_count);
    scan->entropy_gradients = ALLOCATION_LIST_NEW(allocations, double, options.cluster_count);
    scan->parameter_gradient =
        ALLOCATION_LIST_NEW_ALIGNED(allocations, float, linear_get_parameter_count(scan->head));
    return scan;
}

static void set_neighbors(void *model, NeighborTable neighbors) {
    ScanModel *scan = model;
    scan->neighbors = neighbors;
}

static Matrix get_probabilities(void *model) {
    const ScanModel *scan = model;
    return (Matrix){.data = scan->probabilities,
                    .row_count = scan->backbone.shape.batch_size,
                    .column_count = scan->head.output_count};
}

// entropy_weight * sum_k m_k log(m_k), where m is the mean of the images' probabilities.
static double compute_entropy_loss(ScanModel *scan, int image_count) {
    int cluster_count = scan->head.output_count;
    double loss = 0;
    for (int k = 0; k < cluster_count; k++) {
        double sum = 0;
        for (size_t i = 0; i < (size_t)image_count; i++) {
            sum += scan->probabilities[i * cluster_count + k];
        }
        double mean = fmax(sum / image_count, MIN_PROBABILITY);
        loss += scan->entropy_weight * mean * log(mean);
        scan->entropy_gradients[k] = scan->entropy_weight * (log(mean) + 1) / image_count;
    }
    return loss;
}

// The mean of -log(p . q), for an image's probabilities p and its neighbor's q. Writes the gradient
// of both losses.
static double compute_consistency_loss(ScanModel *scan, int image_count) {
    size_t cluster_count = scan->head.output_count;
    size_t neighbor_offset = image_count * cluster_count;
    double loss = 0;
    for (size_t offset = 0; offset < neighbor_offset; offset += cluster_count) {
        const float *image = scan->probabilities + offset;
        const float *neighbor = image + neighbor_offset;
        double agreement = 0;
        for (size_t k = 0; k < cluster_count; k++) {
            agreement += (double)image[k] * neighbor[k];
        }
        // Unlike fmax, this keeps a NaN, by which the training loop detects divergence.
        agreement = agreement < MIN_PROBABILITY ? MIN_PROBABILITY : agreement;
        loss -= log(agreement) / image_count;
        double scale = -1 / (agreement * image_count);
        for (size_t k = 0; k < cluster_count; k++) {
            scan->gradients[offset + k] = (float)(scale * neighbor[k] + scan->entropy_gradients[k]);
            scan->gradients[neighbor_offset + offset + k] = (float)(scale * image[k]);
        }
    }
    return loss;
}

// For p = softmax(z), dL/dz = p * (dL/dp - p . dL/dp).
static void backward_softmax(Matrix probabilities, float *gradients) {
    for (int i = 0; i < probabilities.row_count; i++) {
        const float *row = matrix_get_row(probabilities, i);
        float *gradient = gradients + (size_t)i * probabilities.column_count;
        double mean_gradient = 0;
        for (int k = 0; k < probabilities.column_count; k++) {
            mean_gradient += (double)row[k] * gradient[k];
        }
        for (int k = 0; k < probabilities.column_count; k++) {
            gradient[k] = (float)(row[k] * (gradient[k] - mean_gradient));
        }
    }
}

static void sample_neighbors(ScanModel *scan, const TrainingBatch *batch) {
    int neighbor_count = scan->neighbors.neighbor_count;
    for (int i = 0; i < batch->example_count; i++) {
        Rng rng = rng_derive_by_name(batch->streams[i], "neighbor");
        const int *candidate_ids = scan->neighbors.ids + (size_t)batch->ids[i] * neighbor_count;
        scan->neighbor_ids[i] = candidate_ids[rng_next_int(&rng, neighbor_count)];
    }
}

static bool run_step(void *model, const TrainingBatch *batch, double *loss, Error *error) {
    ScanModel *scan = model;
    Backbone *backbone = &scan->backbone;
    sample_neighbors(scan, batch);
    if (!pretraining_forward_pairs(backbone, batch, scan->neighbor_ids, error)) {
        return false;
    }
    int row_count = backbone->shape.batch_size;
    const float *values = backbone->parameters.values;
    linear_forward(scan->head, values, backbone->features, row_count, scan->probabilities);
    matrix_apply_softmax(scan->probabilities, row_count, scan->head.output_count, 1);
    *loss = compute_entropy_loss(scan, batch->example_count);
    *loss += compute_consistency_loss(scan, batch->example_count);

    backward_softmax(get_probabilities(scan), scan->gradients);
    LinearBackwardArgs args = {
        .input = backbone->features,
        .output_gradient = scan->gradients,
        .row_count = row_count,
        .input_gradient = backbone->feature_gradients,
        .parameter_gradient = scan->parameter_gradient,
    };
    linear_backward(scan->head, values, &args, batch->gradient_callback);
    resnet_backward(backbone->resnet, backbone->feature_gradients, batch->gradient_callback);
    return true;
}

static int predict_cluster(void *model, const float *features) {
    ScanModel *scan = model;
    linear_forward(scan->head, scan->backbone.parameters.values, features, 1, scan->probabilities);
    return vector_argmax(scan->probabilities, scan->head.output_count);
}

static TrainingConfig get_training_config(const Json *settings) {
    TrainingConfig config = pretraining_get_training_config(settings);
    config.final_learning_rate = config.initial_learning_rate;
    return config;
}

// The neighbors of an image should be few in relation to its cluster.
static void adapt_recipe(Json *settings, int image_count, int class_count) {
    constexpr int MIN_IMAGE_COUNT_PER_NEIGHBOR = 20;
    pretraining_limit_setting(settings, "neighbors",
                              MAX(image_count / MIN_IMAGE_COUNT_PER_NEIGHBOR, 1));
    json_set(settings, "clusters", json_create_number(class_count));
}

static bool check_settings(const Json *settings, int image_count, Error *error) {
    if (json_get_int(settings, "clusters") < 2) {
        return error_set_invalid_input(
            error, "scan needs embedding.clusters, since the images have fewer than 2 classes");
    }
    int neighbor_count = json_get_int(settings, "neighbors");
    if (neighbor_count >= image_count) {
        return error_set_invalid_input(
            error, "embedding.neighbors is %d, but must be less than the %d training images",
            neighbor_count, image_count);
    }
    return true;
}

const PretrainingMethod SCAN_METHOD = {
    .objective =
        {
            .name = "scan",
            .options = OPTIONS,
            .create = create_model,
            .initialize_parameters = pretraining_initialize_parameters,
            .get_backbone = pretraining_get_backbone,
            .run_step = run_step,
            .get_outputs = get_probabilities,
            .destroy = pretraining_destroy_model,
            .count_macs = pretraining_count_pair_macs,
        },
    .display_name = "SCAN",
    .summary = "a pretrained ResNet, trained further to put nearest neighbours in one cluster",
    .recipes = {[RECIPE_PAPER] = PAPER_RECIPE, [RECIPE_SHORT] = SHORT_RECIPE},
    .short_recipe_image_count = 250'000,
    .adapt_recipe = adapt_recipe,
    .check_settings = check_settings,
    .augmentation = AUGMENTATION_RANDAUGMENT,
    .get_training_config = get_training_config,
    .create_optimizer = pretraining_create_adam,
    .set_neighbors = set_neighbors,
    .predict_cluster = predict_cluster,
};
