berth_library(access USES berth_kube)
