berth_library(kube USES berth_net berth_objects)
