# libalba: the api layer as a shared library, which exports only the functions of alba.h.
file(RELATIVE_PATH libdir_to_bindir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_property(SOURCE api/program_path.c PROPERTY
             COMPILE_DEFINITIONS ALBA_LIBDIR_TO_BINDIR="${libdir_to_bindir}")

add_library(libalba SHARED $<TARGET_OBJECTS:alba_api>)
target_link_libraries(libalba PRIVATE alba_api)
target_sources(libalba INTERFACE FILE_SET HEADERS BASE_DIRS api FILES api/alba.h)
# Before version 1, a minor release may change the layout of the requests.
set_target_properties(libalba PROPERTIES OUTPUT_NAME alba EXPORT_NAME alba
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# It is never unloaded, because threads keep destructors that point into it.
target_link_options(libalba PRIVATE LINKER:--no-undefined,-z,nodelete)
