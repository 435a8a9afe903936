#include "experiments/runner/experiment.h"

#include "core/base/hash_map.h"
#include "core/base/progress.h"
#include "experiments/learners/registry.h"
#include "experiments/models/knn.h"
#include "experiments/runner/placeholder.h"
#include "experiments/runner/planner.h"

// Finds the data sets, sources and pipelines that an earlier grid point has created.
typedef struct {
    Experiment *experiment;
    const ExperimentRequest *request;
    AllocationList allocations;
    HashMap dataset_indices;
    HashMap source_indices;
    HashMap pipeline_indices;
} ExperimentBuilder;

static void experiment_builder_deinit(ExperimentBuilder *builder) {
    allocation_list_deinit(&builder->allocations);
}

static bool has_auto_precision(const Experiment *experiment) {
    for (int index = 0; index < experiment->config->point_count; index++) {
        if (experiment->config->points[index].pipeline->precision == PRECISION_SETTING_AUTO) {
            return true;
        }
    }
    return false;
}

static NetworkPrecision get_network_precision(const Experiment *experiment,
                                              const PipelineConfig *config) {
    NetworkPrecision precision = network_precision_resolve(config->precision, config->backend);
    if (config->precision == PRECISION_SETTING_AUTO) {
        precision.resolved = experiment->auto_precision.resolved;
        if (experiment->auto_precision.is_named_in_keys) {
            precision.setting = precision_to_setting(precision.resolved);
        }
    }
    return precision;
}

static bool have_same_images(const DatasetConfig *left, const DatasetConfig *right) {
    return left->kind == right->kind && (!left->path || string_equals(left->path, right->path));
}

static Dataset *open_dataset(const ExperimentRequest *request, ExperimentDataset *entry,
                             Error *error) {
    const DatasetKind *kind = entry->config->kind;
    if (request->allows_placeholders && kind->shape.train_count > 0) {
        AUTO_FREE char *directory = path_join(request->data_directory, kind->directory);
        entry->is_placeholder = file_is_absent(directory);
    }
    if (!entry->is_placeholder) {
        return dataset_config_open_dataset(entry->config, request->data_directory, error);
    }
    log_info("%s is not in %s, so the estimate is for synthetic images of its size", kind->name,
             request->data_directory);
    return placeholder_create_dataset(kind, &entry->placeholder_directory, error);
}

// Entries that differ only in how their pools are drawn share one Dataset.
static bool open_or_share_dataset(const ExperimentBuilder *builder, ExperimentDataset *entry,
                                  Error *error) {
    for (const ExperimentDataset *earlier = builder->experiment->datasets; earlier < entry;
         earlier++) {
        if (have_same_images(earlier->config, entry->config)) {
            entry->dataset = earlier->dataset;
            entry->fingerprint = earlier->fingerprint;
            entry->is_placeholder = earlier->is_placeholder;
            return true;
        }
    }
    entry->dataset = open_dataset(builder->request, entry, error);
    if (!entry->dataset) {
        return false;
    }
    entry->owns_dataset = true;
    entry->fingerprint = dataset_compute_fingerprint(entry->dataset);
    return true;
}

static const ExperimentDataset *find_or_add_dataset(ExperimentBuilder *builder,
                                                    const DatasetConfig *config, Error *error) {
    Experiment *experiment = builder->experiment;
    int index = *hash_map_add(&builder->dataset_indices, hash_json((Hash){}, config->json),
                              experiment->dataset_count);
    ExperimentDataset *entry = &experiment->datasets[index];
    if (index < experiment->dataset_count) {
        return entry;
    }
    experiment->dataset_count++;
    entry->config = config;
    if (!open_or_share_dataset(builder, entry, error) ||
        !dataset_check_labeled(entry->dataset, error)) {
        return nullptr;
    }
    entry->split = dataset_config_split_images(config, entry->dataset);
    return entry;
}

// The hash of the data set and of all keys of the point that apply to every task on it.
static Hash hash_common_settings(const GridPoint *point, const ExperimentDataset *entry) {
    static const char *const EXCLUDED_KEYS[] = {"dataset",    "embedding", "learner",
                                                "strategies", "budgets",   "kind"};
    OWNED(Json) *settings = json_copy(point->json);
    for (int index = 0; index < COUNT_OF(EXCLUDED_KEYS); index++) {
        json_remove(settings, EXCLUDED_KEYS[index]);
    }
    return hash_json(hash_json((Hash){}, entry->config->json), settings);
}

static FeatureSource *find_or_add_source(ExperimentBuilder *builder, const GridPoint *point,
                                         const ExperimentDataset *entry,
                                         const EmbeddingConfig *embedding) {
    Experiment *experiment = builder->experiment;
    Hash key = hash_json(hash_common_settings(point, entry), embedding->json);
    int index = *hash_map_add(&builder->source_indices, key, experiment->source_count);
    FeatureSource *source = &experiment->sources[index];
    if (index < experiment->source_count) {
        return source;
    }
    experiment->source_count++;
    const PipelineConfig *config = point->pipeline;
    source->entry = entry;
    source->has_auto_precision = config->precision == PRECISION_SETTING_AUTO;
    source->context = (DatasetContext){
        .images = &entry->dataset->images,
        .embedding = embedding,
        .clustering = &config->clustering,
        .precision = get_network_precision(experiment, config),
        .split = entry->split,
        .store = experiment->store,
        .fingerprint = entry->fingerprint,
        .evaluator = knn_create_evaluator(entry->dataset),
    };
    return source;
}

static Pipeline *find_or_add_pipeline(ExperimentBuilder *builder, const GridPoint *point,
                                      FeatureSource *source, Error *error) {
    Experiment *experiment = builder->experiment;
    const LearnerConfig *learner = &point->pipeline->learner;
    Hash learner_key = hash_json((Hash){}, learner->json);
    Hash key = hash_number(learner_key, source - experiment->sources);
    int index = *hash_map_add(&builder->pipeline_indices, key, experiment->pipeline_count);
    Pipeline *pipeline = &experiment->pipelines[index];
    if (index < experiment->pipeline_count) {
        return pipeline;
    }
    if (!learner_config_init_for_images(&pipeline->learner, learner, source->context.images,
                                        error)) {
        return nullptr;
    }
    experiment->pipeline_count++;
    source->learner_count++;
    pipeline->source = source;
    pipeline->trainer =
        (Trainer){.config = &pipeline->learner, .dataset_context = &source->context};
    pipeline->network_key =
        hash_number(network_precision_extend_key(source->context.precision, learner_key),
                    source->entry - experiment->datasets);
    return pipeline;
}

// Fills `pipelines`, [data set][embedding].
static bool find_point_pipelines(ExperimentBuilder *builder, const GridPoint *point,
                                 Pipeline **pipelines, Error *error) {
    const PipelineConfig *config = point->pipeline;
    for (int dataset_index = 0; dataset_index < config->dataset_count; dataset_index++) {
        const ExperimentDataset *entry =
            find_or_add_dataset(builder, &config->datasets[dataset_index], error);
        if (!entry) {
            return false;
        }
        for (int index = 0; index < config->embedding_count; index++) {
            FeatureSource *source =
                find_or_add_source(builder, point, entry, &config->embeddings[index]);
            Pipeline *pipeline = find_or_add_pipeline(builder, point, source, error);
            if (!pipeline) {
                return false;
            }
            *pipelines++ = pipeline;
        }
    }
    return true;
}

static int count_pipelines(const GridPoint *point) {
    return point->pipeline->dataset_count * point->pipeline->embedding_count;
}

static bool add_points(Experiment *experiment, const ExperimentRequest *request, Error *error) {
    const ExperimentConfig *config = experiment->config;
    int max_count = 0;
    for (int index = 0; index < config->point_count; index++) {
        max_count += count_pipelines(&config->points[index]);
    }
    experiment->datasets = NEW(ExperimentDataset, max_count);
    experiment->sources = NEW(FeatureSource, max_count);
    experiment->pipelines = NEW(Pipeline, max_count);
    [[gnu::cleanup(experiment_builder_deinit)]] ExperimentBuilder builder = {
        .experiment = experiment,
        .request = request,
    };
    builder.dataset_indices = hash_map_create(max_count, &builder.allocations);
    builder.source_indices = hash_map_create(max_count, &builder.allocations);
    builder.pipeline_indices = hash_map_create(max_count, &builder.allocations);
    for (int index = 0; index < config->point_count; index++) {
        const GridPoint *point = &config->points[index];
        AUTO_FREE Pipeline **pipelines = NEW(Pipeline *, count_pipelines(point));
        if (!find_point_pipelines(&builder, point, pipelines, error) ||
            !planner_add_point(experiment, point, pipelines, error)) {
            grid_point_add_error_context(point, error);
            return false;
        }
    }
    return true;
}

Experiment *experiment_create(const ExperimentRequest *request, Error *error) {
    double start_seconds = clock_get_seconds();
    OWNED(Experiment) *experiment = NEW(Experiment, 1);
    *experiment = (Experiment){
        .config = request->config,
        .output_directory = request->output_directory,
        .store = store_init(request->output_directory),
    };
    if (has_auto_precision(experiment) &&
        !run_precision_read(experiment->output_directory, &experiment->store,
                            &experiment->auto_precision, error)) {
        return nullptr;
    }
    planner_begin(experiment);
    if (!add_points(experiment, request, error)) {
        return nullptr;
    }
    planner_finish(experiment);
    experiment->creation_seconds = clock_get_seconds() - start_seconds;
    return TAKE(experiment);
}

// Releases the networks and the embeddings in memory. The experiment stays usable.
static void clear_pipelines(Experiment *experiment) {
    for (int index = 0; index < experiment->pipeline_count; index++) {
        trainer_clear(&experiment->pipelines[index].trainer);
    }
    for (int index = 0; index < experiment->source_count; index++) {
        dataset_context_clear(&experiment->sources[index].context);
    }
}

void experiment_destroy(Experiment *experiment) {
    if (!experiment) {
        return;
    }
    clear_pipelines(experiment);
    for (int index = 0; index < experiment->pipeline_count; index++) {
        learner_config_deinit(&experiment->pipelines[index].learner);
    }
    for (int index = 0; index < experiment->dataset_count; index++) {
        ExperimentDataset *entry = &experiment->datasets[index];
        subset_deinit(&entry->split);
        if (entry->owns_dataset) {
            dataset_close(entry->dataset);
        }
        temporary_directory_remove(&entry->placeholder_directory);
    }
    free(experiment->tasks);
    free(experiment->pipelines);
    free(experiment->sources);
    free(experiment->datasets);
    store_deinit(&experiment->store);
    plan_deinit(&experiment->plan);
    free(experiment);
}

bool experiment_pin_precision(Experiment *experiment, Error *error) {
    if (!has_auto_precision(experiment)) {
        return true;
    }
    Precision planned_precision = experiment->auto_precision.resolved;
    if (!run_precision_pin(&experiment->store, &experiment->auto_precision, error)) {
        return false;
    }
    if (experiment->auto_precision.resolved == planned_precision) {
        return true;
    }
    clear_pipelines(experiment);
    for (int index = 0; index < experiment->source_count; index++) {
        FeatureSource *source = &experiment->sources[index];
        if (source->has_auto_precision) {
            source->context.precision.resolved = experiment->auto_precision.resolved;
        }
    }
    return true;
}
