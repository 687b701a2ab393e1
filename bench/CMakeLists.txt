# Every .cpp in harness/, peers/ and sections/ is part of the benchmark, and so is every .cu there if nvcc is found.
# The folder is left out of the default build; build the target `bench`.

lambent_require(CLI11 libcli11-dev CONFIG)

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp kernels/*.cpp peers/*.cpp sections/*.cpp)
list(FILTER sources EXCLUDE REGEX "/peers/(cuda|opencl)[.]cpp$")
add_executable(bench ${sources})
target_include_directories(bench PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(bench SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(bench PRIVATE LAMBENT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(bench PRIVATE lambent_whole CLI11::CLI11 fmt::fmt LLVMSupport ${CMAKE_DL_LIBS})
# Hidden, because OpenCL drivers bring their own LLVM into the process.
target_link_options(bench PRIVATE LINKER:--exclude-libs,ALL)

target_link_libraries(bench PRIVATE TBB::tbb) # The standard library's parallel algorithms run on it.
# The macro only makes glibc declare its vector math.
set_source_files_properties(peers/host_libraries.cpp peers/plain_loops.cpp PROPERTIES COMPILE_OPTIONS
                            "-O3;-march=native;-fopenmp-simd;-fno-math-errno;-D__FAST_MATH__=1;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")

# The program carries the peers' sources, and compiles them on the machine that it times.
file(GLOB peer_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernels kernels/*/*)
set(table "")
foreach(path IN LISTS peer_sources)
    file(READ kernels/${path} text)
    string(APPEND table "{\"${path}\", R\"source(${text})source\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${path})
endforeach()
file(CONFIGURE OUTPUT peer_sources.inc CONTENT "@table@" @ONLY)

# The portable kernels, each in a namespace, for the host's reference and for nvcc.
file(GLOB portable CONFIGURE_DEPENDS kernels/portable/*.c)
set(includes "")
foreach(path IN LISTS portable)
    cmake_path(GET path STEM name)
    string(APPEND includes "namespace portable_${name} {\n#include \"${path}\" // NOLINT(bugprone-suspicious-include)\nLIST(\"${name}\")\n}\n")
endforeach()
file(CONFIGURE OUTPUT portable_kernels.inc CONTENT "@includes@" @ONLY)

# Nothing links this; it gives the linter the loops' flags.
file(GLOB loops CONFIGURE_DEPENDS kernels/openmp/*.cpp)
add_library(bench_loops OBJECT ${loops})
target_compile_options(bench_loops PRIVATE -fopenmp-simd)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    target_sources(bench PRIVATE peers/opencl.cpp)
    target_compile_definitions(bench PRIVATE LAMBENT_BENCH_OPENCL)
    target_link_libraries(bench PRIVATE OpenCL::OpenCL)
endif()

# nvcc runs from a custom command, so that configuring needs neither the toolkit nor the time that its checks take.
if(NOT CMAKE_CROSSCOMPILING)
    find_program(LAMBENT_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
set(LAMBENT_BENCH_ARCH sm_90 CACHE STRING "The GPU that nvcc builds the benchmark's peers for")
if(LAMBENT_NVCC)
    cmake_path(GET LAMBENT_NVCC PARENT_PATH nvcc_folder)
    find_path(LAMBENT_CUDA_HEADERS cuda_runtime_api.h HINTS ${nvcc_folder}/../include REQUIRED)
    find_library(LAMBENT_CUDA_RUNTIME cudart_static HINTS ${nvcc_folder}/../lib64 ${nvcc_folder}/../lib REQUIRED)
    cmake_path(GET LAMBENT_CUDA_RUNTIME PARENT_PATH cuda_libraries)

    file(GLOB cuda_sources CONFIGURE_DEPENDS peers/*.cu sections/*.cu)
    foreach(source IN LISTS cuda_sources)
        cmake_path(GET source FILENAME name)
        add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d VERBATIM
            COMMAND ${LAMBENT_NVCC} -O3 -arch=${LAMBENT_BENCH_ARCH} -std=c++20 --extended-lambda -Xcompiler=-fPIC
                    -I${PROJECT_SOURCE_DIR} -I${CMAKE_CURRENT_BINARY_DIR} -MD -MF ${name}.d -c ${source} -o ${name}.o)
        target_sources(bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    endforeach()
    target_sources(bench PRIVATE peers/cuda.cpp)
    target_compile_definitions(bench PRIVATE LAMBENT_BENCH_CUDA)
    target_include_directories(bench SYSTEM PRIVATE ${LAMBENT_CUDA_HEADERS})
    target_link_libraries(bench PRIVATE ${LAMBENT_CUDA_RUNTIME})
    set_target_properties(bench PROPERTIES BUILD_RPATH ${cuda_libraries}) # dlopen finds NVRTC and cuBLAS there.
endif()
