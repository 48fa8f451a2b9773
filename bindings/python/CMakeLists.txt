# The module holds the library's code, so the wheel has no library to find.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(_native MODULE WITH_SOABI ${sources})
target_link_libraries(_native PRIVATE cue_header $<LINK_ONLY:cue_api>)

if(SKBUILD)
  install(TARGETS _native DESTINATION stagecue COMPONENT python)
  install(TARGETS stagecue_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
