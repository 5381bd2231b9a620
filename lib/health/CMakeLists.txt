add_library(health STATIC problems.c)
target_link_libraries(health PUBLIC queue)
