berth_library(protocol USES berth_api)
