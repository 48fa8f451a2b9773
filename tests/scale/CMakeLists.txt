add_executable(scale scale.c)
target_link_libraries(scale cue_engine)
