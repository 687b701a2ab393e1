# Looked for at each configure, because a compiler may have been installed since the last.
find_program(lambent_test_gcc NAMES g++ NO_CACHE)
find_program(lambent_test_clang NAMES clang++-22 NO_CACHE)
find_program(lambent_test_system_clang NAMES clang++ NO_CACHE)

# The system's own clang may be too old to show every message, but it has to compile a program.
foreach(compiler gcc clang system_clang)
    set(name compile_errors.${compiler})
    if(lambent_test_${compiler})
        add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DCOMPILER=${lambent_test_${compiler}}
                 "-DINCLUDES=$<TARGET_PROPERTY:lambent,INTERFACE_INCLUDE_DIRECTORIES>"
                 -DCHECKS_MESSAGES=$<NOT:$<STREQUAL:${compiler},system_clang>>
                 -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
    else()
        add_test(NAME ${name} COMMAND sh -c "echo 'skipped: this compiler is not installed'; exit 77")
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endforeach()
