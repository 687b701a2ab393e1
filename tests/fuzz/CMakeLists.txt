lambent_require(CLI11 libcli11-dev CONFIG)

file(GLOB sources CONFIGURE_DEPENDS kernels/*.cpp)
add_executable(fuzz_kernels ${sources})
target_link_libraries(fuzz_kernels PRIVATE lambent_whole fmt::fmt)
target_include_directories(fuzz_kernels PRIVATE ${PROJECT_SOURCE_DIR})
# Only the evaluation on plain numbers runs for long enough to be worth optimising.
target_compile_options(fuzz_kernels PRIVATE -O0)
set_source_files_properties(kernels/duals.cpp kernels/evaluate.cpp kernels/numbers.cpp PROPERTIES COMPILE_OPTIONS -O1)

function(lambent_fuzz device count gradient_count)
    add_test(NAME fuzz.${device} COMMAND fuzz_kernels --count ${count} --jobs 2 --shrink 20 ${device})
    add_test(NAME fuzz_stray.${device} COMMAND fuzz_kernels --stray --count ${count} --jobs 2 --shrink 20 ${device})
    add_test(NAME fuzz_gradient.${device}
        COMMAND fuzz_kernels --gradient --count ${gradient_count} --jobs 2 --shrink 20 ${device})
    set_tests_properties(fuzz.${device} fuzz_stray.${device} fuzz_gradient.${device}
        PROPERTIES SKIP_RETURN_CODE 77 PROCESSORS 2)
endfunction()

lambent_fuzz(check 400 120)
lambent_fuzz(cpu 90 16)
lambent_fuzz(cuda 160 40)
lambent_fuzz(opencl 8 3)
lambent_spirv_test(fuzz fuzz_kernels --seed 8 --count 6 --shrink 20 opencl)

add_executable(fuzz_tiles tiles.cpp)
target_link_libraries(fuzz_tiles PRIVATE tile_model CLI11::CLI11)
function(lambent_fuzz_tiles place count)
    add_test(NAME fuzz_tiles.${place} COMMAND fuzz_tiles --count ${count} ${place})
    set_tests_properties(fuzz_tiles.${place} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
lambent_fuzz_tiles(cpu 40)
lambent_fuzz_tiles(cuda 40)
lambent_fuzz_tiles(opencl 3)
lambent_fuzz_tiles(sm_80 10)
lambent_fuzz_tiles(sm_90 20)

add_executable(compile_for_gpus compile_for_gpus.cpp)
target_link_libraries(compile_for_gpus PRIVATE lambent_whole)
target_include_directories(compile_for_gpus PRIVATE ${PROJECT_SOURCE_DIR})
lambent_script(fuzz.gpu_compilers gpu_compilers.sh $<TARGET_FILE:fuzz_kernels> $<TARGET_FILE:compile_for_gpus>)

option(LAMBENT_LIBFUZZER "Build the fuzzers of parsers, which take clang" OFF)
if(LAMBENT_LIBFUZZER)
    add_executable(fuzz_files files.cpp ${PROJECT_SOURCE_DIR}/algorithms/src/io/npy_header.cpp
                   ${PROJECT_SOURCE_DIR}/algorithms/src/io/orientation.cpp)
    target_include_directories(fuzz_files PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(fuzz_files PRIVATE -fsanitize=fuzzer -O1)
    target_link_options(fuzz_files PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_files PRIVATE lambent_whole fmt::fmt)
    add_test(NAME fuzz.files COMMAND fuzz_files -seed=1 -runs=20000)

    add_executable(fuzz_statements statements.cpp ${PROJECT_SOURCE_DIR}/tools/src/statements.cpp
                   ${PROJECT_SOURCE_DIR}/tools/src/repl_scope.cpp)
    target_include_directories(fuzz_statements PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(fuzz_statements PRIVATE -fsanitize=fuzzer -O1)
    target_link_options(fuzz_statements PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_statements PRIVATE lambent_whole fmt::fmt)
    add_test(NAME fuzz.statements COMMAND fuzz_statements -seed=1 -runs=5000 -max_len=60)
endif()
if(LAMBENT_LIBFUZZER)
    # The readers are built again, with the counters that guide libFuzzer.
    add_executable(fuzz_cache cache.cpp ${PROJECT_SOURCE_DIR}/cache/src/entry.cpp
                   ${PROJECT_SOURCE_DIR}/jit/src/parse.cpp ${PROJECT_SOURCE_DIR}/jit/src/verify.cpp)
    target_include_directories(fuzz_cache PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(fuzz_cache PRIVATE -fsanitize=fuzzer -O1)
    target_link_options(fuzz_cache PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_cache PRIVATE lambent_whole fmt::fmt)
    file(COPY ${PROJECT_SOURCE_DIR}/tests/jit/passes/ DESTINATION corpus)
    add_test(NAME fuzz.cache COMMAND fuzz_cache -seed=1 -runs=20000 corpus)

    add_executable(fuzz_capture capture.cpp ${PROJECT_SOURCE_DIR}/tests/capture/forgery.cpp
                   ${PROJECT_SOURCE_DIR}/runtime/src/capture/file.cpp ${PROJECT_SOURCE_DIR}/runtime/src/capture/verify.cpp)
    target_include_directories(fuzz_capture PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(fuzz_capture PRIVATE -fsanitize=fuzzer -O1)
    target_link_options(fuzz_capture PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_capture PRIVATE lambent_whole fmt::fmt)
    file(COPY ${PROJECT_SOURCE_DIR}/tests/capture/format-1/ DESTINATION captures)
    add_test(NAME fuzz.capture COMMAND fuzz_capture -seed=1 -runs=10000 captures)
endif()
