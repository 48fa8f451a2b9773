# The root builds these even without the tests. All but the floor use the public header alone.
add_executable(bench bench.c)
target_link_libraries(bench stagecue::stagecue z)

add_executable(shares shares.c)
target_link_libraries(shares stagecue::stagecue m)

add_executable(costs costs.c)
target_link_libraries(costs stagecue::stagecue)

add_executable(spin spin.c)
target_link_libraries(spin stagecue::stagecue)

add_executable(soak soak.c)
target_link_libraries(soak stagecue::stagecue Threads::Threads)
add_test(NAME soak COMMAND soak 5)

# Its stand-ins take the place of those members of the engine's archive.
add_executable(floor floor.c)
target_link_libraries(floor cue_actors)
