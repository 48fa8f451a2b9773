# The root adds this folder when tests are off, since every build has the program.
add_executable(conformance main.c decisions.c stand.c)
target_link_libraries(conformance cue_engine)

add_test(NAME conformance
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:conformance>)
