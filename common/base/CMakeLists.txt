berth_library(base)
