find_library(YAML_LIBRARY yaml REQUIRED)
berth_library(api USES ${YAML_LIBRARY})
berth_program(berth-crds crds_main.cpp berth_api)
