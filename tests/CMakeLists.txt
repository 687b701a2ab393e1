lambent_require(doctest doctest-dev CONFIG)

# Tests only trace and compare, so they are built without optimisation, which halves the time that they take to build.
add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC lambent doctest::doctest fmt::fmt)
target_include_directories(test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(test_main PUBLIC -O0)

set(LAMBENT_SPIRV_VENDORS "" CACHE PATH "The vendors folder of an OpenCL driver that takes SPIR-V, for the tests")

# lambent_spirv_test(NAME PROGRAM [ARGUMENTS...]) runs a program from SPIR-V on that driver, as the test NAME.spirv.
function(lambent_spirv_test name)
    if(LAMBENT_SPIRV_VENDORS AND lambent_has_spirv)
        add_test(NAME ${name}.spirv COMMAND ${ARGN})
        set_property(TEST ${name}.spirv PROPERTY ENVIRONMENT_MODIFICATION LAMBENT_DEVICE=set:opencl
                     LAMBENT_OPENCL_FORMAT=set:spirv OCL_ICD_VENDORS=set:${LAMBENT_SPIRV_VENDORS})
    else()
        add_test(NAME ${name}.spirv COMMAND sh -c "echo 'skipped: it takes LAMBENT_SPIRV_VENDORS and LLVM 22'; exit 77")
        set_tests_properties(${name}.spirv PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endfunction()

# lambent_suite(FOLDER [EVERY_DEVICE]) builds the tests in a folder as the program test_FOLDER. With EVERY_DEVICE it
# runs once for each back end, and is reported as skipped where that back end has no device.
set(lambent_test_devices cpu check cuda opencl)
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
        lambent_spirv_test(${name} test_${name})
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
set_tests_properties(backends_opencl PROPERTIES SKIP_RETURN_CODE 77)
lambent_spirv_test(backends_opencl test_backends_opencl --test-suite=device)
add_subdirectory(fuzz)
