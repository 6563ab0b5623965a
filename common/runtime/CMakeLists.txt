find_package(CLI11 2.1 REQUIRED)
berth_library(runtime USES berth_kube berth_observe)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
