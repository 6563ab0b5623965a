berth_library(simulate USES berth_federation berth_inspect berth_offers berth_system)
berth_program(berth-bench-engine bench_main.cpp berth_simulate)
