add_library(sale STATIC batch.c decide.c intent.c reply.c supply.c)
target_link_libraries(sale PUBLIC core)
