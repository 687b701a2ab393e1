add_library(tile_model OBJECT model.cpp)
target_link_libraries(tile_model PUBLIC lambent_whole fmt::fmt)
target_include_directories(tile_model PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(tile_model PUBLIC -O0)

add_executable(test_tiles cores.cpp elements.cpp mistakes.cpp products.cpp)
target_link_libraries(test_tiles PRIVATE test_main tile_model)

add_test(NAME tiles.model COMMAND test_tiles --test-suite=model)
foreach(device IN LISTS lambent_test_devices)
    add_test(NAME tiles.${device} COMMAND test_tiles --test-suite-exclude=model)
    set_tests_properties(tiles.${device} PROPERTIES ENVIRONMENT LAMBENT_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()
lambent_spirv_test(tiles test_tiles "--test-case=the kernel of the manual*,transform may*")

# On sm_90 this takes the other form of products.
add_test(NAME tiles_by_warps.cuda COMMAND test_tiles --test-suite-exclude=model)
set_tests_properties(tiles_by_warps.cuda PROPERTIES ENVIRONMENT "LAMBENT_DEVICE=cuda;LAMBENT_CUDA_TARGET=sm_80"
                     SKIP_RETURN_CODE 77)
