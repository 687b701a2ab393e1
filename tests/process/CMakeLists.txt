add_executable(process_scenarios scenarios.cpp)
target_link_libraries(process_scenarios PRIVATE lambent)
target_compile_options(process_scenarios PRIVATE -O0)
target_link_options(process_scenarios PRIVATE -ffast-math)

add_test(NAME process.make_locale COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE)
set_tests_properties(process.make_locale PROPERTIES FIXTURES_SETUP locale)

foreach(device IN LISTS lambent_test_devices)
    foreach(scenario exit fork locale profile)
        add_test(NAME process.${scenario}.${device}
                 COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:process_scenarios> -DSCENARIO=${scenario}
                         -P ${CMAKE_CURRENT_SOURCE_DIR}/expect.cmake)
        set_tests_properties(process.${scenario}.${device} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: " ENVIRONMENT
                             "LAMBENT_DEVICE=${device};LAMBENT_CACHE_SIZE=0;LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")
    endforeach()
    # PoCL is then still compiling when the process exits.
    set_tests_properties(process.exit.${device} PROPERTIES ENVIRONMENT_MODIFICATION POCL_KERNEL_CACHE=set:0)
    set_tests_properties(process.locale.${device} PROPERTIES FIXTURES_REQUIRED locale)
    # A child has lost the threads that hold what the parent's queued work uses.
    set_tests_properties(process.fork.${device} PROPERTIES ENVIRONMENT_MODIFICATION LSAN_OPTIONS=set:detect_leaks=0)
endforeach()
