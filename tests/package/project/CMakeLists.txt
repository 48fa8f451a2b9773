# A user's project, which knows only the installed package.
cmake_minimum_required(VERSION 3.22)
project(outside C)
find_package(stagecue 0.1 REQUIRED)
add_executable(wordcount ../../../examples/wordcount.c)
target_link_libraries(wordcount stagecue::stagecue)
