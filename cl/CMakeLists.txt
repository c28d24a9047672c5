add_library(hashcore-cl arena.c cryptonight_kernels.c cryptonight_pipeline.c devices.c gpu_engine.c
                        header_batch.c header_pipeline.c lane.c program.c workshop.c)
target_link_libraries(hashcore-cl PUBLIC hashcore OpenCL::OpenCL)

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hashcore/*.h *_layout.h)
foreach(name cryptonight cryptonight_ends header)
  embed_text(hashcore-cl ${name}_source ${name}.cl ${kernel_headers} hashcore_tables
             ${PROJECT_BINARY_DIR}/hashcore/tables.h)
endforeach()
