berth_library(observe USES berth_control)
