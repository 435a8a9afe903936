// A ResNet, trained on the labeled images by the MiSAL paper's protocol.
#include <assert.h>

#include "core/base/progress.h"
#include "experiments/benchmark/benchmark.h"
#include "experiments/learners/resnet_initial_weights.h"
#include "experiments/learners/resnet_options.h"
#include "experiments/learners/saved_backbone.h"
#include "nn/objectives/classifier.h"
#include "nn/train/sgd.h"

constexpr double MIN_CHECKPOINT_INTERVAL_SECONDS = 10;

typedef struct ResNetModel ResNetModel;

// One network, with its activation buffers, serves all models of a trainer in turn.
typedef struct {
    Classifier *classifier;
    const ResNetModel *resident_model; // whose parameters `classifier` holds; or nullptr
    bool has_initial_weights_hash;
    Hash initial_weights_hash;
    NetworkSpeed speed;
} ResNetWorkspace;

struct ResNetModel {
    ResNetWorkspace *workspace;
    BatchLoader loader;
    float *parameters;
};

static ResNetWorkspace *get_workspace(Trainer *trainer) {
    if (!trainer->workspace) {
        trainer->workspace = NEW(ResNetWorkspace, 1);
    }
    return trainer->workspace;
}

static void destroy_workspace(void *opaque_workspace) {
    ResNetWorkspace *workspace = opaque_workspace;
    classifier_destroy(workspace->classifier);
    free(workspace);
}

static BatchLoader get_loader(const Trainer *trainer) {
    const ImageSet *images = trainer->dataset_context->images;
    return (BatchLoader){
        .images = images,
        .preprocessing = resnet_options_get_preprocessing(trainer->config->options, images),
    };
}

static const ResNetSpec *get_spec(const Trainer *trainer) {
    return resnet_get_spec(options_find_choice(RESNET_CHOICES, trainer->config->learner->name));
}

static ResNetShape get_shape(const Trainer *trainer) {
    const ResNetOptions *options = trainer->config->options;
    Preprocessing preprocessing = get_loader(trainer).preprocessing;
    return (ResNetShape){
        .spec = get_spec(trainer),
        .stem = options->stem,
        .image_size = preprocessing.image_size,
        .channel_count = preprocessing.channel_count,
        .batch_size = options->batch_size,
        .kernels = kernels_get_for_isa(cpu_get_isa(), trainer->dataset_context->precision.resolved),
        .backend = trainer->dataset_context->precision.backend,
    };
}

static double get_dropout_rate(const LearnerConfig *config) {
    const ResNetOptions *options = config->options;
    return options->dropout_rate;
}

// `row_indices` may be nullptr for all rows. The caller frees the result.
static int *list_image_ids(const FeatureProvider *provider, const int *row_indices, int row_count) {
    int *image_ids = NEW(int, row_count);
    for (int i = 0; i < row_count; i++) {
        image_ids[i] = provider->subset.pool_ids[row_indices ? row_indices[i] : i];
    }
    return image_ids;
}

static bool extend_key_by_initial_weights(Trainer *trainer, const char *model, Hash *key,
                                          Error *error) {
    ResNetWorkspace *workspace = get_workspace(trainer);
    if (!workspace->has_initial_weights_hash) {
        [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
        if (!model_files_open(model, &files, error)) {
            return false;
        }
        workspace->initial_weights_hash = model_files_hash(&files);
        workspace->has_initial_weights_hash = true;
    }
    *key = hash_join(*key, workspace->initial_weights_hash);
    return true;
}

static bool extend_key(Trainer *trainer, Hash *key, Error *error) {
    const ResNetOptions *options = trainer->config->options;
    const DatasetContext *context = trainer->dataset_context;
    OWNED(Json) *hashed_options = json_copy(trainer->config->json);
    // Format version 1 stores a directory's mirrored networks under keys without "mirror".
    if (context->images->kind->is_user_directory && options->allow_horizontal_flip.value) {
        json_remove(hashed_options, "mirror");
    }
    *key = hash_json(*key, hashed_options);
    *key = network_precision_extend_key(context->precision, *key);
    if (image_set_is_file_backed(context->images) &&
        preprocessing_preserves_whole_image(context->images, options->image_size)) {
        *key = hash_string(*key, "whole images");
    }
    if (!options->initial_weights) {
        return true;
    }
    return extend_key_by_initial_weights(trainer, options->initial_weights, key, error);
}

static bool run_training(const LearnerTrainingRequest *request, Classifier *classifier, Rng rng,
                         TrainingReport *report, Error *error) {
    if (request->checkpoint_path &&
        !file_create_directory(request->provider->store.directory, error)) {
        return false;
    }
    const ResNetOptions *options = request->trainer->config->options;
    Backbone *backbone = &classifier->backbone;
    LabeledExamples examples = request->examples;
    AUTO_FREE int *image_ids =
        list_image_ids(request->provider, examples.row_indices, examples.example_count);
    BatchLoader loader = get_loader(request->trainer);
    SgdConfig sgd_config = {
        .momentum = options->momentum, .weight_decay = options->weight_decay, .use_nesterov = true};
    OWNED(Optimizer) *optimizer =
        sgd_create_optimizer(backbone->shape.kernels, &backbone->parameters, sgd_config);
    TrainingRequest training = {
        .objective = &CLASSIFIER_OBJECTIVE,
        .model = classifier,
        .optimizer = optimizer,
        .examples = {.images = {.fill = batch_loader_fill, .context = &loader},
                     .ids = image_ids,
                     .labels = examples.labels,
                     .example_count = examples.example_count},
        .config = {.epoch_count = options->epoch_count,
                   .batch_size = options->batch_size,
                   .initial_learning_rate = options->learning_rate},
        .rng = rng,
        .checkpoint_path = request->checkpoint_path,
        .min_checkpoint_interval_seconds = MIN_CHECKPOINT_INTERVAL_SECONDS,
    };
    log_info("  training %s on %d label%s", backbone->shape.spec->name, examples.example_count,
             examples.example_count > 1 ? "s" : "");
    return training_run(&training, report, error);
}

static bool read_or_train_parameters(const LearnerTrainingRequest *request, Classifier *classifier,
                                     TrainingReport *report, Error *error) {
    const Store *store = &request->provider->store;
    Parameters *parameters = &classifier->backbone.parameters;
    ByteView content = {.data = parameters->values,
                        .size = parameters->value_count * sizeof(float)};
    StoreLookup lookup =
        store_get_into(store, "network", request->key, parameters->values, content.size, error);
    if (lookup != STORE_MISSING) {
        return lookup == STORE_FOUND;
    }
    const ResNetOptions *options = request->trainer->config->options;
    Rng rng = rng_create(request->provider->seed);
    parameters_initialize_values(parameters, rng_derive_by_name(rng, "weights"));
    if (options->initial_weights &&
        !resnet_load_initial_weights(options, request->trainer->dataset_context,
                                     &classifier->backbone, error)) {
        return false;
    }
    if (request->examples.example_count == 0) {
        return true;
    }
    if (!run_training(request, classifier, rng_derive_by_name(rng, "training"), report, error)) {
        return false;
    }
    if (!request->should_store_model) {
        return true;
    }
    return store_put(store, "network", request->key, content, error);
}

static LearnerModel *train_model(const LearnerTrainingRequest *request, TrainingReport *report,
                                 Error *error) {
    Trainer *trainer = request->trainer;
    ResNetWorkspace *workspace = get_workspace(trainer);
    int class_count = request->provider->class_count;
    if (!workspace->classifier) {
        float dropout_rate = (float)get_dropout_rate(trainer->config);
        workspace->classifier = classifier_create(get_shape(trainer), class_count, dropout_rate);
    }
    assert(workspace->classifier->head.output_count == class_count);
    workspace->resident_model = nullptr;
    if (!read_or_train_parameters(request, workspace->classifier, report, error)) {
        return nullptr;
    }
    const Parameters *parameters = &workspace->classifier->backbone.parameters;
    ResNetModel *model = NEW(ResNetModel, 1);
    *model = (ResNetModel){
        .workspace = workspace,
        .loader = get_loader(trainer),
        .parameters = NEW_ALIGNED(float, parameters->value_count),
    };
    memcpy(model->parameters, parameters->values, parameters->value_count * sizeof(float));
    workspace->resident_model = model;
    return model;
}

static void destroy_model(LearnerModel *opaque_model) {
    ResNetModel *model = opaque_model;
    if (model->workspace->resident_model == model) {
        model->workspace->resident_model = nullptr;
    }
    free(model->parameters);
    free(model);
}

static LinearHead get_head(const LearnerModel *opaque_model) {
    const ResNetModel *model = opaque_model;
    Linear head = model->workspace->classifier->head;
    return (LinearHead){.parameters = model->parameters + head.offset,
                        .feature_count = head.input_count};
}

// Copies the model's parameters into the shared network only if that holds another model's.
static Backbone *make_model_resident(const ResNetModel *model) {
    ResNetWorkspace *workspace = model->workspace;
    Backbone *backbone = &workspace->classifier->backbone;
    if (workspace->resident_model != model) {
        memcpy(backbone->parameters.values, model->parameters,
               backbone->parameters.value_count * sizeof(float));
        workspace->resident_model = model;
    }
    return backbone;
}

static bool extract_features(LearnerModel *opaque_model, FeatureProvider *provider,
                             ExampleSet examples, AllocationList *allocations, Matrix *features,
                             Error *error) {
    const ResNetModel *model = opaque_model;
    Backbone *backbone = make_model_resident(model);
    int image_count = examples.example_count;
    const int *image_ids = examples.indices;
    if (examples.split == SPLIT_POOL) {
        image_ids = allocation_list_add(allocations,
                                        list_image_ids(provider, examples.indices, image_count));
    }
    float *values = ALLOCATION_LIST_NEW_ALIGNED(allocations, float,
                                                (size_t)image_count * backbone->feature_count);
    *features =
        (Matrix){.data = values, .row_count = image_count, .column_count = backbone->feature_count};
    ImageSource source = {.fill = batch_loader_fill, .context = &model->loader};
    return backbone_extract_features(backbone, source, image_ids, image_count, values, error);
}

static bool save_model(const SaveRequest *request, Error *error) {
    const ResNetModel *model = request->model;
    const Backbone *backbone = make_model_resident(model);
    ModelDescription description = request->description;
    description.has_backbone = true;
    description.stem = backbone->shape.stem;
    description.preprocessing = model->loader.preprocessing;

    int example_count = request->examples.example_count;
    AUTO_FREE int *image_ids =
        list_image_ids(request->provider, request->examples.row_indices, example_count);
    [[gnu::cleanup(model_provenance_deinit)]] ModelProvenance provenance =
        model_provenance_from_images(model->loader.images,
                                     (ImageIds){.ids = image_ids, .count = example_count});
    return model_file_write(request->path, &backbone->parameters, &description, &provenance, error);
}

static bool load_features(const LoadRequest *request, AllocationList *allocations, Matrix *features,
                          Error *error) {
    return saved_backbone_extract_features(request, allocations, features, error) != nullptr;
}

static bool measure_speed(Trainer *trainer, Error *error) {
    constexpr double BENCHMARK_SECONDS = 1;
    BatchLoader loader = get_loader(trainer);
    return benchmark_measure_network(get_shape(trainer), &loader, BENCHMARK_SECONDS,
                                     &get_workspace(trainer)->speed, error);
}

static LearnerCost estimate_cost(const Trainer *trainer, int labeled_count) {
    constexpr double INITIALIZATION_SECONDS = 0.2;
    const ResNetOptions *options = trainer->config->options;
    const ResNetWorkspace *workspace = trainer->workspace;
    int step_count = training_count_steps_per_epoch(labeled_count, options->batch_size);
    double image_count = (double)options->epoch_count * step_count * options->batch_size;
    return (LearnerCost){
        .training_seconds = image_count / workspace->speed.training_rate + INITIALIZATION_SECONDS,
        .inference_images_per_second = workspace->speed.inference_rate,
        .learned_feature_count = resnet_get_feature_count(get_spec(trainer)),
        .memory_bytes = workspace->speed.training_bytes,
    };
}

#define RESNET_LEARNER(depth)                                                                      \
    {                                                                                              \
        .name = "resnet" #depth,                                                                   \
        .summary = "ResNet-" #depth ", trained from its initial weights on each labelled set",     \
        .options = RESNET_OPTIONS,                                                                 \
        .options_bytes = sizeof(ResNetOptions),                                                    \
        .has_learned_features = true,                                                              \
        .is_expensive = true,                                                                      \
        .train = train_model,                                                                      \
        .destroy_model = destroy_model,                                                            \
        .get_head = get_head,                                                                      \
        .extract_features = extract_features,                                                      \
        .get_dropout_rate = get_dropout_rate,                                                      \
        .destroy_workspace = destroy_workspace,                                                    \
        .extend_key = extend_key,                                                                  \
        .add_image_defaults = resnet_options_add_image_defaults,                                   \
        .image_dependent_keys = RESNET_IMAGE_DEPENDENT_KEYS,                                       \
        .save = save_model,                                                                        \
        .load_features = load_features,                                                            \
        .measure_speed = measure_speed,                                                            \
        .estimate_cost = estimate_cost,                                                            \
    }

const Learner RESNET18_LEARNER = RESNET_LEARNER(18);
const Learner RESNET34_LEARNER = RESNET_LEARNER(34);
const Learner RESNET50_LEARNER = RESNET_LEARNER(50);
