# The layers, in dependency order. A layer is one directory and one library. It may include the
# headers of the layers that it USES, directly or through them; tools/check_layers.py enforces that.
set(ALBA_LAYER_FILE ${PROJECT_BINARY_DIR}/layers.txt)
file(WRITE ${ALBA_LAYER_FILE} "")

# Turns directories such as nn/ops into their target names, such as alba_nn_ops.
function(alba_get_targets result)
  list(TRANSFORM ARGN REPLACE "/" "_")
  list(TRANSFORM ARGN PREPEND alba_)
  set(${result} ${ARGN} PARENT_SCOPE)
endfunction()

function(alba_add_layer directory)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "" "SOURCES;USES;LIBRARIES")
  if(NOT LAYER_SOURCES)
    file(GLOB LAYER_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${directory}/*.c)
  endif()
  alba_get_targets(target ${directory})
  alba_get_targets(dependencies ${LAYER_USES})
  add_library(${target} STATIC ${LAYER_SOURCES})
  target_link_libraries(${target} PUBLIC ${dependencies} PRIVATE ${LAYER_LIBRARIES})
  list(JOIN LAYER_USES " " uses)
  file(APPEND ${ALBA_LAYER_FILE} "${directory} ${uses}\n")
endfunction()

alba_add_layer(core/base LIBRARIES PkgConfig::xxhash)
target_link_libraries(alba_core_base PUBLIC OpenMP::OpenMP_C m)
alba_add_layer(core/os USES core/base)
alba_add_layer(core/formats USES core/os LIBRARIES PkgConfig::cjson)
alba_add_layer(core/options USES core/formats)

alba_add_layer(nn/kernels SOURCES nn/kernels/dispatch.c USES core/base)
include(${CMAKE_CURRENT_LIST_DIR}/kernels.cmake)
alba_add_layer(nn/math USES nn/kernels LIBRARIES dnnl PkgConfig::arpack lapacke)
alba_add_layer(nn/ops USES nn/math)
alba_add_layer(nn/ops/conv USES nn/ops)
alba_add_layer(nn/models USES nn/ops/conv core/formats)
alba_add_layer(nn/train USES nn/models core/options)
alba_add_layer(nn/objectives USES nn/train)

alba_add_layer(data/image USES core/base)
alba_add_layer(data/codecs USES data/image core/os
               LIBRARIES PkgConfig::png PkgConfig::jpeg PkgConfig::exif PkgConfig::stb PkgConfig::crypto
                         PkgConfig::webp PkgConfig::tiff PkgConfig::heif PkgConfig::avif)
alba_add_layer(data/datasets USES data/codecs LIBRARIES PkgConfig::zlib PkgConfig::crypto)
alba_add_layer(data/remote USES data/datasets core/formats
               LIBRARIES PkgConfig::curl PkgConfig::archive)

alba_add_layer(al/algorithms USES nn/math)
alba_add_layer(al/selection USES al/algorithms core/options)
alba_add_layer(al/strategies USES al/selection)

alba_add_layer(experiments/store USES core/options nn/math)
alba_add_layer(experiments/models USES experiments/store nn/objectives data/remote al/algorithms)
alba_add_layer(experiments/benchmark USES experiments/models)
alba_add_layer(experiments/embeddings USES experiments/models al/selection)
alba_add_layer(experiments/learners USES experiments/embeddings experiments/benchmark
               LIBRARIES PkgConfig::utf8proc)
alba_add_layer(experiments/selection USES experiments/learners al/strategies)
alba_add_layer(experiments/config USES experiments/selection)
alba_add_layer(experiments/runner USES experiments/config experiments/benchmark)
alba_add_layer(experiments/report USES experiments/config
               LIBRARIES PkgConfig::cairo PkgConfig::png PkgConfig::utf8proc)
alba_add_layer(experiments/labeling USES data/datasets core/formats
               LIBRARIES csv PkgConfig::curl PkgConfig::utf8proc)
alba_add_layer(experiments/workflows USES experiments/runner experiments/report experiments/labeling)

alba_add_layer(api USES experiments/workflows LIBRARIES csv ${CMAKE_DL_LIBS})
alba_add_layer(tools/cli USES experiments/workflows)
