// Selects among the compiled variants; tools/cmake/kernels.cmake lists them.
#include "nn/kernels/kernels.h"
#include "nn/kernels/rows.h"

extern const Kernels KERNELS_portable_f32;
extern const Kernels KERNELS_portable_bf16;
extern const Kernels KERNELS_portable_int16;
extern const RowKernels ROW_KERNELS_portable_f32;

#ifdef __x86_64__
extern const Kernels KERNELS_avx2_f32;
extern const Kernels KERNELS_avx2_bf16;
extern const Kernels KERNELS_avx2_int16;
extern const Kernels KERNELS_avx512_f32;
extern const Kernels KERNELS_avx512_bf16;
extern const Kernels KERNELS_avx512_int16;
extern const RowKernels ROW_KERNELS_avx2_f32;
extern const RowKernels ROW_KERNELS_avx512_f32;
extern const RowKernels ROW_KERNELS_avx512_bf16;
#endif

typedef struct [[gnu::designated_init]] {
    const Kernels *by_precision[PRECISION_COUNT];
    const RowKernels *rows;
} IsaKernels;

static const IsaKernels KERNELS_BY_ISA[] = {
    [ISA_PORTABLE] = {.by_precision = {&KERNELS_portable_f32, &KERNELS_portable_bf16,
                                       &KERNELS_portable_int16},
                      .rows = &ROW_KERNELS_portable_f32},
#ifdef __x86_64__
    [ISA_AVX2] = {.by_precision = {&KERNELS_avx2_f32, &KERNELS_avx2_bf16, &KERNELS_avx2_int16},
                  .rows = &ROW_KERNELS_avx2_f32},
    // The 16-bit AVX-512 variants require the BF16 and VNNI extensions.
    [ISA_AVX512] = {.by_precision = {&KERNELS_avx512_f32, &KERNELS_avx2_bf16, &KERNELS_avx2_int16},
                    .rows = &ROW_KERNELS_avx512_f32},
    [ISA_AVX512_BF16] = {.by_precision = {&KERNELS_avx512_f32, &KERNELS_avx512_bf16,
                                          &KERNELS_avx512_int16},
                         .rows = &ROW_KERNELS_avx512_bf16},
#endif
};

const Kernels *kernels_get_for_isa(Isa isa, Precision precision) {
    return KERNELS_BY_ISA[isa].by_precision[precision];
}

const RowKernels *row_kernels_get_for_isa(Isa isa) {
    return KERNELS_BY_ISA[isa].rows;
}
