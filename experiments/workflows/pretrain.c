#include "experiments/workflows/pretrain.h"

#include "experiments/workflows/command_context.h"
#include "experiments/workflows/model_output.h"
#include "nn/objectives/registry.h"

static CommandContext *create_context(const PretrainRequest *request, Error *error) {
    OWNED(Json) *settings = json_create_object();
    Json *embedding = json_add_object(settings, "embedding");
    json_add_string(embedding, "method",
                    pretraining_get_method(request->method_index)->objective.name);
    json_add_number(embedding, "seed", request->seed);
    CommandContextRequest context_request = {
        .settings = settings,
        .dataset = request->dataset,
        .assignments = request->assignments,
        .data_directory = request->data_directory,
        .seed = request->seed,
    };
    return command_context_create(&context_request, error);
}

static const PretrainingMethod *find_method(const EmbeddingConfig *embedding, Error *error) {
    const PretrainingMethod *method = pretraining_find_method(embedding->method->name);
    if (!method) {
        error_set(error, ERROR_INVALID_INPUT,
                  "the %s embedding is not trained; " PARAMETER_NAME(
                      "method") " is one of " PRETRAINING_METHOD_CHOICES,
                  embedding->method->name);
        return nullptr;
    }
    if (pretraining_bind_options(embedding->json).model_path) {
        error_set(error, ERROR_INVALID_INPUT,
                  "pretrain trains a new %s model; leave embedding.model unset",
                  method->display_name);
        return nullptr;
    }
    return method;
}

static bool check_base_is_kept(const PretrainingPlan *plan, const char *output_path, Error *error) {
    AUTO_FREE char *base_path = plan->base_path ? realpath(plan->base_path, nullptr) : nullptr;
    AUTO_FREE char *real_output_path = realpath(output_path, nullptr);
    if (base_path && real_output_path && string_equals(base_path, real_output_path)) {
        return error_set_invalid_input(
            error, "%s is the base model, which would be lost; name another " PARAMETER_NAME("out"),
            output_path);
    }
    return true;
}

bool workflow_pretrain_model(const PretrainRequest *request, PretrainingResult *result,
                             Error *error) {
    *result = (PretrainingResult){};
    OWNED(CommandContext) *context = create_context(request, error);
    if (!context) {
        return false;
    }
    if (!model_output_check_replaceable(request->output_path, MODEL_ROLE_PRETRAINED, error)) {
        return false;
    }
    const DatasetContext *dataset_context = &context->dataset_context;
    const PretrainingMethod *method = find_method(dataset_context->embedding, error);
    if (!method) {
        return false;
    }
    const Subset *subset = &context->subset;
    PretrainingRequest plan_request = {
        .method = method,
        .options = dataset_context->embedding->json,
        .images = dataset_context->images,
        .training_images = {.ids = subset->pool_ids, .count = subset->pool_count},
        .held_out_images = {.ids = subset->test_ids, .count = subset->test_count},
        .evaluator = dataset_context->evaluator,
        .precision = dataset_context->precision,
    };
    [[gnu::cleanup(pretraining_plan_deinit)]] PretrainingPlan plan = {};
    if (!pretraining_plan_init(&plan, &plan_request, error) ||
        !check_base_is_kept(&plan, request->output_path, error)) {
        return false;
    }
    return pretraining_train_output_model(&plan, request->output_path, result, error);
}
