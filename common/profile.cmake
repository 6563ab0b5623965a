# Profile-guided optimisation. Sets profile_flags, which are for the product's sources.
#
# profile.tar.xz has the counts of a run of the benchmarks, and ./dev profile renews it. A function that has changed since
# is compiled as it would be without a profile.

set(BERTH_PROFILE use CACHE STRING "use: be guided by the profile; count: build programs that make one; off")
set(profile_flags "")
if(NOT BERTH_PROFILE MATCHES "^(use|count|off)$")
  message(FATAL_ERROR "BERTH_PROFILE must be use, count or off, not '${BERTH_PROFILE}'")
endif()
if(BERTH_PROFILE STREQUAL "off" OR BERTH_OPTIMISATION STREQUAL "-O0" OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang"
   OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  return()
endif()

# Counts of values would be lost with a process that is killed. And no name may depend on where the sources are.
set(profile_flags "SHELL:-mllvm -disable-vp" "SHELL:-mllvm -static-func-full-module-prefix=false")
if(BERTH_PROFILE STREQUAL "count")
  list(APPEND profile_flags -fprofile-generate "SHELL:-mllvm -runtime-counter-relocation")
  add_link_options(-fprofile-generate)
  return()
endif()

# A new profile gets a new path, so that everything is compiled again.
set(archive ${CMAKE_CURRENT_LIST_DIR}/profile.tar.xz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${archive})
file(MD5 ${archive} digest)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${PROJECT_BINARY_DIR}/profile/${digest})
list(APPEND profile_flags -fprofile-use=${PROJECT_BINARY_DIR}/profile/${digest}/berth.profdata -Wno-backend-plugin)

# Code that never ran is kept apart, where it is never paged in. What runs once, at the start, must not be among it.
list(APPEND profile_flags "SHELL:-mllvm -profile-summary-cold-count=0")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND profile_flags -fsplit-machine-functions "SHELL:-mllvm -mfs-psi-cutoff=0"
                            "SHELL:-mllvm -bbsections-cold-text-prefix=.text.unlikely.")
endif()
if(MOLD)
  add_link_options(-Wl,-z,keep-text-section-prefix)
endif()
