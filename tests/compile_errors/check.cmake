# Compiles each case of mistakes.cpp with COMPILER, and with CHECKS_MESSAGES matches its first error. INCLUDES are the
# library's header folders, and SCRATCH takes a precompiled header, which makes each case several times quicker.

set(source ${CMAKE_CURRENT_LIST_DIR}/mistakes.cpp)
list(TRANSFORM INCLUDES PREPEND -I)
set(compile ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 ${INCLUDES})

file(WRITE ${SCRATCH}/library.hpp "#include <lambent/lambent.hpp>\n")
execute_process(COMMAND ${compile} -x c++-header ${SCRATCH}/library.hpp -o ${SCRATCH}/library.hpp.gch
                COMMAND_ERROR_IS_FATAL ANY)
list(APPEND compile -include ${SCRATCH}/library.hpp -fsyntax-only -Wfatal-errors ${source})
execute_process(COMMAND ${compile} COMMAND_ERROR_IS_FATAL ANY)

if(CHECKS_MESSAGES)
    file(STRINGS ${source} cases REGEX "^#ifdef ")
endif()
foreach(case IN LISTS cases)
    string(REGEX MATCH "^#ifdef ([A-Z_]+) +// (.+)$" unused "${case}")
    set(name ${CMAKE_MATCH_1})
    set(pattern "${CMAKE_MATCH_2}")
    execute_process(COMMAND ${compile} -D${name} ERROR_VARIABLE messages)
    string(REGEX MATCH "error: [^\n]*" first "${messages}")
    if(pattern AND first MATCHES "${pattern}")
        message(STATUS "${name}: as expected")
    else()
        message(SEND_ERROR "${name}: the first error should match\n  ${pattern}\nbut the compiler said\n  ${first}")
    endif()
endforeach()
file(REMOVE ${SCRATCH}/library.hpp.gch)
