find_package(OpenSSL 3.0 REQUIRED)
berth_library(net USES berth_system OpenSSL::SSL)
