# The libraries, headers, CMake package and pkg-config file. All of it can be moved after installing.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/isorand)

install(TARGETS isorand isorand_static EXPORT isorand)
install(DIRECTORY include/isorand TYPE INCLUDE)
install(FILES ${generated}/isorand_noise.h TYPE INCLUDE)
install(EXPORT isorand NAMESPACE isorand:: FILE isorand-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${generated}/isorand-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/isorand-config.cmake ${generated}/isorand-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/isorand.pc.in ${generated}/isorand.pc @ONLY)
install(FILES ${generated}/isorand.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The isorand project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
