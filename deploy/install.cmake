# `cmake --install`, in two components: `program` and `libraries`. It writes nothing under /etc.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(deploy ${CMAKE_CURRENT_LIST_DIR})
set(staged ${PROJECT_BINARY_DIR}/deploy)
file(MAKE_DIRECTORY ${staged})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

target_link_options(assay PRIVATE LINKER:-z,relro,-z,now)
install(TARGETS assay)

add_custom_command(
  OUTPUT ${staged}/assay.1.gz
  COMMAND ${CMAKE_COMMAND} -DASSAY=$<TARGET_FILE:assay> -DOUTPUT=${staged}/assay.1
          -P ${deploy}/man/write.cmake
  COMMAND gzip -9nf ${staged}/assay.1
  DEPENDS assay ${deploy}/man/write.cmake ${deploy}/man/assay.1.in)
add_custom_target(man_page ALL DEPENDS ${staged}/assay.1.gz)
install(FILES ${staged}/assay.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# systemd looks in lib, whatever the libraries' folder is.
install(FILES deploy/systemd/assay.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME assay.conf)

install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY deploy/examples deploy/prometheus DESTINATION ${CMAKE_INSTALL_DATADIR}/assay)
install(FILES deploy/haproxy.cfg deploy/grafana.json DESTINATION ${CMAKE_INSTALL_DATADIR}/assay)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/assay)
install(DIRECTORY hashcore cl DESTINATION ${headers} FILES_MATCHING PATTERN *.h)
install(FILES ${PROJECT_BINARY_DIR}/hashcore/tables.h DESTINATION ${headers}/hashcore)

# Relative, so that the tree works under any prefix.
file(RELATIVE_PATH headers_from_pc_file ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR}/assay)
set_target_properties(hashcore-cl PROPERTIES EXPORT_NAME cl)
foreach(name hashcore hashcore-cl)
  set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/${name})
  install(TARGETS ${name} EXPORT ${name}-targets INCLUDES DESTINATION ${headers})
  install(EXPORT ${name}-targets NAMESPACE hashcore:: DESTINATION ${cmake_files})
  write_basic_package_version_file(${staged}/${name}-config-version.cmake
                                   COMPATIBILITY SameMinorVersion)
  install(FILES deploy/library/${name}-config.cmake ${staged}/${name}-config-version.cmake
          DESTINATION ${cmake_files})
  configure_file(deploy/library/${name}.pc.in ${staged}/${name}.pc @ONLY)
  install(FILES ${staged}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
