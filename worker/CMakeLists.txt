add_library(decide STATIC decide.c)
target_link_libraries(decide PUBLIC core)

add_executable(orderq-worker check.c lane.c main.c monitor.c pool.c upkeep.c)
target_link_libraries(orderq-worker PRIVATE decide http queue store)
