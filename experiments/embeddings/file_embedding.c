// An embedding that was computed elsewhere: a .npy file whose rows belong to the images that its
// file of ids names or, without one, to those of the image set in order.
#include "experiments/embeddings/array_file.h"
#include "experiments/embeddings/embedding_method.h"
#include "experiments/embeddings/image_ids.h"

typedef struct {
    const char *path;
} FileOptions;

static const Option OPTIONS[] = {
    {.name = "path",
     .type = OPTION_STRING,
     .help = "a .npy file: the training images' rows, then, if the learner needs them, the test "
             "images'",
     .field = OPTION_FIELD(FileOptions, path)},
    {},
};

typedef struct {
    const char *path;
    const ImageSet *images;
    FeatureMatrix features;
    int *row_indices; // for each image; NO_ROW if the file has none
} FileState;

static int get_row_by_order(const FileState *state, int image_id) {
    return image_id < state->features.matrix.row_count ? image_id : NO_ROW;
}

static bool match_rows(FileState *state, Error *error) {
    const ImageSet *images = state->images;
    int row_count = state->features.matrix.row_count;
    state->row_indices = NEW(int, images->image_count);
    AUTO_FREE char *ids_path = image_ids_get_path(state->path);
    if (!file_is_absent(ids_path)) {
        return image_ids_match_rows(ids_path, row_count, images, state->row_indices, error);
    }
    if (row_count != images->image_count && row_count != images->train_count) {
        return error_set_invalid_input(
            error, "%s has %d rows, and the data set has %d training and %d test images",
            state->path, row_count, images->train_count, images->image_count - images->train_count);
    }
    for (int id = 0; id < images->image_count; id++) {
        state->row_indices[id] = get_row_by_order(state, id);
    }
    return true;
}

static bool check_rows_exist(const FileState *state, const int *image_ids, int image_count,
                             Error *error) {
    for (int index = 0; index < image_count; index++) {
        int id = image_ids[index];
        if (state->row_indices[id] != NO_ROW) {
            continue;
        }
        AUTO_FREE char *name = image_set_format_name(state->images, id);
        if (id >= state->images->train_count) {
            return error_set_invalid_input(
                error,
                "%s has no rows for the test images, such as %s, which this experiment "
                "needs; append them after the training images'",
                state->path, name);
        }
        return error_set_invalid_input(
            error,
            "%s was made for other images: its file of ids has no line for the content "
            "of %s; embed the images again",
            state->path, name);
    }
    return true;
}

// The row order enters the key only where it differs from the image set's.
static Hash extend_key(const FileState *state, Hash key) {
    Matrix rows = state->features.matrix;
    int image_count = state->images->image_count;
    key = hash_bytes(key, rows.data, sizeof(float) * rows.row_count * rows.column_count);
    for (int id = 0; id < image_count; id++) {
        if (state->row_indices[id] != get_row_by_order(state, id)) {
            return hash_bytes(key, state->row_indices, image_count * sizeof(int));
        }
    }
    return key;
}

static bool init_embedder(Embedder *embedder, Error *error) {
    const FileOptions *options = embedder->request.config->options;
    if (!options->path) {
        return error_set_invalid_input(error, "the embedding \"file\" needs a \"path\"");
    }
    FileState *state = NEW(FileState, 1);
    *state = (FileState){.path = options->path, .images = embedder->request.images};
    embedder->state = state;
    [[gnu::cleanup(array_file_close)]] ArrayFile file = {};
    if (!array_file_open(state->path, &file, error) ||
        !feature_matrix_init(&state->features, &file.array, state->path, &file, error) ||
        !match_rows(state, error)) {
        return false;
    }
    embedder->dimension = state->features.matrix.column_count;
    embedder->key = extend_key(state, embedder->key);
    Subset split = embedder->request.split;
    return check_rows_exist(state, split.pool_ids, split.pool_count, error);
}

static void deinit_embedder(Embedder *embedder) {
    FileState *state = embedder->state;
    feature_matrix_deinit(&state->features);
    free(state->row_indices);
    free(state);
}

static bool copy_rows(Embedder *embedder, const int *image_ids, int image_count, float *rows,
                      Error *error) {
    const FileState *state = embedder->state;
    if (!check_rows_exist(state, image_ids, image_count, error)) {
        return false;
    }
    size_t dimension = embedder->dimension;
    for (int index = 0; index < image_count; index++) {
        const float *row =
            matrix_get_row(state->features.matrix, state->row_indices[image_ids[index]]);
        memcpy(rows + index * dimension, row, dimension * sizeof(float));
    }
    return true;
}

const EmbeddingMethod FILE_EMBEDDING = {
    .name = "file",
    .summary = "your own rows, from any framework",
    .options = OPTIONS,
    .options_bytes = sizeof(FileOptions),
    .init = init_embedder,
    .deinit = deinit_embedder,
    .embed = copy_rows,
};
