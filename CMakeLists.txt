cmake_minimum_required(VERSION 3.22)
project(berth VERSION 0.2.0 LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Berth is built with clang-19: run ./dev build, or cmake --preset default.")
endif()

include(common/targets.cmake)

foreach(folder common/base common/json common/manifest common/api common/admission common/jobs common/objects
               common/control common/observe common/protocol common/copies common/system common/net common/kube storage
               common/runtime common/streams worker-agent hub e2e)
  add_subdirectory(${folder})
endforeach()

include(common/packages.cmake)
