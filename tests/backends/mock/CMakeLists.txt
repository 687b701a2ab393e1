# Devices that are seldom at hand: a stand-in for NVIDIA's driver, and a layer that makes an OpenCL device lack things.

# Its folder is its own, so that no other program finds it.
add_library(mock_cuda SHARED cuda_driver.cpp cuda_defaults.cpp)
target_include_directories(mock_cuda PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(test_mock_cuda cuda.cpp)
target_link_libraries(test_mock_cuda PRIVATE test_main lambent_whole mock_cuda)
target_include_directories(test_mock_cuda SYSTEM PRIVATE ${LAMBENT_DLPACK_HEADERS})
add_test(NAME mock_cuda COMMAND test_mock_cuda)
set_property(TEST mock_cuda PROPERTY ENVIRONMENT_MODIFICATION LAMBENT_DEVICE=unset: LAMBENT_CACHE_SIZE=set:0
             LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR})

if(lambent_opencl_headers AND EXISTS ${lambent_opencl_headers}/CL/cl_layer.h)
    add_library(mock_opencl_layer MODULE opencl_layer.cpp)
    target_include_directories(mock_opencl_layer SYSTEM PRIVATE ${lambent_opencl_headers})
    set_target_properties(mock_opencl_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_executable(test_mock_opencl opencl.cpp)
    target_link_libraries(test_mock_opencl PRIVATE test_main lambent_whole)
    add_dependencies(test_mock_opencl mock_opencl_layer)
    add_test(NAME mock_opencl COMMAND test_mock_opencl)
    set_tests_properties(mock_opencl PROPERTIES ENVIRONMENT OPENCL_LAYERS=$<TARGET_FILE:mock_opencl_layer>)
else()
    add_test(NAME mock_opencl COMMAND sh -c "echo 'skipped: it takes the header CL/cl_layer.h'; exit 77")
endif()
set_tests_properties(mock_opencl PROPERTIES SKIP_RETURN_CODE 77)
