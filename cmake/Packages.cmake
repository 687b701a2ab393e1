# What `cpack` makes: a .deb, and a tarball that works wherever it is unpacked.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME lambent-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Lambent authors")
set(CPACK_PACKAGE_DESCRIPTION "Lambent traces C++ lambdas and compiles them for CUDA GPUs, OpenCL devices and the CPU.
This package has the library, its headers and the lambent command.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ | c++-compiler")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-tools-22, ocl-icd-libopencl1, libopenmpi-dev, libdlpack-dev")

# The library has LLVM inside it, so LLVM's licence goes with it.
install(FILES /usr/share/doc/llvm-${LLVM_VERSION_MAJOR}-dev/copyright TYPE DOC RENAME LICENSE.LLVM OPTIONAL)

include(CPack)
