#include "experiments/models/model_input.h"

#include <math.h>

#include "experiments/models/config_section.h"
#include "nn/models/tensor_names.h"

static bool is_valid_resize_ratio(double ratio) {
    return ratio >= 1 && ratio <= 4;
}

static bool read_statistics(const Json *means, const Json *stddevs, Preprocessing *preprocessing) {
    int channel_count = json_get_length(means);
    if ((channel_count != 1 && channel_count != 3) || json_get_length(stddevs) != channel_count) {
        return false;
    }
    preprocessing->channel_count = channel_count;
    for (int channel = 0; channel < channel_count; channel++) {
        float mean = (float)json_as_double(json_get_item(means, channel));
        float stddev = (float)json_as_double(json_get_item(stddevs, channel));
        if (!isfinite(mean) || !isfinite(stddev) || stddev <= 0) {
            return false;
        }
        preprocessing->mean[channel] = mean;
        preprocessing->stddev[channel] = stddev;
    }
    return true;
}

static bool read_rgb_statistics(const ModelFiles *files, ConfigSection section,
                                const char *mean_key, const char *stddev_key,
                                Preprocessing *preprocessing, Error *error) {
    const Json *object = config_get_section(files, section);
    if (read_statistics(json_get(object, mean_key), json_get(object, stddev_key), preprocessing) &&
        preprocessing->channel_count == 3) {
        return true;
    }
    return error_set_invalid_input(error, "\"%s\" and \"%s\" in %s must each give three channels",
                                   mean_key, stddev_key, config_section_get_name(section));
}

static bool read_square_size(ConfigSection section, const Json *value, ModelInput *input,
                             Error *error) {
    input->size_key = json_get_key(value);
    input->preprocessing.image_size = config_get_square_size(value);
    if (input->preprocessing.image_size == 0) {
        return config_refuse_value(section, value, "alba implements only square inputs", error);
    }
    return true;
}

static bool read_timm_size(const ModelFiles *files, ModelInput *input, Error *error) {
    const Json *fixed_size = config_get_fixed_image_size(files);
    if (fixed_size) {
        return read_square_size(SECTION_MODEL_ARGS, fixed_size, input, error);
    }
    const Json *value =
        config_get_value(config_get_section(files, SECTION_PRETRAINED_CFG), "input_size");
    if (!value) {
        return true;
    }
    const Json *height = json_get_item(value, 1);
    input->size_key = json_get_key(value);
    input->preprocessing.image_size = config_get_square_size(height);
    if (json_get_length(value) == 3 && json_as_double(json_get_first(value)) == 3 &&
        input->preprocessing.image_size > 0 && json_equals(height, json_get_next(height))) {
        return true;
    }
    return config_refuse_value(SECTION_PRETRAINED_CFG, value,
                               "alba implements only square inputs of three channels", error);
}

static bool read_timm_input(const ModelFiles *files, ModelInput *input, Error *error) {
    const Json *pretrained_cfg = config_get_section(files, SECTION_PRETRAINED_CFG);
    if (string_equals(json_get_string(pretrained_cfg, "interpolation"), "bilinear")) {
        input->preprocessing.filter = FILTER_BILINEAR;
    }
    input->preprocessing.squashes =
        string_equals(json_get_string(pretrained_cfg, "crop_mode"), "squash");
    const Json *crop_fraction = config_get_value(pretrained_cfg, "crop_pct");
    if (crop_fraction) {
        input->resize_ratio = 1 / json_as_double(crop_fraction);
    }
    if (!is_valid_resize_ratio(input->resize_ratio)) {
        return config_refuse_value(SECTION_PRETRAINED_CFG, crop_fraction, "expected 0.25 to 1",
                                   error);
    }
    bool has_statistics =
        config_get_value(pretrained_cfg, "mean") || config_get_value(pretrained_cfg, "std");
    if (has_statistics && !read_rgb_statistics(files, SECTION_PRETRAINED_CFG, "mean", "std",
                                               &input->preprocessing, error)) {
        return false;
    }
    return read_timm_size(files, input, error);
}

// What an image processor class of transformers does where its file has no key.
typedef struct [[gnu::designated_init]] {
    const char *name; // of the class, before "ImageProcessor" or "FeatureExtractor"
    int resize_size;
    bool resizes_to_square;
    bool crops_center;
    bool has_crop_fraction; // `size` is that of the crop, and crop_pct gives the resized image
    Filter filter;
} ProcessorDefaults;

static const ProcessorDefaults PROCESSORS[] = {
    {.name = "Bit", .resize_size = 224, .crops_center = true, .filter = FILTER_BICUBIC},
    {.name = "CLIP", .resize_size = 224, .crops_center = true, .filter = FILTER_BICUBIC},
    {.name = "ViT", .resize_size = 224, .resizes_to_square = true, .filter = FILTER_BILINEAR},
    {.name = "ConvNext", .resize_size = 384, .has_crop_fraction = true, .filter = FILTER_BICUBIC},
    {.name = "DeiT",
     .resize_size = 256,
     .resizes_to_square = true,
     .crops_center = true,
     .filter = FILTER_BICUBIC},
};

static bool find_processor_defaults(const ModelFiles *files, ProcessorDefaults *defaults,
                                    Error *error) {
    const Json *value = config_get_value(files->preprocessor, "image_processor_type");
    if (!value) {
        value = config_get_value(files->preprocessor, "feature_extractor_type");
    }
    bool is_vit = string_equals(json_get_string(files->config, "model_type"), "vit");
    const char *class_name = is_vit ? "ViTImageProcessor" : "BitImageProcessor";
    if (value) {
        class_name = json_is_string(value) ? json_as_string(value) : "";
    }
    for (int index = 0; index < COUNT_OF(PROCESSORS); index++) {
        AUTO_FREE char *pattern = string_format("%s@(ImageProcessor?(Fast|Pil)|FeatureExtractor)",
                                                PROCESSORS[index].name);
        if (name_matches_pattern(class_name, pattern)) {
            *defaults = PROCESSORS[index];
            return true;
        }
    }
    return config_refuse_value(
        SECTION_PREPROCESSOR, value,
        "alba implements only the processors of BiT, CLIP, ConvNeXt, ViT and DeiT", error);
}

static bool get_flag(const Json *processor, const char *key, bool default_value) {
    const Json *value = config_get_value(processor, key);
    return value ? json_is_true(value) : default_value;
}

// Returns the length of the resized image's shorter side, or 0 for a `size` of another form.
static int read_resize_size(const Json *size, bool defaults_to_square, bool *squashes) {
    OWNED(Json) *constraints = json_copy(size);
    JSON_EACH (constraint, json_is_object(size) ? size : nullptr) {
        if (json_is_null(constraint)) {
            json_remove(constraints, json_get_key(constraint));
        }
    }
    const Json *edge = json_get(constraints, "shortest_edge");
    *squashes = json_is_number(size) ? defaults_to_square : !edge;
    return config_get_square_size(edge && json_get_length(constraints) == 1 ? edge : constraints);
}

// ConvNeXt's processor crops only below 384 pixels, and otherwise resizes to a square.
static bool read_crop_fraction(const Json *processor, int image_size, ModelInput *input,
                               Error *error) {
    constexpr int MIN_UNCROPPED_SIZE = 384;
    const Json *crop_fraction = config_get_value(processor, "crop_pct");
    input->size_key = "size";
    input->preprocessing.image_size = image_size;
    input->preprocessing.squashes = image_size >= MIN_UNCROPPED_SIZE;
    if (input->preprocessing.squashes) {
        input->resize_ratio = 1;
    } else if (crop_fraction) {
        input->resize_ratio = 1 / json_as_double(crop_fraction);
    }
    if (!is_valid_resize_ratio(input->resize_ratio)) {
        return config_refuse_value(SECTION_PREPROCESSOR, crop_fraction, "expected 0.25 to 1",
                                   error);
    }
    return true;
}

static bool read_processor_sizes(const Json *processor, ProcessorDefaults defaults,
                                 ModelInput *input, Error *error) {
    Preprocessing *preprocessing = &input->preprocessing;
    preprocessing->squashes = defaults.resizes_to_square;
    int resize_size = defaults.resize_size;
    const Json *size = config_get_value(processor, "size");
    if (size) {
        resize_size = read_resize_size(
            size, get_flag(processor, "default_to_square", defaults.resizes_to_square),
            &preprocessing->squashes);
    }
    if (resize_size == 0) {
        return config_refuse_value(SECTION_PREPROCESSOR, size,
                                   "alba implements only shortest_edge and square sizes", error);
    }
    if (defaults.has_crop_fraction) {
        return read_crop_fraction(processor, resize_size, input, error);
    }
    const Json *crop_size = config_get_value(processor, "crop_size");
    if (!get_flag(processor, "do_center_crop", defaults.crops_center)) {
        preprocessing->image_size = resize_size;
        input->size_key = "size";
        preprocessing->requires_square_images = !preprocessing->squashes;
    } else if (crop_size && !read_square_size(SECTION_PREPROCESSOR, crop_size, input, error)) {
        return false;
    }
    input->resize_ratio = (double)resize_size / preprocessing->image_size;
    if (!is_valid_resize_ratio(input->resize_ratio)) {
        return error_set_invalid_input(error, "\"size\" in %s must be 1 to 4 times \"crop_size\"",
                                       MODEL_PREPROCESSOR_FILE);
    }
    return true;
}

// Pixels are always divided by 255, so another factor f is folded into the statistics:
// (f x - mean) / std = (x / 255 - mean / 255 f) / (std / 255 f).
static bool apply_rescale_factor(const Json *processor, Preprocessing *preprocessing,
                                 Error *error) {
    const Json *factor = config_get_value(processor, "rescale_factor");
    double scale = factor ? 255 * json_as_double(factor) : 1;
    if (json_is_false(json_get(processor, "do_rescale"))) {
        scale = 255;
    }
    if (!(scale >= 1e-9 && scale <= 1e9)) {
        return config_refuse_value(SECTION_PREPROCESSOR, factor, "expected a positive number",
                                   error);
    }
    for (int channel = 0; channel < 3; channel++) {
        preprocessing->mean[channel] /= (float)scale;
        preprocessing->stddev[channel] /= (float)scale;
    }
    return true;
}

static bool read_processor_input(const ModelFiles *files, ModelInput *input, Error *error) {
    constexpr int PILLOW_BILINEAR = 2;
    const Json *processor = files->preprocessor;
    Preprocessing *preprocessing = &input->preprocessing;
    preprocessing->center_rounds_down = true;
    ProcessorDefaults defaults = {};
    if (!find_processor_defaults(files, &defaults, error)) {
        return false;
    }
    preprocessing->filter = defaults.filter;
    if (config_get_value(processor, "resample")) {
        bool is_bilinear = json_get_int(processor, "resample") == PILLOW_BILINEAR;
        preprocessing->filter = is_bilinear ? FILTER_BILINEAR : FILTER_BICUBIC;
    }
    if (json_is_false(json_get(processor, "do_normalize"))) {
        for (int channel = 0; channel < 3; channel++) {
            preprocessing->mean[channel] = 0;
            preprocessing->stddev[channel] = 1;
        }
    } else if (!read_rgb_statistics(files, SECTION_PREPROCESSOR, "image_mean", "image_std",
                                    preprocessing, error)) {
        return false;
    }
    if (!apply_rescale_factor(processor, preprocessing, error)) {
        return false;
    }
    return read_processor_sizes(processor, defaults, input, error);
}

bool model_input_read_config(const ModelFiles *files, ModelInput *input, Error *error) {
    // DINO's own evaluation, which is timm's default too.
    *input = (ModelInput){
        .preprocessing = {.image_size = 224,
                          .channel_count = 3,
                          .filter = FILTER_BICUBIC,
                          .mean = IMAGENET_MEAN,
                          .stddev = IMAGENET_STDDEV},
        .resize_ratio = 8.0 / 7,
    };
    if (config_get_section(files, SECTION_PRETRAINED_CFG)) {
        return read_timm_input(files, input, error);
    }
    if (files->preprocessor) {
        return read_processor_input(files, input, error);
    }
    return true;
}

ModelInput model_input_from_preprocessing(const Preprocessing *preprocessing) {
    return (ModelInput){
        .preprocessing = *preprocessing,
        .resize_ratio = (double)preprocessing->resize_size / MAX(preprocessing->image_size, 1),
    };
}

Json *preprocessing_to_json(const Preprocessing *preprocessing) {
    Json *json = json_create_object();
    json_add_number(json, "size", preprocessing->image_size);
    json_add_number(json, "resize", preprocessing->resize_size);
    json_add_string(json, "interpolation",
                    preprocessing->filter == FILTER_BICUBIC ? "bicubic" : "bilinear");
    json_set(json, "mean", json_from_floats(preprocessing->mean, preprocessing->channel_count));
    json_set(json, "std", json_from_floats(preprocessing->stddev, preprocessing->channel_count));
    if (preprocessing->squashes) {
        json_add_bool(json, "squash", true);
    }
    return json;
}

bool preprocessing_from_json(const Json *json, Preprocessing *preprocessing, Error *error) {
    JSON_EACH (value, json_is_object(json) ? json : nullptr) {
        if (!name_matches_pattern(json_get_key(value),
                                  "size|resize|interpolation|mean|std|squash")) {
            return error_set_invalid_input(error, "its preprocessing has the unknown key \"%s\"",
                                           json_get_key(value));
        }
    }
    const char *interpolation = json_get_string(json, "interpolation");
    bool is_bicubic = string_equals(interpolation, "bicubic");
    if (!is_bicubic && !string_equals(interpolation, "bilinear")) {
        return error_set_invalid_input(
            error, "its preprocessing has the unknown interpolation \"%s\"", interpolation);
    }
    *preprocessing = (Preprocessing){
        .image_size = json_get_int(json, "size"),
        .resize_size = json_get_int(json, "resize"),
        .squashes = json_get_bool(json, "squash"),
        .filter = is_bicubic ? FILTER_BICUBIC : FILTER_BILINEAR,
    };
    if (!is_valid_resize_ratio(model_input_from_preprocessing(preprocessing).resize_ratio) ||
        !read_statistics(json_get(json, "mean"), json_get(json, "std"), preprocessing)) {
        return error_set_invalid_input(
            error, "its preprocessing has an invalid size, resize, mean or std");
    }
    return true;
}

bool model_input_get_preprocessing(const ModelInput *input, int requested_size, int patch_size,
                                   Preprocessing *preprocessing, Error *error) {
    constexpr int MIN_SIZE = 8;
    constexpr int MAX_SIZE = 2048;
    const char *size_key = input->size_key ? input->size_key : "size";
    int size = requested_size ? requested_size : input->preprocessing.image_size;
    if (size < MIN_SIZE || size > MAX_SIZE) {
        return error_set_invalid_input(error,
                                       "its \"%s\" of %d is outside the limits of %d to %d pixels",
                                       size_key, size, MIN_SIZE, MAX_SIZE);
    }
    if (!requested_size && input->size_key && size % patch_size != 0) {
        return error_set_invalid_input(
            error,
            "its \"%s\" of %d is not a multiple of its patch size of %d; set "
            "embedding.size",
            size_key, size, patch_size);
    }
    *preprocessing = input->preprocessing;
    preprocessing->image_size = patch_size * (int)fmax(round((double)size / patch_size), 1);
    preprocessing->resize_size = (int)floor(preprocessing->image_size * input->resize_ratio + 1e-9);
    return true;
}
