# yarn.c holds the ApplicationMaster's source, so that the library is all there is to install.
set(java ${CMAKE_CURRENT_LIST_DIR}/ApplicationMaster.java)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${java})
file(READ ${java} bytes HEX)
string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
file(CONFIGURE OUTPUT embedded/application_master.inc CONTENT "${bytes}\n")
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/yarn.c PROPERTIES
                            INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/embedded)
