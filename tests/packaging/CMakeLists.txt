foreach(name tarball deb fetch_content missing_packages)
    lambent_script(packaging.${name} packages.sh ${PROJECT_BINARY_DIR} ${LLVM_DIR} test_${name})
    set_tests_properties(packaging.${name} PROPERTIES ENVIRONMENT
                         "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS};LDFLAGS=${CMAKE_SHARED_LINKER_FLAGS}")
endforeach()
# Each run of cpack writes the list of installed files into the build folder.
set_tests_properties(packaging.tarball packaging.deb PROPERTIES RESOURCE_LOCK cpack)
