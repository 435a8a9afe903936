// libalba: active-learning selection, embedding, training and experiments. docs/library.md is the
// manual. This header compiles as C99 or C++, and later standards.
//
// No function prints, exits, or leaves the caller's floating-point mode, locale or OpenMP settings
// changed. Arguments are borrowed for the duration of a call. A member of a request has the name
// and the meaning of the program's flag; unless it is required, 0 or NULL leaves it out.
#ifndef ALBA_H
#define ALBA_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum {
    ALBA_OK = 0,
    ALBA_ERROR_INVALID_INPUT = 1, // the caller must change an argument or a file
    ALBA_ERROR_NOT_FOUND = 2,     // a file that the caller named does not exist
    ALBA_ERROR_SYSTEM = 3,        // the machine, the network or another program failed
    ALBA_ERROR_CANCELED = 4,
    ALBA_ERROR_OUT_OF_MEMORY = 5
} AlbaStatus;

// That of the loaded library, such as "0.1.0".
const char *alba_get_version(void);

// Contexts. One thread at a time may use a context; different contexts may be used concurrently.

typedef struct AlbaContext AlbaContext;

typedef enum {
    ALBA_LOG_INFO = 0,
    ALBA_LOG_WARNING = 1
} AlbaLogLevel;

typedef struct {
    const char *task; // such as "training"
    const char *unit; // such as "images"
    int64_t done_count;
    int64_t total_count;
} AlbaProgress;

typedef struct {
    int threads;                 // 0 for OpenMP's thread count, or one for a small selection
    const char *cache_directory; // NULL for $ALBA_CACHE, else the XDG cache

    // Each callback is optional, runs on the calling thread, and must return normally.
    void (*on_log)(void *user_data, AlbaLogLevel level, const char *message);
    void (*on_progress)(void *user_data, const AlbaProgress *progress);
    // Polled at the start of a call, and then at most every 50 ms.
    bool (*is_canceled)(void *user_data);
    void *user_data;
} AlbaSettings;

// Copies `settings`, which may be NULL. Returns NULL only if memory has run out.
AlbaContext *alba_context_create(const AlbaSettings *settings);
void alba_context_destroy(AlbaContext *context);
// Why the context's latest call failed, or "". It is valid until the next call.
const char *alba_context_get_error(const AlbaContext *context);

// Results. An operation sets `*result` if it succeeds, and to NULL otherwise. A result is
// independent of its context, and owns what its accessors return.

typedef struct AlbaResult AlbaResult;

// What the program prints with its json flag.
const char *alba_result_get_json(const AlbaResult *result);
// The rows from alba_select, in the order of selection. NULL for another operation.
const int *alba_result_get_indices(const AlbaResult *result, int *index_count);
// The row-major matrix from alba_embed. NULL for another operation.
const float *alba_result_get_embeddings(const AlbaResult *result, int *row_count,
                                        int *column_count);
void alba_result_destroy(AlbaResult *result);

// Arrays.

typedef enum {
    ALBA_FLOAT32 = 0,
    ALBA_FLOAT64 = 1,
    ALBA_FLOAT16 = 2,
    ALBA_BFLOAT16 = 3,
    ALBA_INT8 = 4,
    ALBA_INT16 = 5,
    ALBA_INT32 = 6,
    ALBA_INT64 = 7,
    ALBA_UINT8 = 8,
    ALBA_UINT16 = 9,
    ALBA_UINT32 = 10,
    ALBA_UINT64 = 11
} AlbaElementType;

enum {
    ALBA_MAX_RANK = 8
};

// A contiguous row-major array, which the library only reads.
typedef struct {
    const void *data; // NULL, with a rank of 0, if the array is absent
    AlbaElementType type;
    int rank;
    int64_t shape[ALBA_MAX_RANK];
} AlbaArray;

// Operations. Each `set` is a list of "key.path=value" strings that ends with NULL.

typedef struct {
    const char *strategy; // required
    int budget;
    AlbaArray embeddings; // n x d; ALBA_FLOAT32 is not copied
    AlbaArray probs;      // n x classes, or passes x n x classes
    AlbaArray labels;     // n integers, -1 for an unlabeled row
    int classes;
    int seed; // 0 is a seed too; the program's default is 1
    const char *const *set;
} AlbaSelectRequest;

AlbaStatus alba_select(AlbaContext *context, const AlbaSelectRequest *request, AlbaResult **result);

typedef struct {
    const char *dataset; // required
    const char *model;
    const char *split;
    const char *out;
    const char *data;
    const char *const *set;
} AlbaEmbedRequest;

// The result's JSON also has "ids", the name of each row's image.
AlbaStatus alba_embed(AlbaContext *context, const AlbaEmbedRequest *request, AlbaResult **result);

typedef struct {
    const char *dataset; // required
    int labeled;
    const char *const *labels; // the paths of label files; ends with NULL
    const char *classes;       // such as "cat,dog"
    const char *file_column;
    const char *label_column;
    const char *out;
    const char *data;
    int seed; // as in AlbaSelectRequest
    const char *const *set;
} AlbaTrainRequest;

AlbaStatus alba_train(AlbaContext *context, const AlbaTrainRequest *request, AlbaResult **result);

typedef struct {
    const char *classifier; // required: the path of a trained model
    const char *images;     // required
    const char *model;      // the location of the classifier's embedder, if it has moved
    const char *out;
    const char *data;
} AlbaPredictRequest;

AlbaStatus alba_predict(AlbaContext *context, const AlbaPredictRequest *request,
                        AlbaResult **result);

typedef struct {
    const char *config;      // a file, or the name of a bundled config
    const char *config_json; // a config's text, in place of `config`; it requires `out`
    const char *out;
    const char *data;
    int jobs;
    const char *const *set;
} AlbaRunRequest;

// The result's JSON also has "records", an object for each row of results.csv.
AlbaStatus alba_run(AlbaContext *context, const AlbaRunRequest *request, AlbaResult **result);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
