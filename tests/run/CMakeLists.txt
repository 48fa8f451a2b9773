add_python_test(run STAGECUE=$<TARGET_FILE:stagecue_cli>)
