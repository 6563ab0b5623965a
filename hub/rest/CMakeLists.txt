berth_library(rest USES berth_joining berth_overview berth_sign_in berth_storage berth_streams)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.yaml)
file(READ openapi.yaml openapi)
file(CONFIGURE OUTPUT openapi_text.cpp @ONLY CONTENT [[
#include "hub/rest/openapi.h"
// As an array it stays apart from the strings that are paged in.
static constexpr char text[] = R"yaml(@openapi@)yaml";
const std::string_view berth::rest::openapi_text(text, sizeof text - 1);
]])
target_sources(berth_rest PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi_text.cpp)
