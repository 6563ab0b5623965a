# Compiler settings, and the functions that make a folder into targets.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(BERTH_OPTIMISATION -O2 CACHE STRING "Optimisation flag for the product; tests are compiled with -O0")
option(BERTH_BUILD_TESTS "Build the unit tests" ON)

# Checkouts in different folders share their objects, so nothing that ccache hashes may name the folder.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_PCH_EXTSUM=1 CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # CMake would also name the header, by a path that ccache does not make relative.
    set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
  endif()
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Boost 1.81 REQUIRED)
# The programs spend a fifth of their time in glibc's allocator without it. Sanitizers bring their own, and find
# callers by frame pointers.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
else()
  add_compile_options(-fno-omit-frame-pointer)
endif()

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -Wno-missing-designated-field-initializers
                    "SHELL:-Xclang -fno-pch-timestamp")
# These drop unused and repeated code, which would count as resident memory.
add_compile_options(-fno-plt -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS JSON_USE_IMPLICIT_CONVERSIONS=0 FMT_SHARED)
include_directories(${PROJECT_SOURCE_DIR})
link_libraries(fmt::fmt Threads::Threads)

# berth_precompile(NAME headers...) makes a target whose precompiled header others can reuse. It has these headers, the
# standard library, the flat containers, JSON and fmt, since parsing those is most of a small unit's time.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
function(berth_precompile name)
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(${name} PRIVATE
    <algorithm> <chrono> <expected> <functional> <map> <memory> <optional> <set> <string> <unordered_map> <variant>
    <vector> <boost/unordered/unordered_flat_map.hpp> <boost/unordered/unordered_flat_set.hpp> <fmt/format.h>
    <common/json/json.h> ${ARGN})
  # A precompiled header holds absolute paths, so each checkout makes its own. ccache hashes the .sum file in its place,
  # and the headers in it one by one: it takes their names from the compiler's dependency file (CCACHE_DEPEND).
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  file(CONFIGURE OUTPUT CMakeFiles/${name}.dir/cmake_pch.hxx.pch.sum CONTENT ${name})
endfunction()

berth_precompile(berth_precompiled)
target_compile_options(berth_precompiled PRIVATE ${BERTH_OPTIMISATION})

if(BERTH_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  add_custom_target(unit-tests)
  berth_precompile(berth_test_precompiled <gmock/gmock.h> <gtest/gtest.h>)
  target_link_libraries(berth_test_precompiled PRIVATE GTest::gmock)
endif()

function(berth_compile_as_product target)
  target_compile_options(${target} PRIVATE ${BERTH_OPTIMISATION})
  target_precompile_headers(${target} REUSE_FROM berth_precompiled)
endfunction()

# berth_library(NAME [USES libraries...] [TESTS_USE libraries...])
# Makes the sources in and under the current folder the library berth_NAME, and the *_test.cpp files among them the test
# program NAME_test.
# Files called main.cpp or *_main.cpp are left for berth_program.
function(berth_library name)
  cmake_parse_arguments(arg "" "" "USES;TESTS_USE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
  list(FILTER sources EXCLUDE REGEX "(_test|[/_]main)\\.cpp$")
  add_library(berth_${name} STATIC ${sources})
  target_link_libraries(berth_${name} PUBLIC ${arg_USES})
  berth_compile_as_product(berth_${name})
  if(BERTH_BUILD_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE berth_${name} ${arg_TESTS_USE} GTest::gmock_main)
    target_precompile_headers(${name}_test REUSE_FROM berth_test_precompiled)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(unit-tests ${name}_test)
    # Tests read files of the source tree by relative paths.
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endfunction()

# Defines BERTH_VERSION for one source, so that a new version recompiles no others.
function(berth_give_version source)
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
endfunction()

# berth_program(NAME SOURCE libraries...) builds bin/NAME.
function(berth_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${MIMALLOC_LIBRARY} ${ARGN})
  # Folds identical functions. With a sanitizer's sections, that crashes mold 1.10.
  if(MOLD AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${name} PRIVATE -Wl,--icf=safe)
  endif()
  berth_compile_as_product(${name})
  berth_give_version(${source})
  # The tarball has libraries in lib/berth.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                        INSTALL_RPATH $ORIGIN/../lib/berth INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()
