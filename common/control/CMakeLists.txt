berth_library(control USES berth_api)
