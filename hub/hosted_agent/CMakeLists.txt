berth_library(hosted_agent USES berth_copies)
