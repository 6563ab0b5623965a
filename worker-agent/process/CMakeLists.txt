berth_library(process USES berth_net berth_objects TESTS_USE berth_storage)
