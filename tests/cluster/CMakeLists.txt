add_library(cluster_plugin MODULE functions.c)
target_link_libraries(cluster_plugin stagecue::stagecue)
add_library(cluster_empty_plugin MODULE empty_plugin.c)
target_link_libraries(cluster_empty_plugin stagecue::stagecue)
add_executable(cluster_driver driver.c functions.c)
target_link_libraries(cluster_driver stagecue::stagecue)
add_executable(cluster_rogue rogue.c)
target_link_libraries(cluster_rogue cue_actors)

set(programs
    STAGECUE=$<TARGET_FILE:stagecue_cli>
    CLUSTER_DRIVER=$<TARGET_FILE:cluster_driver>
    CLUSTER_PLUGIN=$<TARGET_FILE:cluster_plugin>
    CLUSTER_EMPTY_PLUGIN=$<TARGET_FILE:cluster_empty_plugin>
    CLUSTER_ROGUE=$<TARGET_FILE:cluster_rogue>)

add_python_test_files(cluster ${programs})
set_tests_properties(cluster_hosts cluster_crowd PROPERTIES LABELS clusters)
