add_executable(orderq-admin database.c main.c print.c session.c status_reader.c)
file(GLOB queries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/store/admin/*.sql)
embed_files(orderq-admin ${queries})
target_link_libraries(orderq-admin PRIVATE config health http queue store PkgConfig::smartcols)

find_library(LIBCSV csv REQUIRED) # it has no pkg-config file
add_library(csv_output STATIC csv_output.c)
target_link_libraries(csv_output PUBLIC core ${LIBCSV})

add_subdirectory(api)
add_subdirectory(commands)
add_subdirectory(dashboard)
add_subdirectory(rehearse)
