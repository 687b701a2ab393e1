# Both libraries have the objects of the runtime and the drivers, which need no LLVM. `lambent` adds the compilers, and
# `lambent_runtime` what finds exported kernels in their place.
set(lambent_layers support jit dsl backends runtime algorithms) # Those with public headers.

foreach(layer IN LISTS lambent_layers ITEMS cache)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${layer}/src/*.cpp)
    list(APPEND lambent_sources ${sources})
endforeach()
list(FILTER lambent_sources EXCLUDE REGEX "^backends/src/opencl/(${lambent_opencl_unbuilt})[^/]*$")
set(absent_sources ${lambent_sources})
list(FILTER absent_sources INCLUDE REGEX "/compiler_absent/")
list(FILTER lambent_sources EXCLUDE REGEX "/compiler_absent/")

set(compiler_pattern "^cache/|^jit/src/(llvm|passes)/|/compiler/|/compilers[.]cpp$")
set(runtime_sources ${lambent_sources})
list(FILTER runtime_sources EXCLUDE REGEX ${compiler_pattern})
list(FILTER lambent_sources INCLUDE REGEX ${compiler_pattern})

function(lambent_compile_as_library target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    foreach(layer IN LISTS lambent_layers)
        target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${layer}/include>)
    endforeach()
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(${target} PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
    target_link_libraries(${target} PUBLIC Boost::headers PRIVATE TBB::tbb fmt::fmt zstd ${CMAKE_DL_LIBS})
endfunction()

# lambent_link_as_library(TARGET EXPORTS OBJECTS) makes a shared library, which exports what that file lists.
function(lambent_link_as_library target exports others)
    lambent_compile_as_library(${target})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:lambent_runtime_objects> $<TARGET_OBJECTS:lambent_stamp>
                   $<TARGET_OBJECTS:${others}> ${exports})
    if(others STREQUAL lambent_compiler_objects)
        target_link_libraries(${target} PRIVATE ${lambent_llvm_libraries})
    endif()
    # LLVM is linked in and hidden, because OpenCL drivers bring their own LLVM into the process. The library is never
    # unloaded (nodelete), because its threads and exit handlers outlive any dlclose.
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed
                        LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:--build-id=sha1
                        LINKER:--version-script=${exports})
    # runtime/src/base/lasting_statics.cpp says why.
    target_link_options(${target} PRIVATE LINKER:--wrap=__cxa_atexit LINKER:--wrap=atexit)
    # LLVM's archives bring debug sections that Valgrind 3.19 cannot read, and it then refuses to start.
    if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-(g|fsanitize)")
        target_link_options(${target} PRIVATE $<$<CONFIG:Release,MinSizeRel>:LINKER:--strip-debug>)
    endif()
    # clang leaves a sanitizer's symbols for the program to define.
    if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
        target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
    # Each release has a binary interface of its own.
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} LINK_DEPENDS ${exports}
                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

# An export runs only with the sources that made it, since they decide what a trace and its code mean.
list(TRANSFORM lambent_layers REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*.?pp" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE stamped CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
add_custom_command(OUTPUT build_of_sources.cpp DEPENDS cmake/Stamp.cmake ${stamped} VERBATIM
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} "-DFILES=${stamped}"
                           -DOUTPUT=${PROJECT_BINARY_DIR}/build_of_sources.cpp -P cmake/Stamp.cmake)
add_library(lambent_stamp OBJECT ${PROJECT_BINARY_DIR}/build_of_sources.cpp)
set_target_properties(lambent_stamp PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # The lint runs before it is written.

add_library(lambent_runtime_objects OBJECT ${runtime_sources})
lambent_compile_as_library(lambent_runtime_objects)
target_include_directories(lambent_runtime_objects SYSTEM PRIVATE ${lambent_opencl_headers} ${LAMBENT_DLPACK_HEADERS}
                           ${LAMBENT_XXHASH_HEADERS} ${LAMBENT_JSON_HEADERS} ${LAMBENT_STB_HEADERS} ${LAMBENT_ZSTD_HEADERS})

add_library(lambent_compiler_objects OBJECT ${lambent_sources})
lambent_compile_as_library(lambent_compiler_objects)
target_include_directories(lambent_compiler_objects SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_source_files_properties(cache/src/key.cpp runtime/src/capture/take.cpp PROPERTIES COMPILE_DEFINITIONS
                            LAMBENT_VERSION_TEXT="${PROJECT_VERSION}")
set_target_properties(lambent_runtime_objects lambent_compiler_objects lambent_stamp
                      PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(lambent_absent_objects OBJECT ${absent_sources})
lambent_compile_as_library(lambent_absent_objects)
set_target_properties(lambent_absent_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# lambent_library(TARGET NAME OBJECTS) makes lambent::NAME from the runtime's objects and those others.
function(lambent_library target name others)
    set(objects $<TARGET_OBJECTS:lambent_runtime_objects> $<TARGET_OBJECTS:lambent_stamp> $<TARGET_OBJECTS:${others}>)
    add_custom_command(OUTPUT ${target}.map DEPENDS cmake/Exports.cmake ${objects} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}"
                               -DLIBRARY=${name} -DOUTPUT=${target}.map -P ${PROJECT_SOURCE_DIR}/cmake/Exports.cmake)
    add_library(${target} SHARED)
    add_library(lambent::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    lambent_link_as_library(${target} ${PROJECT_BINARY_DIR}/${target}.map ${others})
endfunction()

lambent_library(lambent lambent lambent_compiler_objects)
lambent_library(lambent_runtime runtime lambent_absent_objects)

if(LAMBENT_DEVELOPER)
    # This one exports its insides as well, for the tests.
    add_library(lambent_whole SHARED EXCLUDE_FROM_ALL)
    lambent_link_as_library(lambent_whole ${PROJECT_SOURCE_DIR}/tests/support/everything.map lambent_compiler_objects)
endif()
