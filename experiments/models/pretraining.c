#include "experiments/models/pretraining.h"

#include <math.h>
#include <sys/stat.h>

#include "core/base/progress.h"
#include "core/os/output_file.h"
#include "data/datasets/batch.h"
#include "experiments/models/model_file.h"
#include "experiments/models/pretraining_base.h"
#include "experiments/models/pretraining_checkpoint.h"
#include "nn/train/training_loop.h"

constexpr int MONITOR_SAMPLE_SIZE = 5000;
constexpr double MIN_CHECKPOINT_INTERVAL_SECONDS = 2;

typedef struct {
    const PretrainingPlan *plan;
    const char *model_path;
    BatchLoader loader;
    Rng rng;
    void *model; // of the plan's objective
    Backbone *backbone;
    double monitor_seconds;
    PretrainingResult result;
} Trainer;

Json *pretraining_result_to_json(const PretrainingResult *result) {
    Json *json = json_create_object();
    Json *curve = json_add_array(json, "curve");
    for (int index = 0; index < result->epoch_count; index++) {
        const PretrainingEpoch *epoch = &result->epochs[index];
        Json *point = json_create_object();
        json_add_number(point, "epoch", epoch->epoch_number);
        json_add_number(point, "loss", epoch->loss);
        if (!isnan(epoch->sampled_knn_accuracy)) {
            json_add_number(point, "sampled_knn_accuracy", epoch->sampled_knn_accuracy);
        }
        json_append(curve, point);
    }
    if (!isnan(result->knn_accuracy)) {
        json_add_number(json, "knn_accuracy", result->knn_accuracy);
    }
    if (!isnan(result->clustering_accuracy)) {
        json_add_number(json, "clustering_accuracy", result->clustering_accuracy);
    }
    json_add_number(json, "loss", result->loss);
    json_add_number(json, "images_per_second", result->images_per_second);
    return json;
}

void pretraining_result_deinit(PretrainingResult *result) {
    free(result->epochs);
    *result = (PretrainingResult){};
}

static Trainer trainer_init(const PretrainingPlan *plan, const char *model_path) {
    const Objective *objective = &plan->request.method->objective;
    ObjectiveRequest objective_request = pretraining_plan_get_objective_request(plan);
    Rng rng = rng_derive_by_name(rng_create(plan->options.seed), objective->name);
    void *model = objective->create(&objective_request);
    objective->initialize_parameters(model, rng_derive_by_name(rng, "weights"));
    return (Trainer){
        .plan = plan,
        .model_path = model_path,
        .loader = {.images = plan->request.images,
                   .preprocessing = pretraining_plan_get_preprocessing(plan)},
        .rng = rng,
        .model = model,
        .backbone = objective->get_backbone(model),
        .result = {.knn_accuracy = NAN, .clustering_accuracy = NAN},
    };
}

static void trainer_deinit(Trainer *trainer) {
    trainer->plan->request.method->objective.destroy(trainer->model);
    pretraining_result_deinit(&trainer->result);
}

static ImageSource get_image_source(const Trainer *trainer) {
    return (ImageSource){.fill = batch_loader_fill, .context = &trainer->loader};
}

// Embeds an evenly spaced sample of at most `max_image_count` of `images`.
static bool embed_sample(const Trainer *trainer, ImageIds images, int max_image_count,
                         AllocationList *allocations, ImageFeatures *sample, Error *error) {
    int image_count = MIN(images.count, max_image_count);
    int *ids = ALLOCATION_LIST_NEW(allocations, int, image_count);
    for (int index = 0; index < image_count; index++) {
        ids[index] = images.ids[range_get_partition(images.count, index, image_count).first];
    }
    int feature_count = trainer->backbone->feature_count;
    size_t value_count = (size_t)image_count * feature_count;
    float *features = ALLOCATION_LIST_NEW_ALIGNED(allocations, float, value_count);
    if (!backbone_extract_features(trainer->backbone, get_image_source(trainer), ids, image_count,
                                   features, error)) {
        return false;
    }
    *sample = (ImageFeatures){
        .features = {.data = features, .row_count = image_count, .column_count = feature_count},
        .ids = ids,
    };
    matrix_normalize_rows(sample->features, features);
    return true;
}

// At most `max_image_count` training images vote on half as many held-out ones. Without an
// evaluator or held-out images, `accuracy` is NaN.
static bool measure_accuracy(const Trainer *trainer, int max_image_count, double *accuracy,
                             Error *error) {
    const PretrainingRequest *request = &trainer->plan->request;
    *accuracy = NAN;
    if (!request->evaluator.compute_accuracy || request->held_out_images.count == 0) {
        return true;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    ImageFeatures train;
    ImageFeatures test;
    if (!embed_sample(trainer, request->training_images, max_image_count, &allocations, &train,
                      error) ||
        !embed_sample(trainer, request->held_out_images, max_image_count / 2, &allocations, &test,
                      error)) {
        return false;
    }
    *accuracy = request->evaluator.compute_accuracy(request->evaluator.context, train, test);
    return true;
}

// Spaces `monitor_count` measurements evenly. That of the last epoch uses all images, and is made
// only once the model is saved.
static bool is_measurement_due(const PretrainingOptions *options, int epoch_number) {
    int64_t monitor_count = options->monitor_count;
    return epoch_number < options->epoch_count &&
           epoch_number * monitor_count / options->epoch_count >
               (epoch_number - 1) * monitor_count / options->epoch_count;
}

static bool record_epoch(void *user_data, int epoch_index, double loss, Error *error) {
    Trainer *trainer = user_data;
    const PretrainingOptions *options = &trainer->plan->options;
    PretrainingEpoch epoch = {
        .epoch_number = epoch_index + 1,
        .loss = loss,
        .sampled_knn_accuracy = NAN,
    };
    if (is_measurement_due(options, epoch.epoch_number)) {
        double start_seconds = clock_get_seconds();
        if (!measure_accuracy(trainer, MONITOR_SAMPLE_SIZE, &epoch.sampled_knn_accuracy, error)) {
            return false;
        }
        trainer->monitor_seconds += clock_get_seconds() - start_seconds;
    }
    PretrainingResult *result = &trainer->result;
    GROW_ARRAY(result->epochs, result->epoch_count);
    result->epochs[result->epoch_count++] = epoch;
    if (isnan(epoch.sampled_knn_accuracy)) {
        log_info("epoch %d of %d: loss %.3f", epoch.epoch_number, options->epoch_count, loss);
    } else {
        log_info("epoch %d of %d: loss %.3f, k-NN accuracy %.1f%% on a sample", epoch.epoch_number,
                 options->epoch_count, loss, 100 * epoch.sampled_knn_accuracy);
    }
    return true;
}

static bool measure_clustering_accuracy(Trainer *trainer, Error *error) {
    const PretrainingRequest *request = &trainer->plan->request;
    ImageIds images = request->held_out_images;
    if (!request->method->predict_cluster || !request->evaluator.compute_clustering_accuracy ||
        images.count == 0) {
        return true;
    }
    size_t feature_count = trainer->backbone->feature_count;
    AUTO_FREE float *features = NEW_ALIGNED(float, images.count *feature_count);
    if (!backbone_extract_features(trainer->backbone, get_image_source(trainer), images.ids,
                                   images.count, features, error)) {
        return false;
    }
    AUTO_FREE int *clusters = NEW(int, images.count);
    for (int index = 0; index < images.count; index++) {
        clusters[index] =
            request->method->predict_cluster(trainer->model, features + index * feature_count);
    }
    trainer->result.clustering_accuracy = request->evaluator.compute_clustering_accuracy(
        request->evaluator.context, images.ids, clusters, images.count,
        json_get_int(trainer->plan->settings, "clusters"));
    return true;
}

static bool measure_final_accuracy(Trainer *trainer, Error *error) {
    const PretrainingOptions *options = &trainer->plan->options;
    if (options->monitor_count == 0 || options->epoch_count == 0) {
        return true;
    }
    return measure_accuracy(trainer, INT32_MAX, &trainer->result.knn_accuracy, error) &&
           measure_clustering_accuracy(trainer, error);
}

// A resumed training does this too, since the checkpoint does not contain the neighbors.
// `allocations` owns those.
static bool start_from_base(Trainer *trainer, AllocationList *allocations, Error *error) {
    const PretrainingPlan *plan = trainer->plan;
    if (pretraining_plan_lacks_base(plan) &&
        !pretraining_train_cached_model(plan->base_plan, plan->base_path, error)) {
        return false;
    }
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList feature_allocations = {};
    ImageFeatures images;
    if (!pretraining_base_load_weights(plan, trainer->backbone, error) ||
        !embed_sample(trainer, plan->request.training_images, INT32_MAX, &feature_allocations,
                      &images, error)) {
        return false;
    }
    plan->request.method->set_neighbors(trainer->model,
                                        pretraining_base_find_neighbors(plan, images, allocations));
    return true;
}

static bool train_weights(Trainer *trainer, Error *error) {
    const PretrainingPlan *plan = trainer->plan;
    const PretrainingMethod *method = plan->request.method;
    ImageIds images = plan->request.training_images;
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    if (plan->base_path && !start_from_base(trainer, &allocations, error)) {
        return false;
    }
    AUTO_FREE char *checkpoint_path = pretraining_checkpoint_format_path(plan, trainer->model_path);
    OWNED(Optimizer) *optimizer = method->create_optimizer(plan->settings, trainer->backbone);
    TrainingRequest request = {
        .objective = &method->objective,
        .model = trainer->model,
        .optimizer = optimizer,
        .examples = {.images = get_image_source(trainer),
                     .ids = images.ids,
                     .example_count = images.count},
        .config = method->get_training_config(plan->settings),
        .rng = trainer->rng,
        .checkpoint_path = checkpoint_path,
        .min_checkpoint_interval_seconds = MIN_CHECKPOINT_INTERVAL_SECONDS,
        .on_epoch_end = record_epoch,
        .user_data = trainer,
    };
    log_info("%s on %d images, for %d epochs", method->display_name, images.count,
             plan->options.epoch_count);
    TrainingReport report;
    if (!training_run(&request, &report, error)) {
        return false;
    }
    trainer->result.loss = report.loss;
    trainer->result.images_per_second =
        (double)report.image_count / (report.seconds - trainer->monitor_seconds);
    return true;
}

// The file contains nothing that differs between an interrupted and an uninterrupted training.
static bool save_model(const Trainer *trainer, Error *error) {
    const PretrainingPlan *plan = trainer->plan;
    ModelDescription description = {
        .kind = plan->request.method->objective.name,
        .has_backbone = true,
        .stem = plan->options.stem,
        .preprocessing = trainer->loader.preprocessing,
        .pretraining_settings = plan->settings,
    };
    [[gnu::cleanup(model_provenance_deinit)]] ModelProvenance provenance =
        model_provenance_from_images(plan->request.images, plan->request.training_images);
    provenance.is_pretrained = true;
    provenance.pretraining_key = plan->key;
    provenance.loss = trainer->result.loss;
    if (!model_file_write(trainer->model_path, &trainer->backbone->parameters, &description,
                          &provenance, error)) {
        return false;
    }
    pretraining_checkpoint_remove(plan, trainer->model_path);
    return true;
}

bool pretraining_train_cached_model(const PretrainingPlan *plan, const char *path, Error *error) {
    if (!file_check_writable(path, error)) {
        return false;
    }
    [[gnu::cleanup(trainer_deinit)]] Trainer trainer = trainer_init(plan, path);
    if (!train_weights(&trainer, error) || !save_model(&trainer, error) ||
        !measure_final_accuracy(&trainer, error)) {
        return false;
    }
    if (!isnan(trainer.result.knn_accuracy)) {
        log_info("k-NN accuracy %.1f%%", 100 * trainer.result.knn_accuracy);
    }
    if (!isnan(trainer.result.clustering_accuracy)) {
        log_info("clustering accuracy %.1f%%", 100 * trainer.result.clustering_accuracy);
    }
    return true;
}

static bool is_empty_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_size == 0;
}

// Loads the model at the output path if it is the unedited result of this plan.
static bool load_finished_model(Trainer *trainer, bool *is_finished, Error *error) {
    *is_finished = false;
    if (!file_is_replaced_by_write(trainer->model_path) || is_empty_file(trainer->model_path)) {
        return true;
    }
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open_path(trainer->model_path, &files, error)) {
        return error_add_context(error, "cannot replace the model at " PARAMETER_NAME(
                                            "out") " (move it away, or name another)");
    }
    [[gnu::cleanup(model_provenance_deinit)]] ModelProvenance provenance =
        model_provenance_read(&files);
    if (!model_files_has_entry(&files, MODEL_CHECKSUM_ENTRY) ||
        !hash_equals(provenance.pretraining_key, trainer->plan->key)) {
        return true;
    }
    *is_finished = true;
    trainer->result.loss = provenance.loss;
    Parameters *parameters = &trainer->backbone->parameters;
    return parameters_load(parameters, parameters->tensor_count, &files.tensors, error);
}

static bool ensure_output_model(Trainer *trainer, Error *error) {
    const char *path = trainer->model_path;
    bool is_finished;
    if (!load_finished_model(trainer, &is_finished, error)) {
        return false;
    }
    if (is_finished) {
        log_info("%s is already trained with these settings and images", path);
        pretraining_checkpoint_remove(trainer->plan, path);
        return true;
    }
    if (!pretraining_checkpoint_acquire(trainer->plan, path, error) ||
        !train_weights(trainer, error)) {
        return false;
    }
    if (!output_file_prepare(path, false, error) || !save_model(trainer, error)) {
        return false;
    }
    output_file_record(path);
    return true;
}

bool pretraining_train_output_model(const PretrainingPlan *plan, const char *path,
                                    PretrainingResult *result, Error *error) {
    *result = (PretrainingResult){};
    if (!file_check_writable(path, error)) {
        return false;
    }
    [[gnu::cleanup(trainer_deinit)]] Trainer trainer = trainer_init(plan, path);
    if (!ensure_output_model(&trainer, error) || !measure_final_accuracy(&trainer, error)) {
        return false;
    }
    *result = trainer.result;
    trainer.result = (PretrainingResult){};
    return true;
}
