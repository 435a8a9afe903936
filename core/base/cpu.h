// The CPU's instruction sets, and the threads that work runs on.
#pragma once

#include <fenv.h>
#include <stdint.h>

#include "core/base/error.h"
#include "core/base/precision.h"

// In ascending order: each instruction set includes those before it.
typedef enum {
    ISA_PORTABLE,
    ISA_AVX2,
    ISA_AVX512,
    ISA_AVX512_BF16
} Isa;

// The best instruction set of this CPU. ONEDNN_MAX_CPU_ISA caps it, as it caps oneDNN's.
Isa cpu_detect_isa(void);
// The instruction set of the current context.
Isa cpu_get_isa(void);
const char *cpu_get_isa_name(Isa isa);
const char *cpu_get_model_name(void);

// Whether the current context may use AMX's bf16 instructions.
bool cpu_has_amx(void);
// Whether it multiplies bf16 faster than f32.
bool cpu_has_fast_bf16(void);

constexpr int CPU_MAX_THREAD_COUNT = 1024;

// The calling thread's OpenMP settings and floating-point mode.
typedef struct {
    int thread_count;
    int max_active_levels;
    bool is_dynamic;
    fenv_t floating_point_mode;
} CpuState;

// Sets one level of `thread_count` threads (0 keeps the current count), and gives each the
// default floating-point mode, but with denormals flushed, as they are slow on some CPUs. Returns
// the previous state.
CpuState cpu_configure_threads(int thread_count);
void cpu_restore_threads(CpuState state);
int cpu_get_thread_count(void);

// The half-open interval [first, end).
typedef struct {
    int first;
    int end;
} Range;

// Splits [0, count) into `part_count` contiguous ranges whose lengths differ by at most 1.
static inline Range range_get_partition(int count, int part_index, int part_count) {
    return (Range){.first = (int)((int64_t)count * part_index / part_count),
                   .end = (int)((int64_t)count * (part_index + 1) / part_count)};
}
