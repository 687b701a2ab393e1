lambent_require(CLI11 libcli11-dev CONFIG)
lambent_require_header(LAMBENT_EDIT_HEADERS editline/readline.h libedit libedit-dev)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_executable(lambent_command ${sources})
add_executable(lambent::command ALIAS lambent_command)
target_include_directories(lambent_command PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(lambent_command SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${LAMBENT_EDIT_HEADERS})
target_link_libraries(lambent_command PRIVATE lambent CLI11::CLI11 fmt::fmt LLVMSupport edit ${CMAKE_DL_LIBS})
# LLVM is hidden, because OpenCL drivers bring their own into the process. Its archives are named, since a sanitizer's
# runtime is an archive too, and must stay visible.
target_link_options(lambent_command PRIVATE LINKER:--exclude-libs=libLLVMSupport.a
                    LINKER:--exclude-libs=libLLVMDemangle.a LINKER:--gc-sections LINKER:--as-needed)
# It waits for files and for other programs, so optimising it would only double the time that it takes to build.
target_compile_options(lambent_command PRIVATE -O0)
add_dependencies(lambent_command lambent_example)

set(bin ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH libraries ${bin} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH headers ${bin} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH data ${bin} ${CMAKE_INSTALL_FULL_DATADIR}/lambent)
set_target_properties(lambent_command PROPERTIES OUTPUT_NAME lambent EXPORT_NAME command
                      INSTALL_RPATH $ORIGIN/${libraries})
set_source_files_properties(src/installation.cpp PROPERTIES COMPILE_DEFINITIONS
                            "LAMBENT_HEADERS_FROM_COMMAND=\"${headers}\";LAMBENT_DATA_FROM_COMMAND=\"${data}\"")

# The examples that need nothing but Lambent and their helper.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.?pp)
list(FILTER examples EXCLUDE REGEX "/(example|cublas)[.]cpp$")

install(TARGETS lambent_command EXPORT lambent)
install(TARGETS lambent_example)
install(FILES share/prelude.hpp share/repl.hpp DESTINATION ${CMAKE_INSTALL_DATADIR}/lambent)
install(FILES ${examples} DESTINATION ${CMAKE_INSTALL_DATADIR}/lambent/examples)

# Links give the build folder the layout of an installation, so that `play` and `repl` work from there too.
function(lambent_link_into folder)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    foreach(file IN LISTS ARGN)
        cmake_path(GET file FILENAME name)
        file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
    endforeach()
endfunction()

file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/include/lambent ${PROJECT_BINARY_DIR}/share/lambent)
foreach(folder lambent lambent/detail)
    list(TRANSFORM lambent_layers REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/include/${folder}/*.hpp" OUTPUT_VARIABLE patterns)
    file(GLOB files CONFIGURE_DEPENDS ${patterns})
    lambent_link_into(include/${folder} ${files})
endforeach()
lambent_link_into(share/lambent ${CMAKE_CURRENT_SOURCE_DIR}/share/prelude.hpp ${CMAKE_CURRENT_SOURCE_DIR}/share/repl.hpp)
lambent_link_into(share/lambent/examples ${examples})
