lambent_require(CLI11 libcli11-dev CONFIG)

add_library(lambent_example STATIC example.cpp)
target_link_libraries(lambent_example PUBLIC lambent PRIVATE CLI11::CLI11)
set_target_properties(lambent_example PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                      POSITION_INDEPENDENT_CODE ON)

add_custom_target(examples)

# lambent_example(NAME SIZE) builds NAME.cpp. CTest runs it at that size on each back end, and reports it as skipped
# where the back end has no device.
function(lambent_example name size)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE lambent_example)
    add_dependencies(examples ${name})
    # The same objects with the runtime library, for tests/shipping/examples.sh.
    add_executable(shipped_${name} $<TARGET_OBJECTS:${name}> $<TARGET_OBJECTS:lambent_example>)
    target_link_libraries(shipped_${name} PRIVATE lambent::runtime)
    set_target_properties(shipped_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/shipped)
    foreach(device cpu check cuda opencl)
        add_test(NAME example.${name}.${device} COMMAND ${name} --device ${device} --size ${size})
        set_tests_properties(example.${name}.${device} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT LAMBENT_CACHE_SIZE=0)
    endforeach()
    # A block then has at most 256 threads, as on AMD's GPUs.
    set_property(TEST example.${name}.opencl APPEND PROPERTY ENVIRONMENT POCL_MAX_WORK_GROUP_SIZE=256)
endfunction()

lambent_example(vector_add 10007)
lambent_example(matrix_types 11)
lambent_example(mandelbrot 24)
lambent_example(distance_image 70)
lambent_example(tiled_matmul 37)
lambent_example(block_sum 5003)
lambent_example(kmeans 600)
lambent_example(smith_waterman 3)
lambent_example(median3d 19)
lambent_example(pair_energy 1001)
lambent_example(shortest_paths 500)
lambent_example(backprojection 32)
lambent_example(lattice_boltzmann 5)
lambent_example(gauge_theory 4)
lambent_example(ray_tracer 40)
lambent_example(mish 2000)
lambent_example(find_the_bug 128)
lambent_example(arrays 5003)
lambent_example(heat 30)
lambent_example(conjugate_gradient 12)
lambent_example(spectral_flow 16)
lambent_example(molecules 7)
lambent_example(waveform_inversion 12)
lambent_example(fit_image 12)

if(TARGET lambent::mpi)
    target_link_libraries(heat PRIVATE lambent::mpi)
    target_link_libraries(shipped_heat PRIVATE MPI::MPI_CXX)
    target_compile_definitions(heat PRIVATE WITH_MPI)
    set_tests_properties(example.heat.cpu example.heat.check example.heat.cuda example.heat.opencl
                         PROPERTIES ENVIRONMENT_MODIFICATION ${lambent_mpi_leaks})
endif()

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
    add_executable(cublas cublas.cpp)
    target_link_libraries(cublas PRIVATE lambent_example CUDA::cublas CUDA::cudart)
    add_dependencies(examples cublas)
    add_test(NAME example.cublas COMMAND cublas --size 300)
    set_tests_properties(example.cublas PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_library(pytorch_kernels MODULE pytorch/kernels.cpp)
target_link_libraries(pytorch_kernels PRIVATE lambent)
add_dependencies(examples pytorch_kernels)
find_program(LAMBENT_PYTHON python3)
if(LAMBENT_PYTHON)
    add_test(NAME example.pytorch
             COMMAND ${LAMBENT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/pytorch/in_place.py $<TARGET_FILE:pytorch_kernels>)
    set_tests_properties(example.pytorch PROPERTIES SKIP_RETURN_CODE 77)
endif()
