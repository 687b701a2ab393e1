cmake_minimum_required(VERSION 3.25)
project(lambent VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Inline C++ kernels, compiled at run time for GPUs and CPUs")

option(LAMBENT_DEVELOPER "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LAMBENT_COMMAND "Build the `lambent` command" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
    endif()
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
# The baseline of every target here: -ffp-contract=off, because host code is the reference for kernels' bits.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-ffp-contract=off>")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/OpenCL.cmake)
include(cmake/Library.cmake)
include(cmake/MPI.cmake)
include(cmake/Install.cmake)

if(LAMBENT_DEVELOPER)
    enable_testing()
    set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${PROJECT_SOURCE_DIR}/tests/support/environment.cmake)
    # For the tests that use Open MPI. It leaks in modules that it has unloaded, which no suppression can name.
    set(lambent_mpi_leaks LSAN_OPTIONS=set:detect_leaks=0)
    add_subdirectory(tests)
    add_subdirectory(examples)
    add_subdirectory(bench EXCLUDE_FROM_ALL)
elseif(LAMBENT_COMMAND)
    add_subdirectory(examples EXCLUDE_FROM_ALL) # For the helper that `lambent play` links.
endif()
if(LAMBENT_COMMAND)
    add_subdirectory(tools)
endif()
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
endif()
