find_package(SQLite3 3.35 REQUIRED)
berth_library(storage USES berth_control berth_net SQLite::SQLite3)
