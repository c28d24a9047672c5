pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC unit/engines.c unit/support.c)
target_link_libraries(test_support PUBLIC server PkgConfig::cmocka)

file(GLOB tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hashcore/*.h)
embed_text(primitives_test primitives_source unit/primitives.cl unit/primitives.h ${kernel_headers}
           hashcore_tables ${PROJECT_BINARY_DIR}/hashcore/tables.h)

add_subdirectory(fuzz)

# Preloaded into the program, so it must not need a sanitizer's runtime.
add_library(faults MODULE e2e/faults.c)
target_compile_options(faults PRIVATE -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})

add_executable(beside_randomx bench/beside_randomx.c)
target_link_libraries(beside_randomx PRIVATE server)
set_target_properties(beside_randomx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
