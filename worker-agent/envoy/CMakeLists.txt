berth_library(envoy USES berth_offers)
