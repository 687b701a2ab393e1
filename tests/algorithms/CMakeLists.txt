add_executable(test_algorithms expressions.cpp random.cpp reductions.cpp scans.cpp)
target_link_libraries(test_algorithms PRIVATE test_main)

# OpenCL on a CPU takes most of a second to compile each kernel, so it gets only the cases marked as brief.
add_test(NAME algorithms.opencl COMMAND test_algorithms --test-suite=brief)
lambent_spirv_test(algorithms test_algorithms --test-suite=brief)
foreach(device cpu check cuda)
    add_test(NAME algorithms.${device} COMMAND test_algorithms)
endforeach()
add_test(NAME algorithms.portable COMMAND test_algorithms "--test-case=the tiles on cpu*,matmul of any size,scans equal*")
set_tests_properties(algorithms.portable PROPERTIES ENVIRONMENT "LAMBENT_DEVICE=cpu;LAMBENT_CPU_TARGET=portable")
foreach(device cpu check cuda opencl)
    set_tests_properties(algorithms.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()
