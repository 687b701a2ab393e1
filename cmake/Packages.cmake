# What `cpack` makes: a .deb, and a tarball that works wherever it is unpacked; and both again of the runtime alone.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME lambent-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Lambent authors")
set(about "Lambent traces C++ lambdas and compiles them for CUDA GPUs, OpenCL devices and the CPU.")
set(CPACK_COMPONENT_LAMBENT_DESCRIPTION "${about}\nThis package has the library, its headers and the lambent command.")
set(CPACK_COMPONENT_RUNTIME_DESCRIPTION "${about}\nThis package has the library that runs exported kernels.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackageKinds.cmake)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_ARCHIVE_WHOLE_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
set(CPACK_ARCHIVE_RUNTIME_FILE_NAME lambent-runtime-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
install(TARGETS lambent_runtime LIBRARY COMPONENT runtime_copy EXCLUDE_FROM_ALL NAMELINK_SKIP)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_LAMBENT_PACKAGE_NAME lambent)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_LAMBENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_LAMBENT_PACKAGE_DEPENDS "libboost-dev, lambent-runtime (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_LAMBENT_PACKAGE_RECOMMENDS "g++ | c++-compiler")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS libsleef3)
endif()
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS ocl-icd-libopencl1)
set(CPACK_DEBIAN_LAMBENT_PACKAGE_SUGGESTS "clang-tools-22, ocl-icd-libopencl1, libopenmpi-dev, libdlpack-dev")

# The library has LLVM inside it, so LLVM's licence goes with it.
install(FILES /usr/share/doc/llvm-${LLVM_VERSION_MAJOR}-dev/copyright TYPE DOC RENAME LICENSE.LLVM OPTIONAL)

include(CPack)
