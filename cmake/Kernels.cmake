# Defines lambent_export_kernels. The installed package reads this file too.
#
#   lambent_export_kernels(PROGRAM TARGETS cpu cuda:sm_80 ... [ARGUMENTS ...] [OUTPUT FILE] [EMBED])
#
# PROGRAM is an executable that is linked with lambent::runtime, and has all its sources and options by now. The build
# makes a twin of it with the full library, runs that with the ARGUMENTS, and exports its kernels to OUTPUT, which is
# PROGRAM.kernels unless given. With EMBED they become part of the program as well.
function(lambent_export_kernels program)
    cmake_parse_arguments(PARSE_ARGV 1 given "EMBED" "OUTPUT" "TARGETS;ARGUMENTS")
    if(given_UNPARSED_ARGUMENTS OR NOT given_TARGETS)
        message(FATAL_ERROR "lambent_export_kernels takes PROGRAM TARGETS TARGET... [ARGUMENTS ARGUMENT...] "
                            "[OUTPUT FILE] [EMBED], as in lambent_export_kernels(${program} TARGETS cpu cuda:sm_80)")
    endif()
    if(NOT TARGET lambent::command)
        message(FATAL_ERROR "lambent_export_kernels needs the lambent command. Where Lambent is a subproject, "
                            "set(LAMBENT_COMMAND ON) before you add it.")
    endif()
    if(TARGET ${program})
        get_target_property(type ${program} TYPE)
    endif()
    if(NOT type STREQUAL "EXECUTABLE")
        message(FATAL_ERROR "lambent_export_kernels runs its program, but ${program} is no executable of this project")
    endif()

    # The full library comes first, so it takes the place of the runtime even for the program's own libraries.
    set(twin ${program}_recorder)
    add_executable(${twin} EXCLUDE_FROM_ALL)
    target_link_libraries(${twin} PRIVATE lambent::lambent)
    get_target_property(folder ${program} SOURCE_DIR)
    get_target_property(sources ${program} SOURCES)
    foreach(source IN LISTS sources)
        if(NOT source MATCHES "^[$]<")
            cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} OUTPUT_VARIABLE beside)
            if(EXISTS ${beside})
                set(source ${beside})
            endif()
        endif()
        target_sources(${twin} PRIVATE ${source})
    endforeach()
    foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_DIRECTORIES
                     LINK_LIBRARIES LINK_OPTIONS PRECOMPILE_HEADERS)
        get_property(value TARGET ${program} PROPERTY ${property})
        set_property(TARGET ${twin} APPEND PROPERTY ${property} "${value}")
    endforeach()
    foreach(property CXX_STANDARD CXX_EXTENSIONS COMPILE_FLAGS LINK_FLAGS)
        get_property(value TARGET ${program} PROPERTY ${property})
        if(NOT value STREQUAL "")
            set_property(TARGET ${twin} PROPERTY ${property} ${value})
        endif()
    endforeach()

    if(NOT given_OUTPUT)
        set(given_OUTPUT ${program}.kernels)
    endif()
    cmake_path(ABSOLUTE_PATH given_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_VARIABLE outputs)
    list(TRANSFORM given_TARGETS PREPEND --target= OUTPUT_VARIABLE words)
    list(PREPEND words ${outputs})
    if(given_EMBED)
        set(source ${CMAKE_CURRENT_BINARY_DIR}/${program}_kernels.cpp)
        list(APPEND words --embed ${source})
        list(APPEND outputs ${source})
        target_sources(${program} PRIVATE ${source})
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${twin} lambent::command VERBATIM
                       COMMAND lambent::command cache export ${words} -- $<TARGET_FILE:${twin}> ${given_ARGUMENTS}
                       COMMENT "Exporting the kernels of ${program}")
    add_custom_target(${program}_kernels DEPENDS ${outputs})
    add_dependencies(${program} ${program}_kernels)
endfunction()
