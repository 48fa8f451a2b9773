add_executable(history_workloads workloads.c)
target_link_libraries(history_workloads stagecue)

set(programs STAGECUE=$<TARGET_FILE:stagecue_cli> WORKLOADS=$<TARGET_FILE:history_workloads>
             PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
add_python_test(history_programs ${programs})

list(APPEND programs SPARK_VENV=${PROJECT_SOURCE_DIR}/build/bench/venv)
foreach(folder browser spark)
  add_test(NAME history_${folder}
           COMMAND python3 -B -m unittest discover -v -s ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(history_${folder} PROPERTIES ENVIRONMENT "${programs}" LABELS clusters
                       TIMEOUT 900)
endforeach()
