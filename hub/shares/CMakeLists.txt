berth_library(shares USES berth_admission)
