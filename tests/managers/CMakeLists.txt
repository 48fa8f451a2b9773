set(programs
    STAGECUE=$<TARGET_FILE:stagecue_cli>
    CLUSTER_DRIVER=$<TARGET_FILE:cluster_driver>
    CLUSTER_PLUGIN=$<TARGET_FILE:cluster_plugin>)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM module)
  string(REPLACE test_ managers_ name ${module})
  add_test(NAME ${name} COMMAND python3 -B ${file} -v)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${programs}")
  if(NOT module STREQUAL test_fakes)
    set_tests_properties(${name} PROPERTIES LABELS clusters TIMEOUT 1200)
  endif()
endforeach()
