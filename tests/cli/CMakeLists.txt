add_python_test(cli STAGECUE=$<TARGET_FILE:stagecue_cli>)
