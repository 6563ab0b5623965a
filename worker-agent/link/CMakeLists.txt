berth_library(link USES berth_protocol berth_runtime berth_streams)
