find_library(YAML_LIBRARY yaml REQUIRED)
berth_library(manifest USES berth_json ${YAML_LIBRARY} TESTS_USE berth_api)
