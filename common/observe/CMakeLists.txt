find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
berth_library(observe USES berth_control ${PROMETHEUS_CORE})
