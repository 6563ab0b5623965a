berth_library(offers USES berth_copies)
