berth_library(api USES berth_manifest)
