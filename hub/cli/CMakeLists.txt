berth_library(cli USES berth_runtime)
berth_program(berthctl main.cpp berth_cli berth_simulate)
