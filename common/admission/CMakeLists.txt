berth_library(admission USES berth_api TESTS_USE rapidcheck)
