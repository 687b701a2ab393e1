add_library(tile_model OBJECT model.cpp)
target_link_libraries(tile_model PUBLIC lambent_whole fmt::fmt)
target_include_directories(tile_model PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(tile_model PUBLIC -O0)
