foreach(first 1 251 501 751)
  add_test(NAME sim_seeds_from_${first} COMMAND stagecue_cli simulate --seed ${first} --runs 250)
endforeach()
add_python_test(sim_programs PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(test_sim test_master.c)
target_link_libraries(test_sim stagecue::stagecue PkgConfig::CRITERION Threads::Threads)
target_compile_options(test_sim PRIVATE -Wno-missing-prototypes)
add_test(NAME sim_master COMMAND test_sim --timeout 200)

# The library's own calls of these go to refusals.c. Those inside other libraries do not.
set(wrapped malloc calloc realloc strdup strndup open pread pwrite stat fstat mkdir mkdtemp
            mkostemp rename renameat2 scandir getcwd)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
add_executable(scarcity scarcity.c refusals.c)
target_link_libraries(scarcity cue_api)
target_link_options(scarcity PRIVATE ${wrapped})
target_compile_options(scarcity PRIVATE -Wno-missing-prototypes)
foreach(calls memory files)
  add_test(NAME scarce_${calls}_sim COMMAND scarcity ${calls} "sim[2,1]")
  add_test(NAME scarce_${calls}_local COMMAND scarcity ${calls} "local[2]")
endforeach()
