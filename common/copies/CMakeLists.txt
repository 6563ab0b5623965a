berth_library(copies USES berth_control berth_protocol)
