berth_library(simulate USES berth_admission berth_jobs berth_system)
berth_program(berth-bench-engine bench_main.cpp berth_simulate)
