find_package(OpenSSL 3.0 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(BOOST_URL_LIBRARY NAMES libboost_url.a boost_url REQUIRED)
berth_library(net USES berth_system OpenSSL::SSL ZLIB::ZLIB ${BOOST_URL_LIBRARY})
