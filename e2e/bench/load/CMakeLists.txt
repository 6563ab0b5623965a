berth_library(bench_load USES berth_agent_server)
berth_program(berth-bench-load main.cpp berth_bench_load)
