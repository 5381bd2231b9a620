add_executable(orderq-worker check.c lane.c main.c monitor.c pool.c upkeep.c)
target_link_libraries(orderq-worker PRIVATE config http queue store)
