# The library as a user has it: the public header and the shared object, and the examples.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(test_api ${sources})
target_link_libraries(test_api stagecue::stagecue PkgConfig::CRITERION Threads::Threads z)
target_compile_options(test_api PRIVATE -Wno-missing-prototypes)
add_test(NAME api COMMAND test_api)
# glibc counts the free blocks that it caches for each thread as in use, which looks like a leak.
set_tests_properties(api PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

add_python_test(examples PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(scarce_calls scarce/scarce_calls.c ../sim/refusals.c)
target_link_libraries(scarce_calls cue_api)
target_link_options(scarce_calls PRIVATE $<TARGET_PROPERTY:scarcity,LINK_OPTIONS>)
target_compile_options(scarce_calls PRIVATE -Wno-missing-prototypes)
add_test(NAME scarce_api_calls COMMAND scarce_calls)
