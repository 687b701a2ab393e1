add_executable(test_algorithms expressions.cpp random.cpp reductions.cpp repeats.cpp scans.cpp)
target_link_libraries(test_algorithms PRIVATE test_main lambent_whole)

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

# The oldest compiler that users have, which is Debian 12's clang++.
find_program(LAMBENT_TEST_OLD_CLANG clang++-14)
if(LAMBENT_TEST_OLD_CLANG)
    add_test(NAME algorithms.clang14 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_EXPAND_LISTS
             COMMAND ${LAMBENT_TEST_OLD_CLANG} -std=c++20 -fsyntax-only
                     "-I$<JOIN:$<TARGET_PROPERTY:test_algorithms,INCLUDE_DIRECTORIES>,;-I>"
                     "$<TARGET_PROPERTY:test_algorithms,SOURCES>")
else()
    add_test(NAME algorithms.clang14 COMMAND sh -c "echo 'skipped: it takes the package clang-14'; exit 77")
    set_tests_properties(algorithms.clang14 PROPERTIES SKIP_RETURN_CODE 77)
endif()
