berth_library(joining USES berth_runtime)
