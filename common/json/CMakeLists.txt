find_library(SIMDJSON_LIBRARY simdjson REQUIRED)
berth_library(json USES berth_base ${SIMDJSON_LIBRARY} TESTS_USE berth_api)
