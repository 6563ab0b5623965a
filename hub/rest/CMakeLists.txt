berth_library(rest USES berth_joining berth_storage)
