file(GLOB parts CONFIGURE_DEPENDS base/*.c capture/*.c config/*.c connections/*.c jobs/*.c ledger/*.c load/*.c
     verify/*.c)
add_library(server STATIC node.c ${parts})
target_link_libraries(server PUBLIC proto hashcore-cl PkgConfig::libuv PkgConfig::hiredis
                                    PkgConfig::libxxhash)
embed_text(server record_script ledger/record.lua)

file(GLOB commands CONFIGURE_DEPENDS cli/*.c)
add_executable(assay ${commands})
target_link_libraries(assay PRIVATE server)
set_target_properties(assay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
