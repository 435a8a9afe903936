#include "experiments/learners/saved_model.h"

#include <utf8proc.h>

#include "experiments/learners/registry.h"
#include "nn/models/linear.h"

// The names go into the safetensors header, which must be UTF-8.
static bool check_class_names(const char *const *class_names, int class_count, Error *error) {
    for (int i = 0; i < class_count; i++) {
        const utf8proc_uint8_t *name = (const utf8proc_uint8_t *)class_names[i];
        if (utf8proc_decompose(name, 0, nullptr, 0, UTF8PROC_NULLTERM) < 0) {
            return error_set_invalid_input(
                error, "the name of the class directory %s is not UTF-8; rename it",
                class_names[i]);
        }
    }
    return true;
}

static bool check_portable(const Trainer *trainer, Error *error) {
    const Learner *learner = trainer->config->learner;
    if (!learner->save) {
        return error_set_invalid_input(
            error, "this model cannot be saved: the %s learner does not implement saving",
            learner->name);
    }
    const EmbeddingMethod *method = trainer->dataset_context->embedding->method;
    if ((learner->required_inputs & INPUT_EMBEDDING) && !method->make_options_portable) {
        return error_set_invalid_input(
            error, "this model cannot be saved: the %s embedding applies to no other images",
            method->name);
    }
    return true;
}

bool saved_model_check_supported(const Trainer *trainer, const char *const *class_names,
                                 int class_count, Error *error) {
    if (!check_class_names(class_names, class_count, error)) {
        return false;
    }
    return check_portable(trainer, error);
}

bool saved_model_write(LearnerState *state, const char *const *class_names, const char *path,
                       Error *error) {
    FeatureProvider *provider = state->provider;
    if (!check_portable(state->trainer, error) || !learner_state_train(state, error)) {
        return false;
    }
    SaveRequest request = {
        .trainer = state->trainer,
        .provider = provider,
        .model = state->model,
        .examples = state->sorted_examples,
        .description =
            {
                .kind = state->learner->name,
                .class_names = class_names,
                .class_count = provider->class_count,
                .labeled_count = state->examples.example_count,
                .bit_depth = {.is_set = true,
                              .value = provider->dataset_context->images->bit_depth},
            },
        .path = path,
    };
    return state->learner->save(&request, error);
}

int saved_model_read_label_count(const char *path) {
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    [[gnu::cleanup(model_description_deinit)]] ModelDescription description = {};
    Error ignored_error; // a file that is no readable model has no labels
    if (!file_is_replaced_by_write(path) || !model_files_open(path, &files, &ignored_error) ||
        !model_description_read(&files, &description, &ignored_error)) {
        return 0;
    }
    return description.labeled_count;
}

// 16-bit files are decoded as the training images were, whatever their own range. A model without
// a bit depth was trained on the full range, and one with 0 on no 16-bit file.
static int choose_bit_depth(OptionalInt model_bit_depth, const ImageSet *images) {
    if (!model_bit_depth.is_set) {
        return FULL_BIT_DEPTH;
    }
    if (model_bit_depth.value <= 0) {
        return images->bit_depth;
    }
    return MIN(model_bit_depth.value, FULL_BIT_DEPTH);
}

static const Learner *find_saved_learner(const ModelDescription *description, Error *error) {
    if (description->class_count == 0) {
        error_set(error, ERROR_INVALID_INPUT,
                  "it has no classes; it is an embedding, and " OPERATION_NAME(
                      "train") " makes a classifier");
        return nullptr;
    }
    OWNED(Json) *name = json_create_string(description->kind ? description->kind : "");
    const Learner *learner = learner_find(name, error);
    if (learner && !learner->load_features) {
        error_set(error, ERROR_INVALID_INPUT, "the %s learner has no saved models", learner->name);
        return nullptr;
    }
    return learner;
}

// Returns row_count x class_count probabilities, which the caller frees.
static float *apply_saved_head(const ModelFiles *files, Matrix features, int class_count,
                               Error *error) {
    [[gnu::cleanup(parameters_deinit)]] Parameters parameters = {};
    Linear head = linear_add(&parameters, "fc", features.column_count, class_count, 0);
    parameters_allocate(&parameters);
    if (!parameters_load(&parameters, parameters.tensor_count, &files->tensors, error)) {
        return nullptr;
    }
    int row_count = features.row_count;
    AUTO_FREE float *probabilities = NEW(float, (size_t)row_count *class_count);
    linear_forward(head, parameters.values, features.data, row_count, probabilities);
    matrix_apply_softmax(probabilities, row_count, class_count, 1);
    Matrix matrix = {.data = probabilities, .row_count = row_count, .column_count = class_count};
    if (matrix_find_nonfinite_row(matrix) >= 0) {
        error_set(error, ERROR_INVALID_INPUT, "its weights are damaged");
        return nullptr;
    }
    return TAKE(probabilities);
}

static void copy_class_names(const ModelDescription *description, ClassPredictions *predictions) {
    AllocationList *allocations = &predictions->allocations;
    predictions->class_count = description->class_count;
    predictions->class_names =
        ALLOCATION_LIST_NEW(allocations, const char *, description->class_count);
    for (int i = 0; i < description->class_count; i++) {
        predictions->class_names[i] =
            allocation_list_add(allocations, string_copy(description->class_names[i]));
    }
}

static bool classify_images(const ModelFiles *files, const char *embedding_model, ImageSet *images,
                            ImageIds image_ids, ClassPredictions *predictions, Error *error) {
    [[gnu::cleanup(model_description_deinit)]] ModelDescription description = {};
    if (!model_description_read(files, &description, error)) {
        return false;
    }
    const Learner *learner = find_saved_learner(&description, error);
    if (!learner) {
        return false;
    }
    images->bit_depth = choose_bit_depth(description.bit_depth, images);
    LoadRequest request = {
        .files = files,
        .description = &description,
        .embedding_model = embedding_model,
        .images = images,
        .image_ids = image_ids,
    };
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    Matrix features;
    if (!learner->load_features(&request, &allocations, &features, error)) {
        return false;
    }
    float *probabilities = apply_saved_head(files, features, description.class_count, error);
    if (!probabilities) {
        return false;
    }
    predictions->probabilities = allocation_list_add(&predictions->allocations, probabilities);
    copy_class_names(&description, predictions);
    return true;
}

bool saved_model_predict(const char *path, const char *embedding_model, ImageSet *images,
                         ImageIds image_ids, ClassPredictions *predictions, Error *error) {
    *predictions = (ClassPredictions){};
    // A mistyped path must not be looked up on a hub.
    if (!file_exists(path)) {
        error_set(error, ERROR_NOT_FOUND, "there is no model %s", path);
        return false;
    }
    [[gnu::cleanup(model_files_close)]] ModelFiles files = {};
    if (!model_files_open(path, &files, error)) {
        return false;
    }
    if (!classify_images(&files, embedding_model, images, image_ids, predictions, error)) {
        return error_add_context(error, "%s", path);
    }
    return true;
}

void class_predictions_deinit(ClassPredictions *predictions) {
    allocation_list_deinit(&predictions->allocations);
    *predictions = (ClassPredictions){};
}
