add_executable(generate_tables generate_tables.c)
add_custom_command(
  OUTPUT tables.h
  COMMAND generate_tables tables.h
  DEPENDS generate_tables)
add_custom_target(hashcore_tables DEPENDS tables.h)

add_library(hashcore algo.c cpu_engine.c failure.c hex.c host.c interleave.c probe.c
                     cryptonight/program.c cryptonight/script.c header/work.c)
target_link_libraries(hashcore PUBLIC Threads::Threads m)
add_dependencies(hashcore hashcore_tables)

find_library(RANDOMX_LIBRARY randomx REQUIRED)
file(GLOB randomx_sources CONFIGURE_DEPENDS randomx/*.c)
target_sources(hashcore PRIVATE ${randomx_sources})
target_link_libraries(hashcore PUBLIC ${RANDOMX_LIBRARY})

function(add_host_function family flavour)
  set(name ${family}_${flavour})
  add_library(${name} OBJECT ${family}/host.c)
  target_compile_definitions(${name} PRIVATE HOST_FUNCTION=${name})
  # These touch only their own thread's memory, and ThreadSanitizer would slow them tenfold.
  target_compile_options(${name} PRIVATE -g1 -fno-sanitize=thread ${ARGN})
  if(NOT ASSAY_SANITIZE)
    target_compile_options(${name} PRIVATE -O3)
  endif()
  add_dependencies(${name} hashcore_tables)
  target_sources(hashcore PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

# Packed into vectors, the main loop's two additions would lengthen its critical path.
# Floating-point rounding is consensus, so nothing may be fused.
set_source_files_properties(
  cryptonight/host.c PROPERTIES COMPILE_OPTIONS
                                "-fno-tree-slp-vectorize;-ffp-contract=off;-fno-math-errno")

set_source_files_properties(cryptonight/script.c PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

add_host_function(cryptonight portable)
add_host_function(header portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_host_function(cryptonight aesni -maes -msse4.1)
  add_host_function(header shani -msha -msse4.1)
endif()
