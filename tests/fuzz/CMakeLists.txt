file(GLOB sources CONFIGURE_DEPENDS kernels/*.cpp)
add_executable(fuzz_kernels ${sources})
target_link_libraries(fuzz_kernels PRIVATE lambent fmt::fmt)
# Only the evaluation on plain numbers runs for long enough to be worth optimising.
target_compile_options(fuzz_kernels PRIVATE -O0)
set_source_files_properties(kernels/evaluate.cpp kernels/numbers.cpp PROPERTIES COMPILE_OPTIONS -O1)

function(lambent_fuzz device count)
    add_test(NAME fuzz.${device} COMMAND fuzz_kernels --count ${count} --jobs 2 --shrink 20 ${device})
    set_tests_properties(fuzz.${device} PROPERTIES SKIP_RETURN_CODE 77 PROCESSORS 2)
endfunction()

lambent_fuzz(check 500)
lambent_fuzz(cpu 200)
lambent_fuzz(cuda 200)
lambent_fuzz(opencl 8)
