include(CMakePackageConfigHelpers)

# The component `runtime` is all that a shipped program needs, and `lambent` is the rest.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME lambent)
install(TARGETS lambent EXPORT lambent INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS lambent_runtime EXPORT lambent LIBRARY COMPONENT runtime NAMELINK_COMPONENT lambent
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lambent-runtime COMPONENT runtime)
foreach(layer IN LISTS lambent_layers)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${layer}/include/ TYPE INCLUDE)
endforeach()
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lambent)
write_basic_package_version_file(lambent-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT lambent NAMESPACE lambent:: FILE lambent-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/lambent-config.cmake cmake/Kernels.cmake cmake/MPI.cmake
              ${PROJECT_BINARY_DIR}/lambent-config-version.cmake DESTINATION ${package_folder})

# Its paths are relative to its own folder, so that an installation can be moved.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library lambent lambent_runtime)
    string(REPLACE _ - package ${library})
    configure_file(cmake/lambent.pc.in ${package}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
