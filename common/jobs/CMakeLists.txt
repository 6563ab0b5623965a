find_library(MD_LIBRARY md REQUIRED)
berth_library(jobs USES berth_api ${MD_LIBRARY})
