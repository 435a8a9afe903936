#include "tests/support/kernel_tables.h"

// Compiled by tests/CMakeLists.txt.
extern const Kernels KERNELS_wide_f32;
extern const Kernels KERNELS_wide_bf16;
extern const Kernels KERNELS_wide_int16;
extern const RowKernels ROW_KERNELS_wide_f32;

const Kernels **list_kernel_tables(void) {
    int isa_count = (int)cpu_get_isa() + 1;
    const Kernels **tables = ALLOCATE(const Kernels *, PRECISION_COUNT * (1 + isa_count) + 1);
    tables[PRECISION_F32] = &KERNELS_wide_f32;
    tables[PRECISION_BF16] = &KERNELS_wide_bf16;
    tables[PRECISION_INT16] = &KERNELS_wide_int16;
    for (int i = 0; i < PRECISION_COUNT * isa_count; i++) {
        tables[PRECISION_COUNT + i] = kernels_get_for_isa(i / PRECISION_COUNT, i % PRECISION_COUNT);
    }
    return tables;
}

const RowKernels **list_row_kernel_tables(void) {
    int isa_count = (int)cpu_get_isa() + 1;
    const RowKernels **tables = ALLOCATE(const RowKernels *, 1 + isa_count + 1);
    tables[0] = &ROW_KERNELS_wide_f32;
    for (int isa = 0; isa < isa_count; isa++) {
        tables[1 + isa] = row_kernels_get_for_isa(isa);
    }
    return tables;
}
