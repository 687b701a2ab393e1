add_library(shipping_subject OBJECT subject.cpp)
target_include_directories(shipping_subject PRIVATE $<TARGET_PROPERTY:lambent,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(shipping_subject PRIVATE -O0)

add_executable(shipping_full)
target_link_libraries(shipping_full PRIVATE shipping_subject lambent::lambent)
add_executable(shipping_runtime)
target_link_libraries(shipping_runtime PRIVATE shipping_subject lambent::runtime)
add_executable(shipping_in_plan in_plan.cpp)
target_include_directories(shipping_in_plan PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(shipping_in_plan PRIVATE shipping_subject lambent_whole)

# It finds the programs beside the command.
set(places $<TARGET_FILE:lambent_command> $<TARGET_FILE:lambent_runtime> $<TARGET_FILE_DIR:mock_cuda>)
foreach(name library forms absence files command algorithms gradients gpu_plans mock_cuda opencl cuda)
    lambent_script(shipping.${name} exports.sh ${places} test_${name})
endforeach()
set_tests_properties(shipping.opencl PROPERTIES ENVIRONMENT LAMBENT_DEVICE=opencl)
set_tests_properties(shipping.cuda PROPERTIES ENVIRONMENT LAMBENT_DEVICE=cuda)

# docs/testing.md has the command for all of them.
lambent_script(shipping.examples examples.sh $<TARGET_FILE:lambent_command> mandelbrot block_sum find_the_bug molecules)
