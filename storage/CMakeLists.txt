find_package(SQLite3 3.37 REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(ZLIB REQUIRED)
berth_library(storage USES berth_net berth_control SQLite::SQLite3 ZLIB::ZLIB ${CMAKE_DL_LIBS})
# Only its headers: libpq.h says why it is not linked.
target_include_directories(berth_storage SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})
