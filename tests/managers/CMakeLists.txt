set(programs
    STAGECUE=$<TARGET_FILE:stagecue_cli>
    CLUSTER_DRIVER=$<TARGET_FILE:cluster_driver>
    CLUSTER_PLUGIN=$<TARGET_FILE:cluster_plugin>)

add_python_test_files(managers ${programs})
get_directory_property(real_systems TESTS)
list(REMOVE_ITEM real_systems managers_fakes)
set_tests_properties(${real_systems} PROPERTIES LABELS clusters TIMEOUT 1200)
