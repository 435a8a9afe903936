cmake_minimum_required(VERSION 4.4)
project(alba VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Active-learning experiments and image labelling on CPUs")

option(ALBA_TESTS "Build the tests" OFF)
option(ALBA_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(ALBA_FUZZ "Instrument for libFuzzer; needs Clang" OFF)

# Clang serves only libFuzzer.
if(NOT (CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
   AND NOT (ALBA_FUZZ AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  message(FATAL_ERROR "alba requires GCC 16 or later (Clang 22 for the fuzz preset), but "
          "${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. "
          "Set CC, and configure again with --fresh.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2") # asserts stay on
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(tools/cmake/dependencies.cmake)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE ALBA_VERSION="${PROJECT_VERSION}"
                        ALBA_CONFIG_DIRECTORY="${CMAKE_INSTALL_DATADIR}/alba/configs")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fno-math-errno)
# The program and the shared library link the same objects. With -fexceptions, cleanup attributes
# also run when a failed allocation unwinds the stack.
add_compile_options(-fPIC -fvisibility=hidden -fexceptions)
if(ALBA_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(ALBA_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-pass-failed -Wno-unknown-attributes)
endif()

include(tools/cmake/layers.cmake)

add_executable(alba $<TARGET_OBJECTS:alba_tools_cli>)
target_link_libraries(alba PRIVATE alba_experiments_workflows)
include(tools/cmake/library.cmake)
include(tools/cmake/install.cmake)

if(ALBA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
