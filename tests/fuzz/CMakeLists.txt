# Each file is a libFuzzer target; see ./run. Other builds only compile them, so that they keep up.
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  if(STAGECUE_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} cue_engine)
endforeach()
target_link_libraries(fuzz_eventlog cue_actors) # which loads jansson

# The job file's reader belongs to the command line, which is no library.
set(cli ${PROJECT_SOURCE_DIR}/bindings/cli)
file(GLOB reader CONFIGURE_DEPENDS ${cli}/jobfile/*.c)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
target_sources(fuzz_jobfile PRIVATE ${reader} ${cli}/shown.c)
target_include_directories(fuzz_jobfile PRIVATE ${cli})
target_link_libraries(fuzz_jobfile PkgConfig::YAML)
