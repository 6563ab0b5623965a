find_package(CLI11 2.1 REQUIRED)
berth_library(runtime USES berth_kube berth_observe)
berth_give_version(version.cpp)
berth_program(berth-crds crds_main.cpp berth_api)
