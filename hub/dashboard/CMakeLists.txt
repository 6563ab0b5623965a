berth_library(dashboard USES berth_net)

option(BERTH_DASHBOARD "Embed the dashboard in berth-hub, which takes Node.js and npm" ON)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)

if(BERTH_DASHBOARD)
  find_program(NODE node)
  find_program(NPM npm)
  if(NOT NODE OR NOT NPM)
    message(FATAL_ERROR
      "The dashboard is built with Node.js 18 or later and npm, which are not on PATH. "
      "./dev build installs them, and -DBERTH_DASHBOARD=OFF builds a hub without the dashboard.")
  endif()
  set(manifests package.json package-lock.json .npmrc)
  list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(installed ${CMAKE_CURRENT_BINARY_DIR}/node_modules/.package-lock.json)
  add_custom_command(
    OUTPUT ${installed}
    COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
    COMMAND ${NPM} ci --omit=dev --loglevel=error
    DEPENDS ${manifests}
    COMMENT "Installing the dashboard's npm packages")
  file(GLOB_RECURSE pages CONFIGURE_DEPENDS src/*)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/bundle.mjs . ${embedded}
    DEPENDS ${installed} ${pages} bundle.mjs tsconfig.json
    COMMENT "Bundling the dashboard")
else()
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/no_files.cpp)
  file(CONFIGURE OUTPUT ${embedded} CONTENT [[
#include "hub/dashboard/files.h"
std::span<const berth::dashboard::File> berth::dashboard::files() { return {}; }
]])
endif()
target_sources(berth_dashboard PRIVATE ${embedded})
