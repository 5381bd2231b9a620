add_executable(orderq-admin database.c main.c print.c session.c survey.c)
file(GLOB queries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/store/admin/*.sql)
embed_files(orderq-admin ${queries})
target_link_libraries(orderq-admin PRIVATE config http queue store PkgConfig::smartcols)

add_subdirectory(commands)
add_subdirectory(dashboard)
add_subdirectory(rehearse)
