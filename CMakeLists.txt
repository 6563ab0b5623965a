cmake_minimum_required(VERSION 3.22)
project(berth VERSION 0.2.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(FATAL_ERROR
    "g++ ${CMAKE_CXX_COMPILER_VERSION} miscompiles coroutines: it destroys temporaries in a co_await expression "
    "twice, without a warning. Build with clang-19: run ./dev build, or cmake --preset default.")
endif()

include(common/targets.cmake)

foreach(folder common/api common/admission common/jobs common/control common/observe common/protocol common/system common/net
               common/kube storage common/runtime worker-agent hub e2e)
  add_subdirectory(${folder})
endforeach()

include(common/packages.cmake)
