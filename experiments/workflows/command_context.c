#include "experiments/workflows/command_context.h"

#include "core/os/cache.h"
#include "data/datasets/registry.h"
#include "experiments/learners/registry.h"
#include "experiments/learners/saved_model.h"
#include "experiments/models/knn.h"

static PipelineConfig *create_config(const CommandContextRequest *request, Error *error) {
    OWNED(Json) *settings = request->settings ? json_copy(request->settings) : json_create_object();
    if (request->dataset) {
        json_add_string(settings, "dataset", request->dataset);
    }
    if (!arguments_apply_assignments(request->assignments, settings, error)) {
        return nullptr;
    }
    PipelineUse use = request->has_own_labels ? PIPELINE_USE_OWN_LABELS : PIPELINE_USE_COMMAND;
    return pipeline_config_create(settings, use, error);
}

static Dataset *open_dataset(const DatasetConfig *config, const CommandContextRequest *request,
                             Error *error) {
    if (request->has_own_labels) {
        return dataset_open_directory(config->path, LAYOUT_SPLITS, error);
    }
    if (request->has_optional_labels && config->path) {
        return dataset_open_directory(config->path, LAYOUT_OPTIONAL_CLASSES, error);
    }
    return dataset_config_open_dataset(
        config, arguments_get_data_directory(request->data_directory), error);
}

CommandContext *command_context_create(const CommandContextRequest *request, Error *error) {
    OWNED(CommandContext) *context = NEW(CommandContext, 1);
    context->seed = (uint64_t)request->seed;
    context->config = create_config(request, error);
    const PipelineConfig *config = context->config;
    if (!config) {
        return nullptr;
    }
    const DatasetConfig *dataset_config = &config->datasets[0];
    context->dataset = open_dataset(dataset_config, request, error);
    const Dataset *dataset = context->dataset;
    if (!dataset) {
        return nullptr;
    }
    if (!learner_config_init_for_images(&context->learner, &config->learner, &dataset->images,
                                        error)) {
        return nullptr;
    }
    context->dataset_context = (DatasetContext){
        .images = &dataset->images,
        .embedding = &config->embeddings[0],
        .clustering = &config->clustering,
        .precision = network_precision_resolve(config->precision, config->backend),
        .split = dataset_config_split_images(dataset_config, dataset),
        .evaluator = knn_create_evaluator(dataset),
    };
    context->trainer =
        (Trainer){.config = &context->learner, .dataset_context = &context->dataset_context};
    if (!dataset_config_draw_subset(dataset_config, dataset, context->seed, &context->subset,
                                    error)) {
        return nullptr;
    }
    return TAKE(context);
}

CommandContext *command_context_create_for_directory(const char *image_directory,
                                                     StringArray assignments, int seed,
                                                     Error *error) {
    OWNED(Json) *settings = json_create_object();
    json_add_string(json_add_object(settings, "dataset"), "path", image_directory);
    CommandContextRequest request = {
        .settings = settings,
        .assignments = assignments,
        .has_own_labels = true,
        .seed = seed,
    };
    return command_context_create(&request, error);
}

void command_context_destroy(CommandContext *context) {
    if (!context) {
        return;
    }
    trainer_clear(&context->trainer);
    dataset_context_clear(&context->dataset_context);
    store_deinit(&context->dataset_context.store);
    subset_deinit(&context->dataset_context.split);
    subset_deinit(&context->subset);
    learner_config_deinit(&context->learner);
    dataset_close(context->dataset);
    pipeline_config_destroy(context->config);
    free(context);
}

void command_context_enable_checkpoints(CommandContext *context) {
    context->dataset_context.store = store_init(cache_get_directory());
    context->dataset_context.fingerprint = dataset_compute_fingerprint(context->dataset);
}

FeatureProvider *command_context_create_provider(CommandContext *context, int class_count) {
    return feature_provider_create_for_images((ImageProviderRequest){
        .dataset_context = &context->dataset_context,
        .subset = context->subset,
        .class_count = class_count,
        .seed = context->seed,
    });
}

bool command_context_can_save_model(const CommandContext *context) {
    Error ignored; // it would only say why not
    return saved_model_check_supported(&context->trainer, nullptr, 0, &ignored);
}

bool command_context_read_labels(const CommandContext *context, StringArray label_paths,
                                 LabelColumnNames column_names, const char *class_list,
                                 Labels *labels, Error *error) {
    LabelRequest request = {
        .dataset = context->dataset,
        .subset = &context->subset,
        .label_paths = label_paths.items,
        .label_path_count = label_paths.item_count,
        .class_list = class_list,
        .column_names = column_names,
    };
    return labels_read(request, labels, error);
}

LabeledExamples labels_get_pool_examples(const Labels *labels) {
    return (LabeledExamples){
        .row_indices = labels->pool.indices,
        .labels = labels->pool.labels,
        .example_count = labels->pool.labeled_count,
    };
}

bool labels_check_two_classes(const Labels *labels, Error *error) {
    if (labels_have_two_classes(labels->pool.labels, labels->pool.labeled_count)) {
        return true;
    }
    return error_set_invalid_input(
        error, "a classifier needs labels of two classes or more, and these files hold %s%s%s",
        labels->pool.labeled_count > 0 ? "one" : "none",
        labels->test.labeled_count > 0 ? " outside the test split" : "",
        labels->validation.labeled_count > 0 ? ", not counting validation images" : "");
}
