# `cpack` makes two Debian packages. Each is a component of install.cmake, and a second one with
# what only Debian wants.
set(debian ${CMAKE_CURRENT_LIST_DIR})
set(CPACK_PACKAGE_CONTACT "The Assay developers <maintainers@assay.invalid>")

function(add_debian_package package component)
  string(TOUPPER ${component} upper)
  set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${package} PARENT_SCOPE)
  set(CPACK_COMPONENT_${upper}_GROUP ${component} PARENT_SCOPE)
  set(CPACK_COMPONENT_${upper}_DEBIAN_GROUP ${component} PARENT_SCOPE)
  set(CPACK_COMPONENTS_ALL ${CPACK_COMPONENTS_ALL} ${component} ${component}_debian PARENT_SCOPE)

  set(documents DESTINATION share/doc/${package} COMPONENT ${component}_debian EXCLUDE_FROM_ALL)
  install(FILES LICENSE RENAME copyright ${documents})
  install(FILES ${staged}/changelog.gz ${documents})
endfunction()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(${debian}/changelog.in ${staged}/changelog @ONLY)
add_custom_command(
  OUTPUT ${staged}/changelog.gz
  COMMAND gzip -9nfk ${staged}/changelog
  DEPENDS ${staged}/changelog)
add_custom_target(debian_changelog ALL DEPENDS ${staged}/changelog.gz)

add_debian_package(assay program)
install(FILES deploy/examples/demo.json DESTINATION /etc/assay RENAME assay.json
        COMPONENT program_debian EXCLUDE_FROM_ALL)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "share validation server for mining pools
Miners connect over stratum. Assay hashes every share again, on GPUs or CPU
cores, and answers OK only once the verdict is synced to disk. From there
each verdict reaches Redis exactly once.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS redis-server)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS opencl-icd)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst
                                               ${debian}/prerm ${debian}/postrm)

add_debian_package(libhashcore-dev libraries)
set(CPACK_DEBIAN_LIBRARIES_DESCRIPTION "proof-of-work hashes on the CPU and on OpenCL devices
The static libraries and headers with which Assay hashes shares: CryptoNight,
RandomX, and algorithms over Bitcoin-style headers.")
set(CPACK_DEBIAN_LIBRARIES_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARIES_PACKAGE_DEPENDS "libc6-dev, librandomx-dev, ocl-icd-opencl-dev")

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "") # else it would head both descriptions
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
