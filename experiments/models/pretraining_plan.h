// The settings of one pretraining, with its key and its cost.
#pragma once

#include "core/base/cpu.h"
#include "data/datasets/image_set.h"
#include "data/image/preprocessing.h"
#include "experiments/models/feature_evaluator.h"
#include "nn/objectives/pretraining_method.h"

// All pointers but `options` must outlive the plan.
typedef struct [[gnu::designated_init]] {
    const PretrainingMethod *method;
    const Json *options; // resolved against method->objective.options; other keys are ignored
    const ImageSet *images;
    ImageIds training_images;
    ImageIds held_out_images; // used only for `evaluator`
    FeatureEvaluator evaluator;
    NetworkPrecision precision;
} PretrainingRequest;

typedef struct PretrainingPlan {
    PretrainingRequest request; // with `options` set to nullptr
    // The options, completed from the recipe and the images. It is hashed, and saved in the model.
    Json *settings;
    PretrainingOptions options; // bound to `settings`
    Hash key;                   // of the settings, the precision and the training images

    // These are set only for a method that starts from a base model.
    struct PretrainingPlan *base_plan; // nullptr if the user names a file
    char *base_path;
    Hash base_key;
} PretrainingPlan;

// Fails if the options do not suit the images or the base model, and then leaves `*plan` as {}.
[[nodiscard]] bool pretraining_plan_init(PretrainingPlan *plan, const PretrainingRequest *request,
                                         Error *error);
// Accepts {}.
void pretraining_plan_deinit(PretrainingPlan *plan);

// The path in the cache at which the model is, or will be. The caller frees it.
char *pretraining_plan_find_cache_path(const PretrainingPlan *plan);
// The path of the plan's file with `extension` in the cache. The caller frees it.
char *pretraining_plan_format_cache_path(const PretrainingPlan *plan, const char *extension);

Preprocessing pretraining_plan_get_preprocessing(const PretrainingPlan *plan);
// Borrows from `plan`.
ObjectiveRequest pretraining_plan_get_objective_request(const PretrainingPlan *plan);

// Whether the base model must be trained first.
bool pretraining_plan_lacks_base(const PretrainingPlan *plan);

// Multiply-accumulates: of the whole training, with that of a missing base, and of embedding one
// image afterwards.
double pretraining_plan_count_macs(const PretrainingPlan *plan);
double pretraining_plan_count_macs_per_image(const PretrainingPlan *plan);
