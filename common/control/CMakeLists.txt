find_library(LZ4_LIBRARY lz4 REQUIRED)
berth_library(control USES berth_admission berth_jobs ${LZ4_LIBRARY})
