set(lambent_layers support jit cache dsl backends runtime algorithms)

add_library(lambent SHARED)
add_library(lambent::lambent ALIAS lambent)

foreach(layer IN LISTS lambent_layers)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${layer}/src/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/backends/src/opencl/(${lambent_opencl_unbuilt})[^/]*$")
    target_sources(lambent PRIVATE ${sources})
endforeach()
list(REMOVE_ITEM lambent_layers cache) # It has no public header.
foreach(layer IN LISTS lambent_layers)
    target_include_directories(lambent PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${layer}/include>)
endforeach()

target_compile_features(lambent PUBLIC cxx_std_20)
target_include_directories(lambent PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(lambent SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${lambent_opencl_headers} ${LAMBENT_DLPACK_HEADERS})
target_compile_options(lambent PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(lambent PUBLIC Boost::headers PRIVATE ${lambent_llvm_libraries} TBB::tbb fmt::fmt ${CMAKE_DL_LIBS})

# LLVM is linked in and hidden, because OpenCL drivers bring their own LLVM into the process. The library is never
# unloaded (nodelete), because its threads and exit handlers outlive any dlclose.
target_link_options(lambent PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed
                    LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:--build-id=sha1
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# runtime/src/base/lasting_statics.cpp says why.
target_link_options(lambent PRIVATE LINKER:--wrap=__cxa_atexit LINKER:--wrap=atexit)
# LLVM's archives bring debug sections that Valgrind 3.19 cannot read, and it then refuses to start.
if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-(g|fsanitize)")
    target_link_options(lambent PRIVATE $<$<CONFIG:Release,MinSizeRel>:LINKER:--strip-debug>)
endif()
# clang leaves a sanitizer's symbols for the program to define.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_link_options(lambent PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(lambent PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_source_files_properties(${PROJECT_SOURCE_DIR}/cache/src/key.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAMBENT_VERSION_TEXT="${PROJECT_VERSION}")
