# What `cmake --install` puts in place. The package works wherever its prefix is moved.
include(CMakePackageConfigHelpers)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stagecue)
set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS stagecue EXPORT stagecue INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES bindings/c/include/stagecue.h TYPE INCLUDE)

install(EXPORT stagecue NAMESPACE stagecue:: FILE stagecueConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(stagecueConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/stagecueConfigVersion.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(bindings/c/stagecue.pc.in stagecue.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stagecue.pc DESTINATION ${pc_folder})
