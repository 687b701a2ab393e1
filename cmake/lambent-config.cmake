# What find_package(lambent) reads. It gives lambent::lambent, lambent::runtime, lambent_export_kernels, and
# lambent::mpi if there is an MPI.

find_package(Boost CONFIG QUIET)
if(NOT TARGET Boost::headers)
    set(lambent_FOUND FALSE)
    set(lambent_NOT_FOUND_MESSAGE "Lambent's headers need Boost's. On Debian or Ubuntu: apt install libboost-dev")
    return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/lambent-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Kernels.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/MPI.cmake)

foreach(lambent_component IN LISTS lambent_FIND_COMPONENTS)
    if(TARGET lambent::${lambent_component})
        set(lambent_${lambent_component}_FOUND TRUE)
    elseif(lambent_FIND_REQUIRED_${lambent_component})
        set(lambent_FOUND FALSE)
        set(lambent_NOT_FOUND_MESSAGE "There is no lambent::${lambent_component}. The components are runtime \
and mpi, which needs an MPI. On Debian or Ubuntu: apt install libopenmpi-dev")
    endif()
endforeach()
