pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

foreach(subject decide intent routes text)
    add_executable(test_${subject} test_${subject}.c)
    set_target_properties(test_${subject} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(test_${subject} PRIVATE http sale PkgConfig::cmocka)
    add_test(NAME ${subject} COMMAND test_${subject})
endforeach()
