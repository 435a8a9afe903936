// matrix_multiply on oneDNN. Version 2 has dnnl_sgemm; version 3 deprecates it in favor of the
// matmul primitive.
#include <assert.h>
#include <dnnl.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"
#include "nn/math/matrix.h"
#include "nn/math/onednn_status.h"

// The output is m x n, and k is the length of each sum.
typedef struct {
    int m;
    int n;
    int k;
    MultiplyMode mode;
} GemmShape;

#if DNNL_VERSION_MAJOR < 3

static void execute_gemm(GemmShape shape, const float *a, const float *b, float *output) {
    bool transposes_a = shape.mode & MULTIPLY_AT_B;
    bool transposes_b = shape.mode & MULTIPLY_A_BT;
    onednn_check_status(dnnl_sgemm(transposes_a ? 'T' : 'N', transposes_b ? 'T' : 'N', shape.m,
                                   shape.n, shape.k, 1, a, transposes_a ? shape.m : shape.k, b,
                                   transposes_b ? shape.k : shape.n,
                                   shape.mode & MULTIPLY_ACCUMULATE ? 1 : 0, output, shape.n));
}

#else

#include <omp.h>
#include <threads.h>

typedef enum {
    OPERAND_A,
    OPERAND_B,
    OPERAND_OUTPUT,
    OPERAND_SCRATCHPAD,
    OPERAND_COUNT
} MatmulOperand;

constexpr int CACHED_PRIMITIVE_COUNT = 16;

typedef struct {
    GemmShape shape;
    int thread_count; // a primitive is planned for the threads that are available at its creation
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t operands[OPERAND_COUNT];
} Matmul;

// One for each thread, so that no scratchpad is shared.
typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    Matmul entries[CACHED_PRIMITIVE_COUNT];
    int next_index; // of the entry to evict
} MatmulCache;

static dnnl_memory_desc_t create_matrix_descriptor(int row_count, int column_count,
                                                   bool is_transposed) {
    dnnl_memory_desc_t descriptor;
    onednn_check_status(
        dnnl_memory_desc_create_with_tag(&descriptor, 2, (dnnl_dims_t){row_count, column_count},
                                         dnnl_f32, is_transposed ? dnnl_ba : dnnl_ab));
    return descriptor;
}

static dnnl_primitive_desc_t create_primitive_descriptor(dnnl_engine_t engine, GemmShape shape) {
    dnnl_primitive_attr_t attributes;
    dnnl_post_ops_t post_ops;
    onednn_check_status(dnnl_primitive_attr_create(&attributes));
    onednn_check_status(
        dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    onednn_check_status(dnnl_post_ops_create(&post_ops));
    if (shape.mode & MULTIPLY_ACCUMULATE) {
        onednn_check_status(dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef));
    }
    onednn_check_status(dnnl_primitive_attr_set_post_ops(attributes, post_ops));
    dnnl_memory_desc_t a = create_matrix_descriptor(shape.m, shape.k, shape.mode & MULTIPLY_AT_B);
    dnnl_memory_desc_t b = create_matrix_descriptor(shape.k, shape.n, shape.mode & MULTIPLY_A_BT);
    dnnl_memory_desc_t output = create_matrix_descriptor(shape.m, shape.n, false);
    dnnl_primitive_desc_t descriptor;
    onednn_check_status(
        dnnl_matmul_primitive_desc_create(&descriptor, engine, a, b, nullptr, output, attributes));
    dnnl_memory_desc_destroy(a);
    dnnl_memory_desc_destroy(b);
    dnnl_memory_desc_destroy(output);
    dnnl_post_ops_destroy(post_ops);
    dnnl_primitive_attr_destroy(attributes);
    return descriptor;
}

static void init_matmul(Matmul *matmul, dnnl_engine_t engine) {
    static constexpr int ARGUMENTS[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST,
                                        DNNL_ARG_SCRATCHPAD};
    dnnl_primitive_desc_t descriptor = create_primitive_descriptor(engine, matmul->shape);
    onednn_check_status(dnnl_primitive_create(&matmul->primitive, descriptor));
    for (int index = 0; index < OPERAND_COUNT; index++) {
        const_dnnl_memory_desc_t layout =
            dnnl_primitive_desc_query_md(descriptor, dnnl_query_exec_arg_md, ARGUMENTS[index]);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): oneDNN defines the constant as a cast
        void *handle = index == OPERAND_SCRATCHPAD ? DNNL_MEMORY_ALLOCATE : DNNL_MEMORY_NONE;
        matmul->operands[index].arg = ARGUMENTS[index];
        onednn_check_status(
            dnnl_memory_create(&matmul->operands[index].memory, layout, engine, handle));
    }
    dnnl_primitive_desc_destroy(descriptor);
}

static void deinit_matmul(Matmul *matmul) {
    dnnl_primitive_destroy(matmul->primitive);
    for (int index = 0; index < OPERAND_COUNT; index++) {
        dnnl_memory_destroy(matmul->operands[index].memory);
    }
}

static Matmul *get_or_create_matmul(MatmulCache *cache, GemmShape shape) {
    int thread_count = omp_in_parallel() ? 1 : omp_get_max_threads();
    for (int index = 0; index < CACHED_PRIMITIVE_COUNT; index++) {
        Matmul *matmul = &cache->entries[index];
        if (matmul->thread_count == thread_count &&
            memcmp(&matmul->shape, &shape, sizeof shape) == 0) {
            return matmul;
        }
    }
    Matmul *matmul = &cache->entries[cache->next_index];
    cache->next_index = (cache->next_index + 1) % CACHED_PRIMITIVE_COUNT;
    deinit_matmul(matmul);
    *matmul = (Matmul){.shape = shape};
    init_matmul(matmul, cache->engine);
    matmul->thread_count = thread_count; // last, so that an incomplete entry matches no lookup
    return matmul;
}

static once_flag cache_key_flag = ONCE_FLAG_INIT;
static tss_t cache_key;

static void deinit_cache(void *thread_cache) {
    MatmulCache *cache = thread_cache;
    for (int index = 0; index < CACHED_PRIMITIVE_COUNT; index++) {
        deinit_matmul(&cache->entries[index]);
    }
    dnnl_stream_destroy(cache->stream);
    dnnl_engine_destroy(cache->engine);
    *cache = (MatmulCache){};
}

static void create_cache_key(void) {
    if (tss_create(&cache_key, deinit_cache) != thrd_success) {
        memory_report_exhaustion(0);
    }
}

// The cache is released when its thread exits.
static MatmulCache *get_thread_cache(void) {
    static thread_local MatmulCache cache;
    if (!cache.engine) {
        call_once(&cache_key_flag, create_cache_key);
        onednn_check_status(dnnl_engine_create(&cache.engine, dnnl_cpu, 0));
    }
    if (!cache.stream) {
        onednn_check_status(
            dnnl_stream_create(&cache.stream, cache.engine, dnnl_stream_default_flags));
        tss_set(cache_key, &cache);
    }
    return &cache;
}

static void execute_gemm(GemmShape shape, const float *a, const float *b, float *output) {
    MatmulCache *cache = get_thread_cache();
    const Matmul *matmul = get_or_create_matmul(cache, shape);
    onednn_check_status(dnnl_memory_set_data_handle(matmul->operands[OPERAND_A].memory, (void *)a));
    onednn_check_status(dnnl_memory_set_data_handle(matmul->operands[OPERAND_B].memory, (void *)b));
    onednn_check_status(
        dnnl_memory_set_data_handle(matmul->operands[OPERAND_OUTPUT].memory, output));
    onednn_check_status(
        dnnl_primitive_execute(matmul->primitive, cache->stream, OPERAND_COUNT, matmul->operands));
    onednn_check_status(dnnl_stream_wait(cache->stream));
}

#endif

void matrix_multiply(Matrix a, Matrix b, MultiplyMode mode, float *output) {
    bool transposes_a = mode & MULTIPLY_AT_B;
    bool transposes_b = mode & MULTIPLY_A_BT;
    GemmShape shape = {
        .m = transposes_a ? a.column_count : a.row_count,
        .n = transposes_b ? b.row_count : b.column_count,
        .k = transposes_a ? a.row_count : a.column_count,
        .mode = mode,
    };
    assert(shape.k > 0 && shape.k == (transposes_b ? b.column_count : b.row_count));
    if (shape.m > 0 && shape.n > 0) {
        execute_gemm(shape, a.data, b.data, output);
    }
}

LibraryVersion onednn_get_version(void) {
    const dnnl_version_t *version = dnnl_version();
    LibraryVersion result;
    snprintf(result.text, sizeof result.text, "oneDNN %d.%d.%d", version->major, version->minor,
             version->patch);
    return result;
}
