add_executable(process_scenarios scenarios.cpp)
target_link_libraries(process_scenarios PRIVATE lambent)
target_compile_options(process_scenarios PRIVATE -O0)
target_link_options(process_scenarios PRIVATE -ffast-math)

foreach(build 1 2)
    add_library(plug_in_${build} MODULE plug_in.cpp)
    target_link_libraries(plug_in_${build} PRIVATE lambent)
    target_compile_options(plug_in_${build} PRIVATE -O0)
    target_compile_definitions(plug_in_${build} PRIVATE BUILD=${build})
    set_target_properties(plug_in_${build} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    add_dependencies(process_scenarios plug_in_${build})
endforeach()
target_compile_definitions(process_scenarios PRIVATE FIRST_PLUG_IN="libplug_in_1.so" SECOND_PLUG_IN="libplug_in_2.so")

add_test(NAME process.make_locale COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE)
set_tests_properties(process.make_locale PROPERTIES FIXTURES_SETUP locale)

foreach(device IN LISTS lambent_test_devices)
    set(scenarios exit destructor signal plug_in fork locale profile)
    if(device STREQUAL cuda)
        list(APPEND scenarios reset)
    endif()
    if(device MATCHES "cpu|cuda")
        list(APPEND scenarios tuning)
    endif()
    foreach(scenario IN LISTS scenarios)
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
set_tests_properties(process.tuning.cpu process.tuning.cuda PROPERTIES ENVIRONMENT_MODIFICATION
                     LSAN_OPTIONS=set:detect_leaks=0)
