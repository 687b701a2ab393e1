file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_gradient ${sources})
target_link_libraries(test_gradient PRIVATE test_main lambent_whole)

# OpenCL on a CPU takes most of a second to compile each kernel, so it gets only the cases marked as brief.
add_test(NAME gradient.opencl COMMAND test_gradient --test-suite=brief)
lambent_spirv_test(gradient test_gradient --test-suite=brief)
foreach(device cpu check cuda)
    add_test(NAME gradient.${device} COMMAND test_gradient)
endforeach()
foreach(device cpu check cuda opencl)
    set_tests_properties(gradient.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()
