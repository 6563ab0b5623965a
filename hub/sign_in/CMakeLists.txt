find_library(CJOSE_LIBRARY cjose REQUIRED)
# Only cjose calls it. But a program's library path, as in the tarball, holds only for the libraries that it names.
find_library(JANSSON_LIBRARY NAMES jansson libjansson.so.4 REQUIRED)
berth_library(sign_in USES berth_access berth_runtime ${CJOSE_LIBRARY} ${JANSSON_LIBRARY})
