file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_numerics ${sources})
target_link_libraries(test_numerics PRIVATE test_main lambent_whole)

# OpenCL on a CPU takes most of a second to compile each kernel, so it gets only the cases marked as brief.
add_test(NAME numerics.opencl COMMAND test_numerics --test-suite=brief)
foreach(device cpu check cuda)
    add_test(NAME numerics.${device} COMMAND test_numerics --test-suite-exclude=exhaustive)
endforeach()
foreach(device cpu check cuda opencl)
    set_tests_properties(numerics.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()
