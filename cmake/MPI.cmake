# Defines lambent::mpi if there is an MPI. Its calls of MPI are all in headers, so the installed package reads this file
# too, and finds the MPI of the machine that it is used on.
if(NOT TARGET lambent::mpi)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI QUIET COMPONENTS CXX)
    if(MPI_CXX_FOUND)
        add_library(lambent_mpi INTERFACE)
        add_library(lambent::mpi ALIAS lambent_mpi)
        target_link_libraries(lambent_mpi INTERFACE lambent::lambent MPI::MPI_CXX)
    endif()
endif()
