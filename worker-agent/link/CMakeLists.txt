berth_library(link USES berth_runtime)
