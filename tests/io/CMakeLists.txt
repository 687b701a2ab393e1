file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_io ${sources})
target_link_libraries(test_io PRIVATE test_main lambent ZLIB::ZLIB)

foreach(device IN LISTS lambent_test_devices)
    # The referee would take minutes over arrays of many pieces.
    add_test(NAME io.${device} COMMAND test_io $<$<STREQUAL:${device},check>:--test-suite-exclude=large>)
    set_tests_properties(io.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()
