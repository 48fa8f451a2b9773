# Tool commands call internals, so the program holds the library's code instead of loading it. It
# exports the public symbols under the library's name, and a plugin binds to that one copy whether
# or not it was linked with -lstagecue.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(stagecue_cli ${sources} ${library_objects})
set_target_properties(stagecue_cli PROPERTIES OUTPUT_NAME stagecue ENABLE_EXPORTS ON)
target_link_options(stagecue_cli PRIVATE LINKER:-soname,libstagecue.so.${library_abi})
target_include_directories(stagecue_cli PRIVATE .)
pkg_check_modules(PROGRAM_NEEDS REQUIRED IMPORTED_TARGET yaml-0.1 jansson)
target_link_libraries(stagecue_cli PRIVATE cue_api PkgConfig::PROGRAM_NEEDS ${CMAKE_DL_LIBS})
install(TARGETS stagecue_cli)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME stagecue)
