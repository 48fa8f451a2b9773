cmake_minimum_required(VERSION 3.22)
project(stagecue VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Spark's scheduling system as a small C library")

option(STAGECUE_TESTS "Build the tests" OFF)
option(STAGECUE_PYTHON "Build the Python extension; pip does this" OFF)
option(STAGECUE_WERROR "Treat warnings as errors" OFF)
set(STAGECUE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions guard against our own bugs, and stay on in every build.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
if(SKBUILD) # A wheel is stripped, and builds sooner without symbols.
  set(CMAKE_C_FLAGS_RELEASE "-O2")
endif()
set(CMAKE_C_FLAGS_DEBUG "-O0 -g")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -fno-semantic-interposition
                    $<$<BOOL:${STAGECUE_WERROR}>:-Werror>)
if(STAGECUE_SANITIZE)
  set(sanitize_flag -fsanitize=${STAGECUE_SANITIZE})
  add_compile_options(${sanitize_flag} -fno-omit-frame-pointer)
  add_link_options(${sanitize_flag})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack msgpack-c) # renamed in version 6
pkg_check_modules(ENGINE_NEEDS REQUIRED IMPORTED_TARGET libxxhash zlib libxml-2.0)
pkg_check_modules(ACTORS_NEED REQUIRED IMPORTED_TARGET libzmq libczmq liblz4 libxxhash)
# CMake reads libzmq's -isystem flag one way at first and another from its cache, which would make
# the second build compile everything again.
set_target_properties(PkgConfig::ACTORS_NEED PROPERTIES
                      INTERFACE_INCLUDE_DIRECTORIES "$CACHE{ACTORS_NEED_INCLUDE_DIRS}"
                      INTERFACE_COMPILE_OPTIONS "$CACHE{ACTORS_NEED_CFLAGS_OTHER}")

# A layer sees its own headers and those of the layers that it links, so includes point one way.
function(add_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${folder})
  target_link_libraries(${name} ${ARGN})
endfunction()

# The public header declares and includes nothing else of ours, so every layer may use its words.
add_library(cue_header INTERFACE)
target_include_directories(cue_header INTERFACE bindings/c/include)

add_layer(cue_messages messages PUBLIC cue_header PRIVATE PkgConfig::MSGPACK)
add_layer(cue_engine engine PUBLIC cue_messages PRIVATE PkgConfig::ENGINE_NEEDS m)
add_layer(cue_actors actors PUBLIC cue_engine Threads::Threads PkgConfig::ACTORS_NEED)
include(actors/launch/systems/embed.cmake)
add_layer(cue_api bindings/c PUBLIC cue_actors)
include(bindings/web/web.cmake)

# Public functions are defined in these two layers, and nothing in the library need call them.
set(library_objects $<TARGET_OBJECTS:cue_api> $<TARGET_OBJECTS:cue_engine>)
set(library_abi ${PROJECT_VERSION_MAJOR})

include(GNUInstallDirs)
add_library(stagecue SHARED ${library_objects})
add_library(stagecue::stagecue ALIAS stagecue)
set_target_properties(stagecue PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${library_abi})
target_include_directories(stagecue PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/bindings/c/include>)
target_link_libraries(stagecue PRIVATE cue_actors)

include(bindings/c/package.cmake)
add_subdirectory(bindings/cli)
add_subdirectory(examples)
if(STAGECUE_PYTHON)
  add_subdirectory(bindings/python)
endif()

if(STAGECUE_TESTS)
  enable_testing()
  add_subdirectory(tests)
else()
  add_subdirectory(tests/conformance)
  add_subdirectory(tests/bench)
  add_subdirectory(tests/scale)
  add_subdirectory(tests/transfer)
endif()
