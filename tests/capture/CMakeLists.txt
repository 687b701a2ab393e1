add_executable(test_capture format.cpp forgery.cpp comparison.cpp ${PROJECT_SOURCE_DIR}/tools/src/elements.cpp
               ${PROJECT_SOURCE_DIR}/tools/src/leeway.cpp)
target_link_libraries(test_capture PRIVATE test_main lambent_whole)
target_compile_definitions(test_capture PRIVATE LAMBENT_CAPTURE_FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/format-1")
add_test(NAME capture COMMAND test_capture)
