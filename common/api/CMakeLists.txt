find_library(YAML_LIBRARY yaml REQUIRED)
find_library(SIMDJSON_LIBRARY simdjson REQUIRED)
berth_library(api USES ${YAML_LIBRARY} ${SIMDJSON_LIBRARY})
