#include "core/base/cpu.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <threads.h>

#include "core/base/context.h"
#include "core/base/memory.h"
#include "core/base/string_buffer.h"

// Written once, and constant from then on.
static once_flag model_name_flag = ONCE_FLAG_INIT;
static char model_name[80] = "unknown";

#ifdef __x86_64__
#include <cpuid.h>
#include <xmmintrin.h>

static Isa detect_hardware_isa(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
        return ISA_PORTABLE;
    }
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
        return ISA_AVX2;
    }
    if (!__builtin_cpu_supports("avx512bf16") || !__builtin_cpu_supports("avx512vnni")) {
        return ISA_AVX512;
    }
    return ISA_AVX512_BF16;
}

bool cpu_has_amx(void) {
    return cpu_get_isa() == ISA_AVX512_BF16 && __builtin_cpu_supports("amx-bf16");
}

// VDPBF16PS has twice the multiply rate of f32 on AMD's cores, and half of it on recent Xeons.
bool cpu_has_fast_bf16(void) {
    return cpu_has_amx() || (cpu_get_isa() == ISA_AVX512_BF16 && !__builtin_cpu_is("intel"));
}

static void flush_denormals(void) {
    constexpr unsigned FTZ_AND_DAZ_BITS = 0x8040;
    _mm_setcsr(_mm_getcsr() | FTZ_AND_DAZ_BITS);
}

// Three CPUID leaves hold the brand string, padded with spaces at either end.
static void init_model_name(void) {
    constexpr unsigned FIRST_BRAND_LEAF = 0x80000002;
    unsigned registers[3][4] = {};
    for (unsigned i = 0; i < 3; i++) {
        __get_cpuid(FIRST_BRAND_LEAF + i, &registers[i][0], &registers[i][1], &registers[i][2],
                    &registers[i][3]);
    }
    char brand[sizeof registers + 1] = {};
    memcpy(brand, registers, sizeof registers);
    for (size_t length = strlen(brand); length > 0 && brand[length - 1] == ' '; length--) {
        brand[length - 1] = '\0';
    }
    snprintf(model_name, sizeof model_name, "%s", brand + strspn(brand, " "));
}
#else
#include <sys/utsname.h>

static Isa detect_hardware_isa(void) {
    return ISA_PORTABLE;
}

bool cpu_has_amx(void) {
    return false;
}

bool cpu_has_fast_bf16(void) {
    return false;
}

static void flush_denormals(void) {
}

static void init_model_name(void) {
    struct utsname host;
    if (uname(&host) == 0) {
        snprintf(model_name, sizeof model_name, "%s", host.machine);
    }
}
#endif

const char *cpu_get_model_name(void) {
    call_once(&model_name_flag, init_model_name);
    return model_name;
}

static Isa read_max_allowed_isa(void) {
    static const struct {
        const char *name;
        Isa isa;
    } limits[] = {
        {.name = "SSE41", .isa = ISA_PORTABLE},
        {.name = "AVX", .isa = ISA_PORTABLE},
        {.name = "AVX2", .isa = ISA_AVX2},
        {.name = "AVX2_VNNI", .isa = ISA_AVX2},
        {.name = "AVX2_VNNI_2", .isa = ISA_AVX2},
        {.name = "AVX512_CORE", .isa = ISA_AVX512},
        {.name = "AVX512_CORE_VNNI", .isa = ISA_AVX512},
    };
    const char *limit_name = getenv("ONEDNN_MAX_CPU_ISA");
    for (int i = 0; limit_name && i < COUNT_OF(limits); i++) {
        if (strcasecmp(limit_name, limits[i].name) == 0) {
            return limits[i].isa;
        }
    }
    return ISA_AVX512_BF16;
}

Isa cpu_detect_isa(void) {
    Isa hardware_isa = detect_hardware_isa();
    Isa max_allowed_isa = read_max_allowed_isa();
    return MIN(hardware_isa, max_allowed_isa);
}

Isa cpu_get_isa(void) {
    return context_get_current()->isa;
}

const char *cpu_get_isa_name(Isa isa) {
    static const char *const names[] = {
        [ISA_PORTABLE] = "portable",
        [ISA_AVX2] = "avx2",
        [ISA_AVX512] = "avx512",
        [ISA_AVX512_BF16] = "avx512-bf16",
    };
    return names[isa];
}

static void apply_openmp_settings(CpuState state) {
    omp_set_dynamic(state.is_dynamic);
    omp_set_max_active_levels(state.max_active_levels);
    omp_set_num_threads(state.thread_count);
}

// OpenMP's threads are also the caller's, and each may have a mode of its own.
static thread_local fenv_t saved_mode;
static thread_local int scope_depth;

static void enter_floating_point_mode(void) {
    if (scope_depth == 0) {
        fegetenv(&saved_mode);
    }
    scope_depth++;
    fesetenv(FE_DFL_ENV);
    flush_denormals();
}

// A thread that OpenMP created within the scope has saved no mode, and takes `caller_mode`.
static void leave_floating_point_mode(const fenv_t *caller_mode) {
    if (scope_depth == 0) {
        fesetenv(caller_mode);
        return;
    }
    scope_depth--;
    if (scope_depth == 0) {
        fesetenv(&saved_mode);
    }
}

CpuState cpu_configure_threads(int thread_count) {
    CpuState previous = {
        .thread_count = omp_get_max_threads(),
        .max_active_levels = omp_get_max_active_levels(),
        .is_dynamic = omp_get_dynamic(),
    };
    fegetenv(&previous.floating_point_mode);
    apply_openmp_settings((CpuState){
        .thread_count = thread_count > 0 ? thread_count : previous.thread_count,
        .max_active_levels = 1,
    });
#pragma omp parallel
    enter_floating_point_mode();
    return previous;
}

void cpu_restore_threads(CpuState state) {
#pragma omp parallel
    leave_floating_point_mode(&state.floating_point_mode);
    apply_openmp_settings(state);
}

int cpu_get_thread_count(void) {
    return omp_get_max_threads();
}
