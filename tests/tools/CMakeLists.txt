set(command $<TARGET_FILE:lambent_command>)
lambent_script(command.cache cache.sh $<TARGET_FILE:cache_subject> ${command})
lambent_script(command.play play.sh ${command})
lambent_script(command.repl repl.sh ${command})
lambent_script(command.repl.opencl repl.sh ${command} on_opencl)

add_executable(test_terminal terminal.cpp)
target_link_libraries(test_terminal PRIVATE test_main lambent)
target_compile_definitions(test_terminal PRIVATE LAMBENT_COMMAND="${command}")
add_dependencies(test_terminal lambent_command)
add_test(NAME command.repl.terminal COMMAND test_terminal)
set_tests_properties(command.repl.terminal PROPERTIES ENVIRONMENT LAMBENT_DEVICE=cpu SKIP_RETURN_CODE 77)

add_executable(test_statements statements.cpp ${PROJECT_SOURCE_DIR}/tools/src/statements.cpp)
target_link_libraries(test_statements PRIVATE test_main lambent)
add_test(NAME command.statements COMMAND test_statements)

set_tests_properties(command.play PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} -O0")
# clang-repl cannot load a library that needs a sanitizer's runtime.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    set_tests_properties(command.repl command.repl.opencl command.repl.terminal PROPERTIES DISABLED ON)
endif()
