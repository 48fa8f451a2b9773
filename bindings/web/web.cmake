# The page is part of the library. Its libraries are loaded when it is switched on, not linked.
pkg_check_modules(HISTORY_NEEDS REQUIRED jansson libzstd libmicrohttpd)
target_include_directories(cue_engine PUBLIC ${HISTORY_NEEDS_INCLUDE_DIRS})
target_link_libraries(cue_actors PUBLIC ${CMAKE_DL_LIBS} m)

file(GLOB web_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB web_assets CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/assets/*)
set(embedder ${CMAKE_CURRENT_LIST_DIR}/embed.cmake)
add_custom_command(OUTPUT web_assets.c DEPENDS ${web_assets} ${embedder} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${web_assets}" -DOUT=web_assets.c -P ${embedder})
target_sources(cue_api PRIVATE ${web_sources} web_assets.c)
target_include_directories(cue_api PUBLIC bindings)
