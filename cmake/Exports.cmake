# Writes the linker's list of what the library exports: the functions and classes that the public headers declare.
# cmake -DROOT=... -DNM=... -DOBJECTS=... -DLIBRARY=... -DOUTPUT=... -P Exports.cmake
cmake_minimum_required(VERSION 3.25)

# The `lambent` command reads the cache, compiles its entries again, exports them and replays captures with these, which
# are no part of the interface.
set(for_the_command "^_Z(NK?|T[IS]N)7lambent(5cache|7capture|7support|8shipping|8backends(8Compiler|13UnknownTarget|13make_compiler|12all_backends)|6detail10absence_of|3jit(8describe|14describe_tuple|12find_remarks|15written_buffers|5parse|5print|6verify|11schedule_in))")

file(GLOB headers ${ROOT}/*/include/lambent/*.hpp ${ROOT}/*/include/lambent/detail/*.hpp)
foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "[A-Za-z_0-9]+[(]|(class|struct) [A-Za-z_0-9]+ (final|:|{)" declarations "${text}")
    foreach(declaration IN LISTS declarations)
        string(REGEX REPLACE "^(class |struct )?([A-Za-z_0-9]+).*" "\\2" name "${declaration}")
        set(is_public_${name} ON)
    endforeach()
endforeach()

execute_process(COMMAND ${NM} --defined-only --extern-only --format=just-symbols ${OBJECTS} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n_Z(NK?|T[ISV]N)7lambent[^\n]*" symbols "${symbols}")
list(TRANSFORM symbols STRIP)
list(REMOVE_DUPLICATES symbols)
foreach(symbol IN LISTS symbols)
    # After the namespace, a name has its length before it. An operator has none.
    string(REGEX MATCH "7lambent(6detail|3mpi6detail|3mpi)?([0-9]*)(.*)" unused ${symbol})
    string(SUBSTRING ${CMAKE_MATCH_3} 0 0${CMAKE_MATCH_2} name)
    if(name STREQUAL "" OR is_public_${name} OR (LIBRARY STREQUAL "lambent" AND symbol MATCHES ${for_the_command}))
        string(APPEND exported "    ${symbol};\n")
    endif()
endforeach()
file(WRITE ${OUTPUT} "{\nglobal:\n${exported}local: *;\n};\n")
