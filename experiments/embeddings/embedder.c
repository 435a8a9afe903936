#include "experiments/embeddings/embedder.h"

#include "core/base/context.h"
#include "core/base/progress.h"
#include "experiments/embeddings/row_cache.h"
#include "experiments/store/store.h"
#include "nn/math/matrix.h"

constexpr int BATCH_SIZE = 128;
// The most work that a stopped run loses.
constexpr double COMMIT_INTERVAL_SECONDS = 20;

Embedder *embedder_create(EmbedderRequest request, Error *error) {
    const EmbeddingMethod *method = request.config->method;
    OWNED(Embedder) *embedder = NEW(Embedder, 1);
    *embedder = (Embedder){
        .method = method,
        .request = request,
        .key = hash_string(store_create_key("embedding"), method->name),
    };
    if (!method->init(embedder, error)) {
        return nullptr;
    }
    return TAKE(embedder);
}

void embedder_destroy(Embedder *embedder) {
    if (embedder && embedder->state && embedder->method->deinit) {
        embedder->method->deinit(embedder);
    }
    free(embedder);
}

static bool caches_rows(const Embedder *embedder) {
    return embedder->method->count_macs != nullptr;
}

static bool compute_rows(Embedder *embedder, const int *image_ids, int image_count, float *rows,
                         Error *error) {
    if (!context_check_not_canceled(error) ||
        !embedder->method->embed(embedder, image_ids, image_count, rows, error)) {
        return false;
    }
    Matrix matrix = {.data = rows, .row_count = image_count, .column_count = embedder->dimension};
    int nonfinite_row = matrix_find_nonfinite_row(matrix);
    if (nonfinite_row >= 0) {
        return error_set_invalid_input(error,
                                       "row %d of the %s embedding holds a NaN or an infinity",
                                       image_ids[nonfinite_row], embedder->method->name);
    }
    matrix_normalize_rows(matrix, rows);
    return true;
}

// Computes the rows `row_indices` of `rows`, at most BATCH_SIZE of them, by way of `batch_rows`.
static bool compute_batch(Embedder *embedder, const int *image_ids, const int *row_indices,
                          int row_count, float *batch_rows, float *rows, Error *error) {
    int batch_ids[BATCH_SIZE];
    for (int i = 0; i < row_count; i++) {
        batch_ids[i] = image_ids[row_indices[i]];
    }
    if (!compute_rows(embedder, batch_ids, row_count, batch_rows, error)) {
        return false;
    }
    size_t dimension = embedder->dimension;
    for (int i = 0; i < row_count; i++) {
        memcpy(rows + row_indices[i] * dimension, batch_rows + i * dimension,
               dimension * sizeof(float));
    }
    return true;
}

static bool compute_missing_rows(Embedder *embedder, const RowCache *cache, const int *image_ids,
                                 float *rows, Error *error) {
    AUTO_FREE float *batch_rows = NEW(float, (size_t)BATCH_SIZE * embedder->dimension);
    Progress progress = progress_start("embedding", "images", 0, cache->missing_count);
    int committed_count = 0;
    double commit_time = clock_get_seconds();
    for (int offset = 0; offset < cache->missing_count; offset += BATCH_SIZE) {
        int batch_size = MIN(BATCH_SIZE, cache->missing_count - offset);
        if (!compute_batch(embedder, image_ids, cache->missing_indices + offset, batch_size,
                           batch_rows, rows, error)) {
            return false;
        }
        int done_count = offset + batch_size;
        if (done_count == cache->missing_count ||
            clock_get_seconds() - commit_time > COMMIT_INTERVAL_SECONDS) {
            if (!row_cache_add(cache, rows, cache->missing_indices + committed_count,
                               done_count - committed_count, error)) {
                return false;
            }
            committed_count = done_count;
            commit_time = clock_get_seconds();
        }
        progress_update(&progress, done_count);
    }
    return true;
}

static bool open_row_cache(const Embedder *embedder, const int *image_ids, int image_count,
                           float *rows, RowCache *cache, Error *error) {
    RowCacheRequest request = {
        .cache_key = embedder->cache_key,
        .dimension = embedder->dimension,
        .images = embedder->request.images,
        .image_ids = image_ids,
        .image_count = image_count,
    };
    return row_cache_open(request, rows, cache, error);
}

static bool read_or_compute_rows(Embedder *embedder, const int *image_ids, int image_count,
                                 float *rows, Error *error) {
    [[gnu::cleanup(row_cache_close)]] RowCache cache = {};
    if (!open_row_cache(embedder, image_ids, image_count, rows, &cache, error)) {
        return false;
    }
    if (cache.missing_count > 0) {
        log_info("embedding %d image%s with %s", cache.missing_count,
                 cache.missing_count > 1 ? "s" : "",
                 embedder->model_name ? embedder->model_name : embedder->method->name);
    }
    bool is_computed = compute_missing_rows(embedder, &cache, image_ids, rows, error);
    progress_finish();
    return is_computed;
}

float *embedder_embed(Embedder *embedder, const int *image_ids, int image_count, Error *error) {
    if (embedder->method->prepare && !embedder->method->prepare(embedder, error)) {
        return nullptr;
    }
    AUTO_FREE float *rows = NEW_ALIGNED(float, (size_t)image_count * embedder->dimension);
    bool is_embedded = caches_rows(embedder)
                           ? read_or_compute_rows(embedder, image_ids, image_count, rows, error)
                           : compute_rows(embedder, image_ids, image_count, rows, error);
    return is_embedded ? TAKE(rows) : nullptr;
}

bool embedder_count_uncached_images(const Embedder *embedder, const int *image_ids, int image_count,
                                    int *uncached_count, Error *error) {
    *uncached_count = 0;
    if (!caches_rows(embedder)) {
        return true;
    }
    [[gnu::cleanup(row_cache_close)]] RowCache cache = {};
    if (!open_row_cache(embedder, image_ids, image_count, nullptr, &cache, error)) {
        return false;
    }
    *uncached_count = cache.missing_count;
    return true;
}
