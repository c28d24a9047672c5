file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
set(support frames.c support.c)

# Any other build only compiles them, so that they keep up with the code and are linted.
if(NOT ASSAY_SANITIZE MATCHES fuzzer-no-link)
  add_library(fuzz_objects OBJECT ${targets} ${support} json_mutator.c)
  target_link_libraries(fuzz_objects PRIVATE server)
  add_dependencies(fuzz_objects hashcore_tables)
  return()
endif()

# The parsers without the engines and the network, which would be most of the time to build. The
# linker drops the functions that refer to those.
set(patterns proto/* hashcore/algo hashcore/failure hashcore/hex hashcore/header/work server/base/*
             server/capture/* server/config/* server/connections/wrapping server/jobs/block
             server/ledger/* server/verify/hash*)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.c")
file(GLOB parsers CONFIGURE_DEPENDS ${patterns})
add_library(parsers STATIC ${parsers} ${support})
add_dependencies(parsers hashcore_tables)
target_compile_options(parsers PUBLIC -ffunction-sections -fdata-sections)
target_link_options(parsers PUBLIC -fsanitize=fuzzer -Wl,--gc-sections,-z,start-stop-gc)
target_link_libraries(parsers PUBLIC PkgConfig::jansson PkgConfig::libuv PkgConfig::libxxhash
                                     PkgConfig::libcurl PkgConfig::hiredis PkgConfig::openssl m)

add_library(json_mutator OBJECT json_mutator.c)
add_custom_target(fuzzers)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
  add_dependencies(fuzzers ${name})
endforeach()
foreach(name config hash_lines stratum templates)
  target_link_libraries(${name}_fuzz PRIVATE json_mutator)
endforeach()
