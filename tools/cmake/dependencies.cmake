# Everything comes from the system's packages; tools/setup.sh installs them.
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)

function(alba_package name module)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${module})
endfunction()

alba_package(cjson libcjson)
alba_package(xxhash libxxhash)
alba_package(zlib zlib)
alba_package(png libpng)
alba_package(jpeg libjpeg)
alba_package(exif libexif)
alba_package(webp libwebpdemux)
alba_package(tiff libtiff-4)
alba_package(heif libheif)
alba_package(avif libavif)
alba_package(stb stb)
alba_package(curl libcurl)
alba_package(crypto libcrypto)
alba_package(archive libarchive)
alba_package(arpack arpack)
alba_package(utf8proc libutf8proc)
alba_package(cairo cairo)

# For libraries without a pkg-config file. oneDNN's own CMake package would ask for OpenCL and C++.
function(alba_library name header)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${${name}_ROOT}/include REQUIRED)
  find_library(${name}_LIBRARY ${name} HINTS ${${name}_ROOT}/lib REQUIRED)
  add_library(${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

alba_library(dnnl dnnl.h)
alba_library(csv csv.h)
alba_library(lapacke lapacke.h)
