berth_library(rest USES berth_joining berth_overview berth_storage)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.yaml)
file(READ openapi.yaml openapi)
file(CONFIGURE OUTPUT openapi_text.cpp @ONLY CONTENT [[
#include "hub/rest/openapi.h"
const std::string_view berth::rest::openapi_text = R"yaml(@openapi@)yaml";
]])
target_sources(berth_rest PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi_text.cpp)
