#include "experiments/models/pretraining_plan.h"

#include "core/os/cache.h"
#include "data/datasets/batch.h"
#include "experiments/models/pretraining_base.h"
#include "experiments/store/store.h"

constexpr int SHORT_RECIPE_MAX_EPOCH_COUNT = 200;

static PretrainingRecipe select_recipe(const PretrainingRequest *request) {
    PretrainingRecipe recipe = pretraining_bind_options(request->options).recipe;
    if (recipe != RECIPE_UNSET) {
        return recipe;
    }
    return image_set_is_file_backed(request->images) ? RECIPE_SHORT : RECIPE_PAPER;
}

// The order in which keys are added here and in create_settings is part of the key.
static Json *create_default_settings(const PretrainingRequest *request) {
    const ImageSet *images = request->images;
    PretrainingRecipe recipe = select_recipe(request);
    Json *settings = json_parse_trusted(request->method->recipes[recipe]);
    json_set(settings, "size",
             json_create_number(image_set_get_input_size(images, MAX_SMALL_IMAGE_SIZE)));
    if (!image_set_has_small_images(images)) {
        json_set(settings, "stem", json_create_string(stem_get_name(STEM_IMAGENET)));
    }
    if (recipe == RECIPE_SHORT) {
        int image_count = MAX(request->training_images.count, 1);
        int epoch_count = CEIL_DIV(request->method->short_recipe_image_count, image_count);
        json_set(settings, "epochs",
                 json_create_number(MIN(epoch_count, SHORT_RECIPE_MAX_EPOCH_COUNT)));
    }
    if (images->kind->is_user_directory) {
        json_set(settings, "mirror", json_create_bool(images->kind->allow_horizontal_flip));
    }
    if (request->method->adapt_recipe) {
        int class_count = images->kind->is_user_directory ? request->evaluator.class_count
                                                          : images->kind->shape.class_count;
        request->method->adapt_recipe(settings, request->training_images.count, class_count);
    }
    return settings;
}

static Json *create_settings(const PretrainingRequest *request) {
    constexpr int MIN_BATCH_SIZE = 2;
    Json *settings = create_default_settings(request);
    for (const Option *option = request->method->objective.options; option->name; option++) {
        const Json *value = json_get(request->options, option->name);
        if (value && !string_equals(option->name, "recipe")) {
            json_set(settings, option->name, json_copy(value));
        }
    }
    // A larger batch would repeat an image, which a contrastive loss takes for another one.
    int requested_batch_size = json_get_int(settings, "batch");
    int batch_size = MIN(requested_batch_size, request->training_images.count);
    json_set(settings, "batch", json_create_number(MAX(batch_size, MIN_BATCH_SIZE)));
    return settings;
}

static Hash compute_key(const PretrainingPlan *plan, bool omits_mirror) {
    const PretrainingRequest *request = &plan->request;
    OWNED(Json) *hashed_settings = json_copy(plan->settings);
    json_remove(hashed_settings, "monitor");
    if (omits_mirror) {
        json_remove(hashed_settings, "mirror");
    }
    Hash key = hash_json(store_create_key(request->method->objective.name), hashed_settings);
    key = network_precision_extend_key(request->precision, key);
    key = hash_string(key, request->images->kind->name);
    ImageIds training_images = request->training_images;
    return hash_join(
        key, image_set_hash_images(request->images, training_images.ids, training_images.count));
}

// Existing caches hold a directory's training with flips under two keys: without "mirror", which is
// the key that alba writes, and with "mirror" true.
static bool has_alias_key(const PretrainingPlan *plan) {
    return plan->request.images->kind->is_user_directory &&
           plan->options.allow_horizontal_flip.value;
}

static bool complete_settings(PretrainingPlan *plan, Error *error) {
    const PretrainingMethod *method = plan->request.method;
    if (method->check_settings &&
        !method->check_settings(plan->settings, plan->request.training_images.count, error)) {
        return false;
    }
    return !method->set_neighbors || pretraining_base_resolve(plan, error);
}

bool pretraining_plan_init(PretrainingPlan *plan, const PretrainingRequest *request, Error *error) {
    *plan = (PretrainingPlan){.request = *request, .settings = create_settings(request)};
    if (!complete_settings(plan, error)) {
        pretraining_plan_deinit(plan);
        return false;
    }
    plan->request.options = nullptr;
    plan->options = pretraining_bind_options(plan->settings);
    plan->key = compute_key(plan, has_alias_key(plan));
    return true;
}

void pretraining_plan_deinit(PretrainingPlan *plan) {
    if (plan->base_plan) {
        pretraining_plan_deinit(plan->base_plan);
    }
    free(plan->base_plan);
    free(plan->base_path);
    json_destroy(plan->settings);
    *plan = (PretrainingPlan){};
}

static char *format_cache_path(const PretrainingPlan *plan, Hash key, const char *extension) {
    return string_format("%s/%s/%s.%s", cache_get_directory(), plan->request.method->objective.name,
                         hash_to_hex(key).digits, extension);
}

char *pretraining_plan_format_cache_path(const PretrainingPlan *plan, const char *extension) {
    return format_cache_path(plan, plan->key, extension);
}

char *pretraining_plan_find_cache_path(const PretrainingPlan *plan) {
    AUTO_FREE char *path = format_cache_path(plan, plan->key, "safetensors");
    if (has_alias_key(plan) && file_is_absent(path)) {
        AUTO_FREE char *alias_path =
            format_cache_path(plan, compute_key(plan, false), "safetensors");
        if (file_exists(alias_path)) {
            return TAKE(alias_path);
        }
    }
    return TAKE(path);
}

Preprocessing pretraining_plan_get_preprocessing(const PretrainingPlan *plan) {
    Preprocessing preprocessing =
        preprocessing_get_default(plan->request.images, plan->options.image_size);
    if (plan->request.method->augmentation == AUGMENTATION_STRONG) {
        preprocessing.augmentation = STRONG_AUGMENTATION;
    } else if (plan->request.method->augmentation == AUGMENTATION_RANDAUGMENT) {
        // Photographs keep their random crop, which is square like the evaluation transform's.
        double min_crop_area_fraction = preprocessing.augmentation.min_crop_area_fraction;
        preprocessing.augmentation = RANDAUGMENT_AUGMENTATION;
        preprocessing.augmentation.min_crop_area_fraction = min_crop_area_fraction;
    }
    if (plan->options.allow_horizontal_flip.is_set) {
        preprocessing.allow_horizontal_flip = plan->options.allow_horizontal_flip.value;
    }
    return preprocessing;
}

ObjectiveRequest pretraining_plan_get_objective_request(const PretrainingPlan *plan) {
    ResNetShape shape = {
        .spec = resnet_get_spec(plan->options.architecture),
        .stem = plan->options.stem,
        .image_size = plan->options.image_size,
        .channel_count = plan->request.images->channel_count,
        .batch_size = plan->options.batch_size,
        .kernels = kernels_get_for_isa(cpu_get_isa(), plan->request.precision.resolved),
        .backend = plan->request.precision.backend,
    };
    return (ObjectiveRequest){.shape = shape, .settings = plan->settings};
}

bool pretraining_plan_lacks_base(const PretrainingPlan *plan) {
    return plan->base_plan && file_is_absent(plan->base_path);
}

double pretraining_plan_count_macs(const PretrainingPlan *plan) {
    ObjectiveRequest objective_request = pretraining_plan_get_objective_request(plan);
    double macs_per_example = plan->request.method->objective.count_macs(&objective_request);
    double mac_count =
        macs_per_example * plan->request.training_images.count * plan->options.epoch_count;
    if (pretraining_plan_lacks_base(plan)) {
        mac_count += pretraining_plan_count_macs(plan->base_plan);
    }
    return mac_count;
}

double pretraining_plan_count_macs_per_image(const PretrainingPlan *plan) {
    return resnet_count_macs(pretraining_plan_get_objective_request(plan).shape);
}
