include(CMakePackageConfigHelpers)

install(TARGETS lambent EXPORT lambent INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(layer IN LISTS lambent_layers)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${layer}/include/ TYPE INCLUDE)
endforeach()
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lambent)
write_basic_package_version_file(lambent-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT lambent NAMESPACE lambent:: FILE lambent-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/lambent-config.cmake cmake/MPI.cmake ${PROJECT_BINARY_DIR}/lambent-config-version.cmake
        DESTINATION ${package_folder})

# Its paths are relative to its own folder, so that an installation can be moved.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/lambent.pc.in lambent.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lambent.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
