# Only the sources under test are compiled again, with coverage and sanitizers. The linker takes them before their
# namesakes in the libraries, which supply the rest.
set(fuzzed
    api/arena api/codec api/conversion api/json api/json_documents api/json_path api/lines api/memory api/patch
    api/quantity api/selectors api/time api/yaml control/job_review control/review jobs/batch_job jobs/described
    jobs/fields jobs/spelling jobs/topology net/http_parser net/url protocol/codec protocol/conversation)
list(TRANSFORM fuzzed REPLACE ".+" "${PROJECT_SOURCE_DIR}/common/\\0.cpp")

add_executable(berth-fuzz EXCLUDE_FROM_ALL main.cpp targets.cpp ${fuzzed})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
berth_precompile(berth_fuzz_precompiled)
set_target_properties(berth_fuzz_precompiled PROPERTIES EXCLUDE_FROM_ALL ON)
foreach(target berth-fuzz berth_fuzz_precompiled)
  target_compile_options(${target} PRIVATE -O1 -gline-tables-only ${sanitizers})
endforeach()
target_link_options(berth-fuzz PRIVATE ${sanitizers})
target_link_libraries(berth-fuzz PRIVATE berth_control)
target_precompile_headers(berth-fuzz REUSE_FROM berth_fuzz_precompiled)
set_target_properties(berth-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
berth_give_version(main.cpp)
