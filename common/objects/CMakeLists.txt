find_library(LZ4_LIBRARY lz4 REQUIRED)
berth_library(objects USES berth_jobs ${LZ4_LIBRARY})
