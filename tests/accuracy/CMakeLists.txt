add_executable(accuracy accuracy.cpp)
target_link_libraries(accuracy PRIVATE lambent fmt::fmt)
target_compile_options(accuracy PRIVATE -O0)

foreach(device IN LISTS lambent_test_devices)
    add_test(NAME accuracy.${device} COMMAND accuracy 1000 ${device})
    set_tests_properties(accuracy.${device} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
