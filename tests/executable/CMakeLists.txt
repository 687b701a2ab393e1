add_executable(write_executable write.cpp)
target_link_libraries(write_executable PRIVATE lambent_whole)
add_executable(run_executable run.cpp)
target_link_libraries(run_executable PRIVATE lambent_runtime)
foreach(program write_executable run_executable)
    target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(${program} PRIVATE -O0)
endforeach()

foreach(device IN LISTS lambent_test_devices)
    lambent_script(executable.${device} without_llvm.sh $<TARGET_FILE:write_executable> $<TARGET_FILE:run_executable>
                   $<TARGET_FILE:lambent_runtime>)
    set_tests_properties(executable.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device})
endforeach()
