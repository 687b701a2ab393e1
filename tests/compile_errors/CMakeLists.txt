find_program(LAMBENT_TEST_GCC NAMES g++)
find_program(LAMBENT_TEST_CLANG NAMES clang++-22 clang++)

foreach(compiler GCC CLANG)
    string(TOLOWER compile_errors.${compiler} name)
    if(LAMBENT_TEST_${compiler})
        add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DCOMPILER=${LAMBENT_TEST_${compiler}}
                 "-DINCLUDES=$<TARGET_PROPERTY:lambent,INTERFACE_INCLUDE_DIRECTORIES>"
                 -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
    else()
        add_test(NAME ${name} COMMAND sh -c "echo 'skipped: this compiler is not installed'; exit 77")
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endforeach()
