# Only the sources under test are compiled again, with coverage and sanitizers. The linker takes them before their
# namesakes in the libraries, which supply the rest.
set(fuzzed
    base/text base/time json/json json/json_path json/json_writer json/patch manifest/json_documents manifest/lines
    manifest/yaml api/quantity api/selectors api/schema/schema_decode api/schema/conversion control/chains/dependency
    control/webhooks/job_review control/webhooks/review jobs/batch_job jobs/described jobs/fields jobs/spelling
    jobs/topology net/http_parser net/address/url protocol/codec protocol/conversation)
list(TRANSFORM fuzzed REPLACE ".+" "${PROJECT_SOURCE_DIR}/common/\\0.cpp")

add_executable(berth-fuzz EXCLUDE_FROM_ALL main.cpp targets.cpp ${fuzzed})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
berth_precompile(berth_fuzz_precompiled)
set_target_properties(berth_fuzz_precompiled PROPERTIES EXCLUDE_FROM_ALL ON)
foreach(target berth-fuzz berth_fuzz_precompiled)
  target_compile_options(${target} PRIVATE -O1 -gline-tables-only ${sanitizers})
endforeach()
target_link_options(berth-fuzz PRIVATE ${sanitizers})
target_link_libraries(berth-fuzz PRIVATE berth_control ${BOOST_URL_LIBRARY})
target_precompile_headers(berth-fuzz REUSE_FROM berth_fuzz_precompiled)
set_target_properties(berth-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
berth_give_version(main.cpp)
