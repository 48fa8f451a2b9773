# Writes the FILES into OUT, as the table of assets.h.
set(arrays "")
set(rows "")
foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} symbol)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  string(APPEND arrays "static const unsigned char ${symbol}[] = {${bytes}};\n")
  string(APPEND rows "{\"${name}\", ${symbol}, sizeof ${symbol}},\n")
endforeach()
file(WRITE ${OUT} "#include \"web/assets.h\"\n${arrays}"
                  "const cue_web_asset_t cue_web_assets[] = {\n${rows}{0}};\n")
