# The C++ in these pages is built and run, and must print what the page shows.
foreach(page README.md docs/tutorial.md)
    cmake_path(GET page STEM name)
    string(TOLOWER ${name} name)
    execute_process(COMMAND awk -v program=${name}.new -v expected=${name}.txt -f ${CMAKE_CURRENT_SOURCE_DIR}/extract.awk
                            ${PROJECT_SOURCE_DIR}/${page}
                    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
    file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.new ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp ONLY_IF_DIFFERENT)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page} extract.awk)

    add_executable(docs_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(docs_${name} PRIVATE lambent)
    target_compile_options(docs_${name} PRIVATE -O0)
    foreach(device cpu check)
        add_test(NAME docs.${name}.${device}
                 COMMAND bash -o pipefail -c "\"$0\" | diff ${name}.txt -" $<TARGET_FILE:docs_${name}>)
        set_tests_properties(docs.${name}.${device} PROPERTIES ENVIRONMENT "LAMBENT_DEVICE=${device};LAMBENT_CACHE_SIZE=0")
    endforeach()
endforeach()
