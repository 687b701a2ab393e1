if(NOT TARGET lambent::mpi OR NOT MPIEXEC_EXECUTABLE)
    add_test(NAME mpi COMMAND sh -c "echo 'skipped: it takes the package libopenmpi-dev'; exit 77")
    set_tests_properties(mpi PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

add_executable(test_mpi messages.cpp)
target_include_directories(test_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_mpi PRIVATE lambent::mpi doctest::doctest ${CMAKE_DL_LIBS})
target_compile_options(test_mpi PRIVATE -O0)

# On cpu MPI works in the arrays' own memory, and on check through pinned copies.
foreach(device cpu check cuda)
    add_test(NAME mpi.messages.${device} COMMAND ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_mpi>)
    add_test(NAME mpi.heat.${device}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_bits.sh ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:heat> ${device})
    set_tests_properties(mpi.messages.${device} mpi.heat.${device} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120
                         ENVIRONMENT LAMBENT_DEVICE=${device} ENVIRONMENT_MODIFICATION ${lambent_mpi_leaks})
endforeach()
