set(command $<TARGET_FILE:lambent_command>)
lambent_script(command.cache cache.sh $<TARGET_FILE:cache_subject> ${command})
lambent_script(command.play play.sh ${command})
lambent_script(command.repl repl.sh ${command})
set_tests_properties(command.play PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} -O0")
# clang-repl cannot load a library that needs a sanitizer's runtime.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    set_tests_properties(command.repl PROPERTIES DISABLED ON)
endif()
