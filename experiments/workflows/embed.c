#include "experiments/workflows/embed.h"

#include <math.h>
#include <stdio.h>

#include "core/base/progress.h"
#include "core/formats/npy.h"
#include "core/os/output_file.h"
#include "experiments/embeddings/image_ids.h"
#include "experiments/models/knn.h"
#include "experiments/workflows/command_context.h"

// Draws the pool if the data set's options limit its size.
constexpr int SUBSET_SEED = 1;

typedef enum {
    IMAGE_ROLE_NONE,
    IMAGE_ROLE_POOL,
    IMAGE_ROLE_TEST,
} ImageRole;

// The images to embed: those of the pool, then the test images.
typedef struct {
    int *ids;
    int id_count;
    int pool_count;
} ImageList;

static void image_list_deinit(ImageList *list) {
    free(list->ids);
}

// The user's "embedding" setting for EmbedRequest.model.
static Json *create_embedding_options(const char *model) {
    Json *options = json_create_object();
    if (model && (string_equals(model, "pixels") || string_equals(model, "gradients"))) {
        json_add_string(options, "method", model);
        return options;
    }
    json_add_string(options, "method", "vit");
    if (model) {
        json_add_string(options, "model", model);
    }
    return options;
}

static CommandContext *create_context(const EmbedRequest *request, Error *error) {
    OWNED(Json) *settings = json_create_object();
    json_set(settings, "embedding", create_embedding_options(request->model));
    CommandContextRequest context_request = {
        .settings = settings,
        .dataset = request->dataset,
        .assignments = request->assignments,
        .has_optional_labels = true,
        .data_directory = request->data_directory,
        .seed = SUBSET_SEED,
    };
    return command_context_create(&context_request, error);
}

// Every file gets a row, although a subset has neither copies nor unlabeled test images. A copy has
// the role of its original if both lie in the same split.
static ImageRole get_image_role(const Dataset *dataset, const ImageRole *subset_roles, int id) {
    int train_count = dataset->images.train_count;
    bool is_test_file = id >= train_count;
    int original_id = dataset_get_original_id(dataset, id);
    if (original_id == NO_IMAGE || (original_id >= train_count) != is_test_file ||
        (is_test_file && dataset->labels[id] == NO_LABEL)) {
        return is_test_file ? IMAGE_ROLE_TEST : IMAGE_ROLE_POOL;
    }
    return subset_roles[original_id];
}

static void append_images(ImageList *list, const Dataset *dataset, const ImageRole *subset_roles,
                          ImageRole role) {
    for (int id = 0; id < dataset->images.image_count; id++) {
        if (get_image_role(dataset, subset_roles, id) == role) {
            list->ids[list->id_count] = id;
            list->id_count++;
        }
    }
}

static ImageList list_images(const Dataset *dataset, const Subset *subset, EmbedSplit split) {
    AUTO_FREE ImageRole *subset_roles = NEW(ImageRole, dataset->images.image_count);
    for (int row = 0; row < subset->pool_count; row++) {
        subset_roles[subset->pool_ids[row]] = IMAGE_ROLE_POOL;
    }
    for (int row = 0; row < subset->test_count; row++) {
        subset_roles[subset->test_ids[row]] = IMAGE_ROLE_TEST;
    }
    ImageList list = {.ids = NEW(int, dataset->images.image_count)};
    if (split != EMBED_SPLIT_TEST) {
        append_images(&list, dataset, subset_roles, IMAGE_ROLE_POOL);
    }
    list.pool_count = list.id_count;
    if (split != EMBED_SPLIT_TRAIN) {
        append_images(&list, dataset, subset_roles, IMAGE_ROLE_TEST);
    }
    return list;
}

// Whether `path` is a .npy file with image ids beside it.
static bool is_embedding_file(const char *path) {
    AUTO_FREE char *ids_path = image_ids_get_path(path);
    [[gnu::cleanup(file_unmap)]] ByteView content = {};
    Error map_error; // not reported: the caller then checks `path` as a foreign file
    return file_exists(ids_path) && file_map(path, &content, &map_error) && npy_has_magic(content);
}

// An earlier embedding may always be replaced; it gets a backup if it was edited.
static bool check_output_replaceable(const char *path, Error *error) {
    if (is_embedding_file(path)) {
        return file_check_writable(path, error);
    }
    return output_file_check_replaceable(path, error);
}

static bool write_embedding(const char *path, Matrix embedding, Error *error) {
    Array array = {
        .data = embedding.data,
        .kind = NUMBER_FLOAT,
        .element_bytes = sizeof(float),
        .rank = 2,
        .shape = {embedding.row_count, embedding.column_count},
    };
    if (!output_file_prepare(path, false, error) || !npy_write(path, &array, error)) {
        return false;
    }
    output_file_record(path);
    return true;
}

static bool write_image_ids(const char *embedding_path, const ImageSet *images, ImageList list,
                            Error *error) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer lines =
        image_ids_format(images, list.ids, list.id_count);
    AUTO_FREE char *path = image_ids_get_path(embedding_path);
    return output_file_write(path, (ByteView){.data = lines.data, .size = lines.length}, nullptr,
                             error);
}

static bool write_output_files(const char *path, const ImageSet *images, ImageList list,
                               Matrix embedding, Error *error) {
    if (!write_embedding(path, embedding, error)) {
        return false;
    }
    if (!write_image_ids(path, images, list, error)) {
        // The previous ids would assign the new rows to other images.
        if (file_is_replaced_by_write(path)) {
            remove(path);
        }
        return false;
    }
    return true;
}

static double compute_knn_accuracy(const Dataset *dataset, ImageList list, Matrix embedding) {
    AUTO_FREE int *labels = NEW(int, list.id_count);
    for (int row = 0; row < list.id_count; row++) {
        int id = list.ids[row];
        // A copy of a test image would vote for its own label.
        labels[row] = dataset_get_original_id(dataset, id) == id ? dataset->labels[id] : NO_LABEL;
    }
    Matrix pool = matrix_slice_rows(embedding, 0, list.pool_count);
    Matrix test = matrix_slice_rows(embedding, list.pool_count, list.id_count - list.pool_count);
    return knn_compute_accuracy(pool, labels, test, labels + list.pool_count, dataset->class_count);
}

static Json *list_image_names(const ImageSet *images, ImageList list) {
    OWNED(Json) *names = json_create_array();
    for (int row = 0; row < list.id_count; row++) {
        AUTO_FREE char *name = image_set_format_name(images, list.ids[row]);
        json_append(names, json_create_string(name));
    }
    return TAKE(names);
}

bool workflow_embed_dataset(const EmbedRequest *request, EmbedResult *result, Error *error) {
    OWNED(CommandContext) *context = create_context(request, error);
    if (!context) {
        return false;
    }
    const Dataset *dataset = context->dataset;
    [[gnu::cleanup(image_list_deinit)]] ImageList list =
        list_images(dataset, &context->subset, request->split);
    if (list.id_count == 0) {
        return error_set_invalid_input(error, "the data set has no test images");
    }
    if (request->output_path && !check_output_replaceable(request->output_path, error)) {
        return false;
    }
    double start_seconds = clock_get_seconds();
    Embedder *embedder = dataset_context_get_embedder(&context->dataset_context, error);
    if (!embedder) {
        return false;
    }
    AUTO_FREE float *values = embedder_embed(embedder, list.ids, list.id_count, error);
    if (!values) {
        return false;
    }
    double seconds = clock_get_seconds() - start_seconds;
    Matrix embedding = {
        .data = values,
        .row_count = list.id_count,
        .column_count = embedder->dimension,
    };
    if (request->output_path &&
        !write_output_files(request->output_path, &dataset->images, list, embedding, error)) {
        return false;
    }
    *result = (EmbedResult){
        .row_count = embedding.row_count,
        .column_count = embedding.column_count,
        .seconds = seconds,
        .knn_accuracy = compute_knn_accuracy(dataset, list, embedding),
    };
    if (request->returns_rows) {
        result->values = TAKE(values);
        result->image_names = list_image_names(&dataset->images, list);
    }
    return true;
}

void embed_result_deinit(EmbedResult *result) {
    free(result->values);
    json_destroy(result->image_names);
    *result = (EmbedResult){};
}

Json *embed_result_to_json(const EmbedResult *result) {
    Json *json = json_create_object();
    json_add_number(json, "rows", result->row_count);
    json_add_number(json, "columns", result->column_count);
    json_add_number(json, "seconds", result->seconds);
    if (!isnan(result->knn_accuracy)) {
        json_add_number(json, "knn_accuracy", result->knn_accuracy);
    }
    json_set_if_present(json, "ids", json_copy(result->image_names));
    return json;
}
