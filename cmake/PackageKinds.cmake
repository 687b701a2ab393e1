# cpack reads this once for each kind of package. A .deb can depend on another, but a tarball has to stand alone.
if(CPACK_GENERATOR STREQUAL "DEB")
    set(CPACK_COMPONENTS_ALL lambent runtime)
else()
    set(CPACK_COMPONENTS_ALL lambent runtime_copy runtime)
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
    set(CPACK_COMPONENT_LAMBENT_GROUP whole)
    set(CPACK_COMPONENT_RUNTIME_COPY_GROUP whole)
endif()
