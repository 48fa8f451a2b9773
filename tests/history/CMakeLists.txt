add_executable(history_workloads workloads.c)
target_link_libraries(history_workloads stagecue)

set(programs STAGECUE=$<TARGET_FILE:stagecue_cli> WORKLOADS=$<TARGET_FILE:history_workloads>
             PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
add_python_test(history ${programs})
