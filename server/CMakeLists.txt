file(GLOB parts CONFIGURE_DEPENDS */*.c)
list(FILTER parts EXCLUDE REGEX "/cli/[^/]*$")
add_library(server STATIC node.c ${parts})
target_link_libraries(server PUBLIC proto hashcore-cl PkgConfig::libuv PkgConfig::hiredis
                                    PkgConfig::libxxhash PkgConfig::libcurl ${ZMQ_LIBRARY}
                                    PkgConfig::libmicrohttpd PkgConfig::openssl)
file(GLOB script_parts CONFIGURE_DEPENDS ledger/*.lua)
embed_text(server record_script ledger/record.lua ${script_parts})
embed_text(server openapi_json ../docs/openapi.json)
foreach(file index.html dashboard.css icon.svg dashboard.js api.js chart.js elements.js panels.js)
  string(MAKE_C_IDENTIFIER ${file} symbol)
  embed_text(server ${symbol} http/dashboard/${file})
endforeach()

file(GLOB commands CONFIGURE_DEPENDS cli/*.c)
add_executable(assay ${commands})
target_link_libraries(assay PRIVATE server)
set_target_properties(assay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
