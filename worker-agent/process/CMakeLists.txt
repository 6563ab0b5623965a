berth_library(process USES berth_control berth_net TESTS_USE berth_storage)
