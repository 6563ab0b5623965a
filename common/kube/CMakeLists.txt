berth_library(kube USES berth_control berth_net)
