lambent_require(doctest doctest-dev CONFIG)

# Tests only trace and compare, so they are built without optimisation, which halves the time that they take to build.
add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC lambent doctest::doctest fmt::fmt)
target_include_directories(test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(test_main PUBLIC -O0)

# lambent_suite(FOLDER [EVERY_DEVICE]) builds the tests in a folder as the program test_FOLDER. With EVERY_DEVICE it
# runs once for each back end, and is reported as skipped where that back end has no device.
set(lambent_test_devices cpu check cuda)
function(lambent_suite folder)
    string(REPLACE "/" "_" name ${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE test_main)
    if("EVERY_DEVICE" IN_LIST ARGN)
        foreach(device IN LISTS lambent_test_devices)
            add_test(NAME ${name}.${device} COMMAND test_${name})
            set_tests_properties(${name}.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device} SKIP_RETURN_CODE 77)
        endforeach()
    else()
        add_test(NAME ${name} COMMAND test_${name})
    endif()
endfunction()

lambent_suite(jit)
target_compile_definitions(test_jit PRIVATE LAMBENT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
lambent_suite(backends/check)
lambent_suite(backends/cpu)
lambent_suite(backends/cuda)
lambent_suite(backends/host)
lambent_suite(backends/opencl)
