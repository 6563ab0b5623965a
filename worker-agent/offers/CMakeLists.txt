berth_library(offers USES berth_control berth_protocol)
