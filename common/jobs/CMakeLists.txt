berth_library(jobs USES berth_api)
