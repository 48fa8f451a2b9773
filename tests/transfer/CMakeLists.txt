add_executable(transfer transfer.c)
target_link_libraries(transfer cue_actors)

if(STAGECUE_TESTS)
  add_test(NAME transfer_3_gb COMMAND transfer --mib 3072 --verify)
  set_tests_properties(transfer_3_gb PROPERTIES LABELS clusters)
endif()
