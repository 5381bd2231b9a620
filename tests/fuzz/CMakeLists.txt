foreach(subject config goods_file intent)
    add_library(fuzz_${subject}_object OBJECT fuzz_${subject}.c) # compiled and linted in every test build
    target_link_libraries(fuzz_${subject}_object PUBLIC goods_file)
    if(ORDERQ_FUZZ)
        add_executable(fuzz_${subject})
        target_link_libraries(fuzz_${subject} PRIVATE fuzz_${subject}_object -fsanitize=fuzzer)
    endif()
endforeach()
