# The kernels are compiled once for each instruction set and precision; dispatch.c selects one variant
# at run time.
file(GLOB KERNEL_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/nn/kernels/*.c)
list(FILTER KERNEL_SOURCES EXCLUDE REGEX "dispatch.c$")

function(alba_kernel_variant library isa precision)
  set(variant ${isa}_${precision})
  add_library(kernels_${variant} OBJECT ${KERNEL_SOURCES})
  target_compile_definitions(kernels_${variant} PRIVATE
                             VARIANT=${variant} KERNELS_BF16=$<NOT:$<STREQUAL:${precision},f32>>
                             KERNELS_INT16=$<STREQUAL:${precision},int16>)
  target_compile_options(kernels_${variant} PRIVATE -ffp-contract=fast -fopenmp-simd ${ARGN})
  if(ALBA_FUZZ) # no parser reaches them, and Clang takes many minutes to instrument them
    target_compile_options(kernels_${variant} PRIVATE -fno-sanitize=all -O1)
  elseif(ALBA_SANITIZE AND isa MATCHES "^avx")
    # Instrumented, these make every training ten times as slow. The portable variants have the same
    # source, and stay instrumented.
    target_compile_options(kernels_${variant} PRIVATE -fno-sanitize=all -O2)
  endif()
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:kernels_${variant}>)
endfunction()

alba_kernel_variant(alba_nn_kernels portable f32)
alba_kernel_variant(alba_nn_kernels portable bf16)
alba_kernel_variant(alba_nn_kernels portable int16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(AVX2 -mavx2 -mfma -mtune=haswell)
  set(AVX512 ${AVX2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
  alba_kernel_variant(alba_nn_kernels avx2 f32 ${AVX2})
  alba_kernel_variant(alba_nn_kernels avx2 bf16 ${AVX2})
  alba_kernel_variant(alba_nn_kernels avx2 int16 ${AVX2})
  alba_kernel_variant(alba_nn_kernels avx512 f32 ${AVX512})
  alba_kernel_variant(alba_nn_kernels avx512 bf16 ${AVX512} -mavx512bf16 -mavx512vnni)
  alba_kernel_variant(alba_nn_kernels avx512 int16 ${AVX512} -mavx512bf16 -mavx512vnni)
endif()
