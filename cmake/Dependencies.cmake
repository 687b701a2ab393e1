# Finds a package, or stops with the name of the Debian package that has it.
macro(lambent_require package debian_package)
    find_package(${package} ${ARGN} QUIET)
    if(NOT ${package}_FOUND)
        message(FATAL_ERROR "Lambent needs ${package}. On Debian or Ubuntu: apt install ${debian_package}")
    endif()
endmacro()

lambent_require(ZLIB zlib1g-dev)
# LLVM's package accepts only its own version, so it is found by folder, newest first. LLVM_DIR chooses another.
lambent_require(LLVM llvm-22-dev CONFIG HINTS /usr/lib/llvm-22 /usr/lib/llvm-21 /usr/lib/llvm-20 /usr/lib/llvm-19)
if(LLVM_VERSION_MAJOR LESS 19 OR NOT "NVPTX" IN_LIST LLVM_TARGETS_TO_BUILD)
    set(found "${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}")
    unset(LLVM_DIR CACHE) # So that the next run looks again.
    message(FATAL_ERROR "Lambent needs LLVM 19 or later with its NVPTX back end, and found ${found}. "
                        "On Debian or Ubuntu: apt install llvm-22-dev (or llvm-19-dev)")
endif()
if(LLVM_ENABLE_ZSTD AND NOT TARGET zstd::libzstd_shared AND NOT TARGET zstd::libzstd_static)
    message(FATAL_ERROR "Lambent needs zstd, since this LLVM does. On Debian or Ubuntu: apt install libzstd-dev")
endif()
lambent_require(TBB libtbb-dev CONFIG)
lambent_require(fmt libfmt-dev CONFIG)
lambent_require(Boost libboost-dev CONFIG)

# The same for a library that is only headers.
macro(lambent_require_header variable header package debian_package)
    find_path(${variable} ${header})
    if(NOT ${variable})
        message(FATAL_ERROR "Lambent needs ${package}. On Debian or Ubuntu: apt install ${debian_package}")
    endif()
endmacro()

lambent_require_header(LAMBENT_DLPACK_HEADERS dlpack/dlpack.h DLPack libdlpack-dev)
lambent_require_header(LAMBENT_XXHASH_HEADERS xxhash.h xxHash libxxhash-dev)
lambent_require_header(LAMBENT_ZSTD_HEADERS zstd.h zstd libzstd-dev)
lambent_require_header(LAMBENT_JSON_HEADERS nlohmann/json.hpp "JSON for Modern C++" nlohmann-json3-dev)
lambent_require_header(LAMBENT_STB_HEADERS stb/stb_image.h stb libstb-dev)

llvm_map_components_to_libnames(lambent_llvm_libraries Passes IRReader Linker nativecodegen NVPTXCodeGen)
