berth_library(inspect USES berth_control berth_storage)
