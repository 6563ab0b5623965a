find_package(OpenSSL 3.0 REQUIRED)
find_package(ZLIB REQUIRED)
berth_library(net USES berth_system OpenSSL::SSL ZLIB::ZLIB)
