add_subdirectory(simulator)
add_subdirectory(bench/load)
