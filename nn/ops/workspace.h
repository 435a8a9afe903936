// The kernels, workers and scratch memory that the operators of one network share.
// Operators reserve scratch memory while they are planned, and workspace_allocate allocates it
// once, so that a training step allocates nothing.
#pragma once

#include "nn/kernels/kernels.h"

constexpr int MAX_CHANNEL_COUNT = MAX_INTERLEAVED_WIDTH;
// The largest number of sums per channel that an operator computes.
constexpr int MAX_CHANNEL_SUM_COUNT = 3;

// One worker's per-channel sums, as [sum][channel]. Kernels accumulate short ranges in f32, which
// are then added in f64, so that long sums stay accurate.
typedef struct {
    float partial[MAX_CHANNEL_SUM_COUNT * MAX_CHANNEL_COUNT];
    double total[MAX_CHANNEL_SUM_COUNT * MAX_CHANNEL_COUNT];
} ChannelSums;

typedef struct {
    const Kernels *kernels;
    int worker_count;
    bool uses_onednn; // for the convolutions after the stem
    size_t shared_bytes;
    size_t thread_bytes; // per worker
    char *shared_scratch;
    char *thread_scratch;
    ChannelSums *sums; // one per worker
} Workspace;

// A parallel loop over the workers. Operators divide their work into worker_count fixed partitions,
// so results do not depend on how threads are scheduled.
#define PARALLEL_WORKERS_PRAGMA _Pragma("omp parallel for schedule(static, 1)")
#define EACH_WORKER(workspace, worker)                                                             \
    PARALLEL_WORKERS_PRAGMA for (int worker = 0; worker < (workspace)->worker_count; worker++)

Workspace workspace_init(const Kernels *kernels, int worker_count);
// Raises the scratch sizes to at least these. Call it before workspace_allocate.
void workspace_reserve(Workspace *workspace, size_t shared_bytes, size_t thread_bytes);
void workspace_allocate(Workspace *workspace);
void workspace_deinit(Workspace *workspace);

static inline char *workspace_get_thread_scratch(const Workspace *workspace, int worker) {
    return workspace->thread_scratch + worker * workspace->thread_bytes;
}

static inline int workspace_get_elements_per_word(const Workspace *workspace) {
    return WORD_BYTES / workspace->kernels->element_bytes;
}

// The part of 0 .. count - 1 that belongs to `worker`.
static inline Range workspace_get_partition(const Workspace *workspace, int count, int worker) {
    return range_get_partition(count, worker, workspace->worker_count);
}

// Adds the first `sum_count` partial sums to the totals, and zeroes them.
void channel_sums_flush(ChannelSums *sums, int sum_count);
// Adds up the first `sum_count` totals in worker order, and zeroes them for the next operator.
void workspace_collect_sums(const Workspace *workspace, int sum_count, double *totals);
