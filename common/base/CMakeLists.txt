find_library(CCTZ_LIBRARY cctz REQUIRED)
berth_library(base USES ${CCTZ_LIBRARY})
