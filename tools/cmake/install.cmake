# `cmake --install`, the Python package, and `cpack` for a Debian package.
install(TARGETS alba)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/alba)
install(DIRECTORY docs tools/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES tools/package/completion.bash RENAME alba
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/alba)
install(TARGETS libalba EXPORT alba FILE_SET HEADERS)
install(EXPORT alba NAMESPACE alba:: FILE alba-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(alba-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/alba-config-version.cmake DESTINATION ${package_directory})
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/package/alba.pc.in alba.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/alba.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The content of the wheel, for `cmake --install build --component python --prefix SITE_PACKAGES`.
# The program finds its configs in ../configs, as it does in a build directory.
set(python_component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY api/python/ DESTINATION . ${python_component} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY configs DESTINATION alba ${python_component})
install(TARGETS alba RUNTIME DESTINATION alba/native ${python_component})
install(TARGETS libalba LIBRARY DESTINATION alba/native ${python_component} NAMELINK_SKIP)

if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_SOURCE_DIR}/tools/package/manual.sh)
  add_custom_command(OUTPUT alba.1 COMMAND ${manual} $<TARGET_FILE:alba> alba.1
                     DEPENDS alba ${manual} COMMENT "")
  add_custom_target(manual ALL DEPENDS alba.1)
  install(FILES ${PROJECT_BINARY_DIR}/alba.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The alba authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0-openmp, ca-certificates, fonts-liberation")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS dataset-fashion-mnist)
include(CPack)
