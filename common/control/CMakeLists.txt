berth_library(control USES berth_api berth_jobs)
