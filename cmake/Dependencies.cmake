# Finds a package, or stops with the name of the Debian package that has it.
macro(lambent_require package debian_package)
    find_package(${package} ${ARGN} QUIET)
    if(NOT ${package}_FOUND)
        message(FATAL_ERROR "Lambent needs ${package}. On Debian or Ubuntu: apt install ${debian_package}")
    endif()
endmacro()

lambent_require(LLVM llvm-22-dev CONFIG HINTS /usr/lib/llvm-22)
lambent_require(TBB libtbb-dev CONFIG)
lambent_require(fmt libfmt-dev CONFIG)
lambent_require(Boost libboost-dev CONFIG)
find_path(LAMBENT_DLPACK_HEADERS dlpack/dlpack.h)
if(NOT LAMBENT_DLPACK_HEADERS)
    message(FATAL_ERROR "Lambent needs DLPack. On Debian or Ubuntu: apt install libdlpack-dev")
endif()

llvm_map_components_to_libnames(lambent_llvm_libraries OrcJIT Passes IRReader Linker nativecodegen NVPTXCodeGen)
