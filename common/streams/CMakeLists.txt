berth_library(streams USES berth_protocol berth_runtime)
