berth_library(joining USES berth_runtime TESTS_USE berth_storage)
