pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# One Criterion program for each folder of tests/unit.
# The tests of one program must all have the same timeout, or Criterion itself leaks and fails it.
file(GLOB areas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(area ${areas})
  file(GLOB sources CONFIGURE_DEPENDS unit/${area}/*.c)
  add_executable(test_${area} ${sources})
  target_link_libraries(test_${area} cue_actors PkgConfig::CRITERION PkgConfig::MSGPACK)
  target_include_directories(test_${area} PRIVATE .)
  target_compile_options(test_${area} PRIVATE -Wno-missing-prototypes)
  add_test(NAME ${area} COMMAND test_${area})
endforeach()

# Runs the unittest files of the calling folder, with these NAME=VALUE variables set.
function(add_python_test name)
  add_test(NAME ${name} COMMAND python3 -B -m unittest discover -v -s ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

# Likewise, but as a test PREFIX_X for each file test_X.py, so that they can run side by side.
function(add_python_test_files prefix)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file ${files})
    cmake_path(GET file STEM module)
    string(REPLACE test_ ${prefix}_ name ${module})
    add_test(NAME ${name} COMMAND python3 -B ${file} -v)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARGN}")
  endforeach()
endfunction()

# Every other folder builds itself.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
