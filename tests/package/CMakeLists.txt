add_python_test(package BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CC=${CMAKE_C_COMPILER}
                CFLAGS=${sanitize_flag})
