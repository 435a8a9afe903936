// A pretraining method: an objective that needs no labels, with its recipes and its optimizer.
//
// `settings` is a JSON object with the keys of the method's options: a recipe, overridden by the
// defaults that depend on the images, and then by the user's options. Store keys hash it.
#pragma once

#include "nn/train/objective.h"
#include "nn/train/schedule.h"

typedef enum : int {
    RECIPE_UNSET = -1,
    RECIPE_PAPER,
    RECIPE_SHORT,
    RECIPE_COUNT
} PretrainingRecipe;

// The options that every method has.
typedef struct {
    PretrainingRecipe recipe;
    int epoch_count;
    int batch_size;
    double learning_rate;
    double weight_decay;
    double temperature; // only with PRETRAINING_PROJECTION_OPTIONS, as is `quick_start`
    bool quick_start;
    StemKind stem;
    int architecture; // for resnet_get_spec
    int image_size;
    OptionalBool allow_horizontal_flip;
    int seed;
    int monitor_count;
    const char *model_path;
} PretrainingOptions;

// Reads those options from resolved options or from settings. An absent one is RECIPE_UNSET, 0 or
// nullptr. `model_path` borrows from `settings`.
PretrainingOptions pretraining_bind_options(const Json *settings);

typedef enum {
    AUGMENTATION_SUPERVISED,
    AUGMENTATION_STRONG,     // random resized crops and color distortion
    AUGMENTATION_RANDAUGMENT // with Cutout
} AugmentationKind;

// The neighbors of the image `id` start at ids[id * neighbor_count].
typedef struct [[gnu::designated_init]] {
    const int *ids;
    int neighbor_count;
} NeighborTable;

typedef struct [[gnu::designated_init]] {
    // Its name is also the embedding method's, the store kind, the cache directory, the random
    // stream's name and the model file's "model".
    Objective objective;
    const char *display_name; // for messages
    const char *summary;
    // Default settings, as JSON text like an Option's default. The key order is hashed.
    const char *recipes[RECIPE_COUNT];
    // The short recipe has no "epochs": it processes this many images in all.
    int short_recipe_image_count;
    // Optional. Changes a recipe's defaults to suit the data. `class_count` is 0 if it is unknown.
    void (*adapt_recipe)(Json *settings, int image_count, int class_count);
    // Optional. Fails if complete settings do not suit the data.
    bool (*check_settings)(const Json *settings, int image_count, Error *error);
    AugmentationKind augmentation;
    TrainingConfig (*get_training_config)(const Json *settings);
    Optimizer *(*create_optimizer)(const Json *settings, Backbone *backbone);
    // Only for a method that starts from the pretrained backbone in its option "base". It borrows
    // each image's "neighbors" nearest neighbors in that backbone's embedding.
    void (*set_neighbors)(void *model, NeighborTable neighbors);
    // Optional. The cluster, below "clusters", of an image with these backbone features.
    int (*predict_cluster)(void *model, const float *features);
} PretrainingMethod;

constexpr int PRETRAINING_MAX_BATCH_SIZE = 8192;
constexpr double PRETRAINING_SGD_MOMENTUM = 0.9;
constexpr int PAIR_VIEW_COUNT = 2;

// Shared members of a PretrainingMethod. The model's first member must be its Backbone, whose
// allocation list owns all its buffers.
Backbone *pretraining_get_backbone(void *model);
void pretraining_initialize_parameters(void *model, Rng rng);
void pretraining_destroy_model(void *model);
// A cosine schedule, which `quick_start` gives a warm-up.
TrainingConfig pretraining_get_training_config(const Json *settings);
Optimizer *pretraining_create_sgd(const Json *settings, Backbone *backbone);
Optimizer *pretraining_create_adam(const Json *settings, Backbone *backbone);
// For a method that trains on two views of each example, with a head of negligible cost.
double pretraining_count_pair_macs(const ObjectiveRequest *request);

// Lowers the integer at `key` to `max_value`.
void pretraining_limit_setting(Json *settings, const char *key, int max_value);

// Loads an augmented image of each of `ids`, which has one entry for each example. Each
// `view_index` gives an independent augmentation.
[[nodiscard]] bool pretraining_load_view(const TrainingBatch *batch, const int *ids, int view_index,
                                         float *images, Error *error);
float *pretraining_get_image(const Backbone *backbone, int image_index);
// The shape of a backbone whose batch has two views of each example.
ResNetShape pretraining_get_pair_shape(const ObjectiveRequest *request);
// Computes the features of a view of each example, and then of a view of each of `second_ids`.
[[nodiscard]] bool pretraining_forward_pairs(Backbone *backbone, const TrainingBatch *batch,
                                             const int *second_ids, Error *error);

// A method's option table is PRETRAINING_SCHEDULE_OPTIONS, its own options, and then
// PRETRAINING_INPUT_OPTIONS. It binds to a struct whose first member is a PretrainingOptions.
#define PRETRAINING_SCHEDULE_OPTIONS                                                               \
    {.name = "recipe",                                                                             \
     .type = OPTION_CHOICE,                                                                        \
     .help = "the full-length training (default), or one for two cores (default for image files)", \
     .choices = "paper|short",                                                                     \
     .field = OPTION_FIELD(PretrainingOptions, recipe)},                                           \
        {.name = "epochs",                                                                         \
         .type = OPTION_INT,                                                                       \
         .help = "overrides the recipe's epoch count",                                             \
         .min = 0,                                                                                 \
         .max = 1e6,                                                                               \
         .field = OPTION_FIELD(PretrainingOptions, epoch_count)},                                  \
        {.name = "batch",                                                                          \
         .type = OPTION_INT,                                                                       \
         .help = "images per step, each counted once for all its views",                           \
         .min = 2,                                                                                 \
         .max = PRETRAINING_MAX_BATCH_SIZE,                                                        \
         .field = OPTION_FIELD(PretrainingOptions, batch_size)},                                   \
        {.name = "learning_rate",                                                                  \
         .type = OPTION_DOUBLE,                                                                    \
         .help = "the start of a cosine schedule to a thousandth of it; constant for scan",        \
         .min = 0,                                                                                 \
         .max = 1e9,                                                                               \
         .field = OPTION_FIELD(PretrainingOptions, learning_rate)},                                \
    {                                                                                              \
        .name = "weight_decay", .type = OPTION_DOUBLE, .help = "applies to every parameter",       \
        .min = 0, .max = 1, .field = OPTION_FIELD(PretrainingOptions, weight_decay)                \
    }

// Those of a method that is built on a ProjectionModel.
#define PRETRAINING_PROJECTION_OPTIONS                                                             \
    {.name = "temperature",                                                                        \
     .type = OPTION_DOUBLE,                                                                        \
     .help = "of the loss",                                                                        \
     .min = 1e-3,                                                                                  \
     .max = 100,                                                                                   \
     .field = OPTION_FIELD(PretrainingOptions, temperature)},                                      \
    {                                                                                              \
        .name = "quick_start", .type = OPTION_BOOL,                                                \
        .help =                                                                                    \
            "for a short training: a warm-up, batch norm in the head, small residual branches",    \
        .field = OPTION_FIELD(PretrainingOptions, quick_start)                                     \
    }

#define PRETRAINING_HIDDEN_OPTION(Options)                                                         \
    {.name = "hidden",                                                                             \
     .type = OPTION_INT,                                                                           \
     .help = "the width of the head's hidden layer",                                               \
     .min = 1,                                                                                     \
     .max = 2048,                                                                                  \
     .field = OPTION_FIELD(Options, hidden_count)}

#define PRETRAINING_INPUT_OPTIONS                                                                  \
    {.name = "stem",                                                                               \
     .type = OPTION_CHOICE,                                                                        \
     .help = "the first layers (default: the recipe's, or imagenet for images above 64 pixels)",   \
     .choices = STEM_CHOICES,                                                                      \
     .field = OPTION_FIELD(PretrainingOptions, stem)},                                             \
        {.name = "architecture",                                                                   \
         .type = OPTION_CHOICE,                                                                    \
         .help = "of the backbone (default: resnet18)",                                            \
         .choices = RESNET_CHOICES,                                                                \
         .field = OPTION_FIELD(PretrainingOptions, architecture)},                                 \
        {.name = "size",                                                                           \
         .type = OPTION_INT,                                                                       \
         .help = "input width and height in pixels (default: the images' own, up to 64)",          \
         .min = 8,                                                                                 \
         .max = 1024,                                                                              \
         .field = OPTION_FIELD(PretrainingOptions, image_size)},                                   \
        {.name = "mirror",                                                                         \
         .type = OPTION_BOOL,                                                                      \
         .help = "flip views (default: false for a directory and for mnist, else true)",           \
         .field = OPTION_FIELD(PretrainingOptions, allow_horizontal_flip)},                        \
        {.name = "seed",                                                                           \
         .type = OPTION_INT,                                                                       \
         .default_value = "1",                                                                     \
         .help = "of the pretraining, which all seeds of a run share",                             \
         .min = 0,                                                                                 \
         .max = INT32_MAX,                                                                         \
         .field = OPTION_FIELD(PretrainingOptions, seed)},                                         \
        {.name = "monitor",                                                                        \
         .type = OPTION_INT,                                                                       \
         .default_value = "10",                                                                    \
         .help = "measure k-NN accuracy this many times, where there are labels",                  \
         .min = 0,                                                                                 \
         .max = 1e6,                                                                               \
         .field = OPTION_FIELD(PretrainingOptions, monitor_count)},                                \
    {                                                                                              \
        .name = "model", .type = OPTION_STRING,                                                    \
        .help = "use this pretrained model file, and train none",                                  \
        .field = OPTION_FIELD(PretrainingOptions, model_path)                                      \
    }
