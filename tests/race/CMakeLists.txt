# A plain program, since Criterion does not run under ThreadSanitizer.
add_executable(race_check race_check.c)
target_link_libraries(race_check stagecue::stagecue Threads::Threads)
add_test(NAME race_check COMMAND race_check)
