berth_library(api)
