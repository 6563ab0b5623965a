berth_library(federation USES berth_workers)
