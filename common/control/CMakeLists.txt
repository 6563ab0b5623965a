berth_library(control USES berth_admission berth_objects)
