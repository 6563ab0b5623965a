find_package(SQLite3 3.37 REQUIRED)
berth_library(storage USES berth_control berth_net SQLite::SQLite3)
