# Through the public header alone. The root builds these even without the tests.
add_executable(bench bench.c)
target_link_libraries(bench stagecue::stagecue z)

add_executable(shares shares.c)
target_link_libraries(shares stagecue::stagecue m)
