cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
    set(LAMBENT_COMMAND ON)
    include(FetchContent)
    FetchContent_Declare(lambent GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(lambent)
else()
    find_package(lambent 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE lambent::lambent)

add_executable(shipped main.cpp)
target_link_libraries(shipped PRIVATE lambent::runtime)
lambent_export_kernels(shipped TARGETS cpu:sse2 ARGUMENTS 8 EMBED)
