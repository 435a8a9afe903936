#include "experiments/learners/resnet_options.h"

#include "data/datasets/batch.h"

// The MiSAL paper's settings for ImageNet. The table's defaults are those for CIFAR.
constexpr int IMAGENET_IMAGE_SIZE = 224;
constexpr int IMAGENET_BATCH_SIZE = 50;
constexpr double IMAGENET_LEARNING_RATE = 0.01;

const Option RESNET_OPTIONS[] = {
    {.name = "stem",
     .type = OPTION_CHOICE,
     .default_value = "\"pooled\"",
     .help = "the first layers; imagenet for images larger than 64 px",
     .choices = STEM_CHOICES,
     .field = OPTION_FIELD(ResNetOptions, stem)},
    {.name = "size",
     .type = OPTION_INT,
     .help = "input width and height (default: the images' own, but at most 224)",
     .min = 8,
     .max = 1024,
     .field = OPTION_FIELD(ResNetOptions, image_size)},
    {.name = "epochs",
     .type = OPTION_INT,
     .default_value = "50",
     .help = "passes over the labelled set",
     .min = 0,
     .max = 1e6,
     .field = OPTION_FIELD(ResNetOptions, epoch_count)},
    {.name = "batch",
     .type = OPTION_INT,
     .default_value = "100",
     .help = "images per step; 50 for images larger than 64 px",
     .min = 2,
     .max = 8192,
     .field = OPTION_FIELD(ResNetOptions, batch_size)},
    {.name = "learning_rate",
     .type = OPTION_DOUBLE,
     .default_value = "0.025",
     .help = "the start of the cosine schedule; 0.01 for images larger than 64 px",
     .min = 0,
     .max = 1e9,
     .field = OPTION_FIELD(ResNetOptions, learning_rate)},
    {.name = "momentum",
     .type = OPTION_DOUBLE,
     .default_value = "0.9",
     .help = "Nesterov momentum",
     .min = 0,
     .max = 0.9999,
     .field = OPTION_FIELD(ResNetOptions, momentum)},
    {.name = "weight_decay",
     .type = OPTION_DOUBLE,
     .default_value = "0.0003",
     .help = "applies to every parameter",
     .min = 0,
     .max = 1,
     .field = OPTION_FIELD(ResNetOptions, weight_decay)},
    {.name = "dropout",
     .type = OPTION_DOUBLE,
     .default_value = "0.5",
     .help = "before the last layer",
     .min = 0,
     .max = 0.99,
     .field = OPTION_FIELD(ResNetOptions, dropout_rate)},
    {.name = "mirror",
     .type = OPTION_BOOL,
     .help = "flip training images (default: true, except for mnist and image directories)",
     .field = OPTION_FIELD(ResNetOptions, allow_horizontal_flip)},
    {.name = "weights",
     .type = OPTION_STRING,
     .help =
         "the initial backbone: a file, a directory or a hub name such as timm/resnet18.a1_in1k",
     .field = OPTION_FIELD(ResNetOptions, initial_weights)},
    {},
};

const char *const RESNET_IMAGE_DEPENDENT_KEYS[] = {"stem", "batch", "learning_rate", nullptr};

static void add_default_number(Json *options, const char *key, double value) {
    if (!json_get(options, key)) {
        json_add_number(options, key, value);
    }
}

static void add_default_stem(Json *options, StemKind stem) {
    if (!json_get(options, "stem")) {
        json_add_string(options, "stem", stem_get_name(stem));
    }
}

static ResNetOptions bind_options(const Json *json) {
    ResNetOptions options = {};
    options_bind(RESNET_OPTIONS, json, &options);
    return options;
}

// A pretrained backbone determines the stem, and gets no smaller images than it was trained on.
static bool add_backbone_defaults(Json *options, const char *model, int image_size, Error *error) {
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open(model, &files, error)) {
        return false;
    }
    StemKind stem;
    Preprocessing preprocessing;
    if (!model_read_backbone_input(&files, 0, &stem, &preprocessing, error)) {
        return error_add_context(error, "%s", model);
    }
    add_default_stem(options, stem);
    int min_image_size = MAX(image_size, preprocessing.image_size);
    add_default_number(options, "size", MIN(min_image_size, IMAGENET_IMAGE_SIZE));
    return true;
}

bool resnet_options_add_image_defaults(Json *options, const ImageSet *images, Error *error) {
    bool is_user_directory = images->kind->is_user_directory;
    int image_size = is_user_directory ? image_set_get_input_size(images, IMAGENET_IMAGE_SIZE)
                                       : IMAGENET_IMAGE_SIZE;
    const char *initial_weights = bind_options(options).initial_weights;
    if (initial_weights && !add_backbone_defaults(options, initial_weights, image_size, error)) {
        return false;
    }
    add_default_number(options, "size", image_size);
    bool is_small = image_size <= MAX_SMALL_IMAGE_SIZE &&
                    bind_options(options).image_size <= MAX_SMALL_IMAGE_SIZE;
    add_default_stem(options, is_small ? STEM_POOLED : STEM_IMAGENET);
    if (!is_small || bind_options(options).stem == STEM_IMAGENET) {
        add_default_number(options, "batch", IMAGENET_BATCH_SIZE);
        add_default_number(options, "learning_rate", IMAGENET_LEARNING_RATE);
    }
    if (is_user_directory && !json_get(options, "mirror")) {
        json_add_bool(options, "mirror", false);
    }
    return true;
}

Preprocessing resnet_options_get_preprocessing(const ResNetOptions *options,
                                               const ImageSet *images) {
    int image_size = options->image_size > 0 ? options->image_size : images->image_size;
    Preprocessing preprocessing = preprocessing_get_default(images, image_size);
    if (options->allow_horizontal_flip.is_set) {
        preprocessing.allow_horizontal_flip = options->allow_horizontal_flip.value;
    }
    // Such a backbone was trained on ImageNet's statistics.
    if (options->initial_weights && options->stem == STEM_IMAGENET) {
        static constexpr float MEAN[] = IMAGENET_MEAN;
        static constexpr float STDDEV[] = IMAGENET_STDDEV;
        preprocessing.channel_count = COUNT_OF(MEAN);
        memcpy(preprocessing.mean, MEAN, sizeof MEAN);
        memcpy(preprocessing.stddev, STDDEV, sizeof STDDEV);
    }
    return preprocessing;
}
