add_executable(generate_tables generate_tables.c)
add_custom_command(
  OUTPUT tables.h
  COMMAND generate_tables tables.h
  DEPENDS generate_tables)
add_custom_target(hashcore_tables DEPENDS tables.h)

add_library(hashcore algo.c cpu_engine.c failure.c hex.c interleave.c cryptonight/dispatch.c)
target_link_libraries(hashcore PUBLIC Threads::Threads)
add_dependencies(hashcore hashcore_tables)

function(add_cryptonight_host flavour)
  add_library(cn_${flavour} OBJECT cryptonight/host.c)
  target_compile_definitions(cn_${flavour} PRIVATE CN_HOST_FUNCTION=cn_hash_${flavour})
  target_compile_options(cn_${flavour} PRIVATE ${ARGN})
  add_dependencies(cn_${flavour} hashcore_tables)
  target_sources(hashcore PRIVATE $<TARGET_OBJECTS:cn_${flavour}>)
endfunction()

add_cryptonight_host(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cryptonight_host(aesni -maes -msse4.1)
endif()
