add_executable(orderq-producer awaiter.c front.c lines.c main.c print.c push.c submission.c submit.c)
target_link_libraries(orderq-producer PRIVATE config http queue)

# Optional. evhttp allocates many times a request. The sanitizers bring their own allocator.
find_library(MIMALLOC mimalloc)
if(MIMALLOC AND NOT ORDERQ_SANITIZE AND NOT ORDERQ_FUZZ)
    target_link_libraries(orderq-producer PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
endif()
