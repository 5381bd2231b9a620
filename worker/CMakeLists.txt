add_executable(orderq-worker check.c heartbeat.c inquiry.c lane.c list_chores.c main.c monitor.c pool.c
                             upkeep.c upkeep_watch.c worker.c)
target_link_libraries(orderq-worker PRIVATE config health http queue store)
