berth_library(system USES berth_json)
