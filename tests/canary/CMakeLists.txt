# Criterion passes a test that a sanitizer has reported on, unless the sanitizer is told to abort.
# Each canary commits one fault, and its test passes only if that fails the run with a report.
if(STAGECUE_SANITIZE MATCHES "address,undefined")
  add_executable(canary canary.c)
  target_link_libraries(canary PkgConfig::CRITERION)
  target_compile_options(canary PRIVATE -Wno-missing-prototypes)
  function(add_canary fault report)
    add_test(NAME canary_${fault}
             COMMAND sh -c "! output=$(\"$0\" --filter canary/${fault} 2>&1) &&
                            echo \"$output\" | grep '${report}'" $<TARGET_FILE:canary>)
  endfunction()
  add_canary(leak "detected memory leaks")
  add_canary(overflow "signed integer overflow")
endif()
