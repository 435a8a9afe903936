alba_package(cmocka cmocka)

# Support libraries. Each links only the layers that it needs.
add_library(test_support STATIC support/support.c)
target_link_libraries(test_support PUBLIC alba_core_options PkgConfig::cmocka)
target_compile_definitions(test_support PUBLIC SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")

add_library(test_matrix_fixtures STATIC support/matrix_fixtures.c)
target_link_libraries(test_matrix_fixtures PUBLIC test_support alba_nn_math)

add_library(test_dataset_fixtures STATIC support/dataset_fixtures.c support/images.c)
target_link_libraries(test_dataset_fixtures PUBLIC test_support alba_data_codecs PkgConfig::png)

add_library(test_kernel_tables STATIC support/kernel_tables.c)
target_link_libraries(test_kernel_tables PUBLIC test_support alba_nn_kernels)
# The AVX-512 shapes of the kernels, in instructions that any CPU has.
alba_kernel_variant(test_kernel_tables wide f32 -DLANES=16 -Wno-psabi)
alba_kernel_variant(test_kernel_tables wide bf16 -DLANES=16 -Wno-psabi)
alba_kernel_variant(test_kernel_tables wide int16 -DLANES=16 -Wno-psabi)

# The program, with file operations that fail on request.
add_executable(alba_faulty support/faults.c $<TARGET_OBJECTS:alba_tools_cli>)
target_link_libraries(alba_faulty PRIVATE alba_experiments_workflows)
foreach(call open write fsync close rename mkdir)
  target_link_options(alba_faulty PRIVATE -Wl,--wrap=${call})
endforeach()

add_library(test_program STATIC support/program.c)
target_link_libraries(test_program PUBLIC test_support)
target_compile_definitions(test_program INTERFACE ALBA_PROGRAM="$<TARGET_FILE:alba>"
                           FAULTY_PROGRAM="$<TARGET_FILE:alba_faulty>")

# Makes each `group`/test_*.c a test program. It links LIBRARIES, and is built after PROGRAMS.
function(alba_add_test_group group)
  cmake_parse_arguments(PARSE_ARGV 1 GROUP "" "" "LIBRARIES;PROGRAMS")
  file(GLOB sources CONFIGURE_DEPENDS ${group}/test_*.c)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support ${GROUP_LIBRARIES})
    if(GROUP_PROGRAMS)
      add_dependencies(${name} ${GROUP_PROGRAMS})
    endif()
    add_test(NAME ${name} COMMAND ${name})
    # Tests run side by side, and some use more threads than there are cores.
    set_tests_properties(${name} PROPERTIES LABELS ${group} TIMEOUT 900 SKIP_RETURN_CODE 77
                         ENVIRONMENT "OMP_NUM_THREADS=2;OMP_WAIT_POLICY=passive")
  endforeach()
endfunction()

set(all_layers alba_experiments_workflows test_matrix_fixtures test_dataset_fixtures)
alba_add_test_group(core)
alba_add_test_group(nn LIBRARIES alba_nn_objectives test_matrix_fixtures test_kernel_tables)
alba_add_test_group(data LIBRARIES alba_data_remote test_dataset_fixtures
                    PkgConfig::archive PkgConfig::zlib PkgConfig::webp PkgConfig::tiff
                    PkgConfig::heif PkgConfig::avif)
alba_add_test_group(al LIBRARIES alba_al_strategies test_matrix_fixtures)
alba_add_test_group(experiments LIBRARIES ${all_layers})
alba_add_test_group(cli LIBRARIES ${all_layers} test_program PkgConfig::zlib
                    PROGRAMS alba alba_faulty)
alba_add_test_group(api LIBRARIES test_matrix_fixtures test_dataset_fixtures test_program
                    PROGRAMS alba)
target_link_libraries(test_library PRIVATE libalba)
# LeakSanitizer reads default suppressions only from the executable, not from libalba.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/leaks.txt "leak:libfontconfig\n")
set_property(TEST test_library APPEND PROPERTY
             ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_BINARY_DIR}/leaks.txt)
target_link_libraries(test_recovery PRIVATE alba_api)
foreach(call calloc realloc posix_memalign clock_get_seconds)
  target_link_options(test_recovery PRIVATE -Wl,--wrap=${call})
endforeach()
alba_add_test_group(golden LIBRARIES alba_nn_models test_matrix_fixtures test_dataset_fixtures
                    test_program PROGRAMS alba)
alba_add_test_group(release LIBRARIES test_dataset_fixtures test_program PROGRAMS alba)

# Lets the Python oracles reach what no command exposes.
add_executable(oracle_driver oracles/driver.c)
target_link_libraries(oracle_driver PRIVATE alba_experiments_models)

add_library(fuzzed_parsers STATIC fuzz/parsers.c)
target_link_libraries(fuzzed_parsers PUBLIC alba_experiments_config alba_experiments_labeling)
alba_add_test_group(fuzz LIBRARIES fuzzed_parsers)

# Always compiled, so that it keeps up with the parsers; fuzz/run.sh links and runs it.
add_library(fuzz_entry OBJECT fuzz/libfuzzer.c)
target_link_libraries(fuzz_entry PUBLIC fuzzed_parsers)
if(ALBA_FUZZ)
  add_executable(fuzz_parsers)
  target_link_libraries(fuzz_parsers fuzz_entry)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
endif()

# The longest tests start first, so that they do not run alone at the end.
set_tests_properties(test_fault_tolerance test_strategy_properties PROPERTIES COST 100)
