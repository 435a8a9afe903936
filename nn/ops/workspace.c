#include "nn/ops/workspace.h"

#include "core/base/memory.h"

// The stride between workers' scratch areas is a whole number of pages.
constexpr size_t THREAD_SCRATCH_ALIGNMENT = 4096;

Workspace workspace_init(const Kernels *kernels, int worker_count) {
    return (Workspace){.kernels = kernels, .worker_count = worker_count};
}

void workspace_reserve(Workspace *workspace, size_t shared_bytes, size_t thread_bytes) {
    workspace->shared_bytes = MAX(workspace->shared_bytes, shared_bytes);
    workspace->thread_bytes =
        MAX(workspace->thread_bytes, ROUND_UP(thread_bytes, THREAD_SCRATCH_ALIGNMENT));
}

void workspace_allocate(Workspace *workspace) {
    workspace->shared_scratch = memory_allocate_aligned(workspace->shared_bytes);
    workspace->thread_scratch =
        memory_allocate_aligned(workspace->thread_bytes * workspace->worker_count);
    workspace->sums = NEW(ChannelSums, workspace->worker_count);
}

void workspace_deinit(Workspace *workspace) {
    free(workspace->shared_scratch);
    free(workspace->thread_scratch);
    free(workspace->sums);
}

void channel_sums_flush(ChannelSums *sums, int sum_count) {
    for (int i = 0; i < sum_count; i++) {
        sums->total[i] += sums->partial[i];
        sums->partial[i] = 0;
    }
}

void workspace_collect_sums(const Workspace *workspace, int sum_count, double *totals) {
    for (int i = 0; i < sum_count; i++) {
        totals[i] = 0;
    }
    for (int worker = 0; worker < workspace->worker_count; worker++) {
        for (int i = 0; i < sum_count; i++) {
            totals[i] += workspace->sums[worker].total[i];
            workspace->sums[worker].total[i] = 0;
        }
    }
}
