add_executable(orderq-producer announcer.c awaiter.c front.c goods.c lines.c main.c print.c push.c serve.c submit.c)
target_link_libraries(orderq-producer PRIVATE config http queue)
