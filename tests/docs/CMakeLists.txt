# The C++ in these pages is built and run, and must print what the page shows.
execute_process(COMMAND awk -v prefix=new_ -f ${CMAKE_CURRENT_SOURCE_DIR}/extract.awk ${PROJECT_SOURCE_DIR}/README.md
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/new_1.cpp ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp ONLY_IF_DIFFERENT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md extract.awk)
add_executable(docs_readme ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp)
target_link_libraries(docs_readme PRIVATE lambent)
target_compile_options(docs_readme PRIVATE -O0)

foreach(device cpu check)
    add_test(NAME docs.readme.${device} COMMAND bash -o pipefail -c "\"$0\" | diff new_1.txt -" $<TARGET_FILE:docs_readme>)
    set_tests_properties(docs.readme.${device} PROPERTIES ENVIRONMENT "LAMBENT_DEVICE=${device};LAMBENT_CACHE_SIZE=0")
    if(LAMBENT_COMMAND)
        lambent_script(command.play.tutorial.${device} tutorial.sh $<TARGET_FILE:lambent_command>)
        set_property(TEST command.play.tutorial.${device} PROPERTY ENVIRONMENT LAMBENT_DEVICE=${device}
                     CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS} -O0")
    endif()
endforeach()
