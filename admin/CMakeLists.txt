add_library(goods_file STATIC goods_file.c)
target_link_libraries(goods_file PUBLIC config sale)

add_executable(orderq-admin audit.c bind.c dashboard.c database.c dead.c forgotten.c goods.c main.c migrate.c orders.c
                            pause.c print.c session.c status.c survey.c)
file(GLOB queries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/store/admin/*.sql)
embed_files(orderq-admin dashboard.css dashboard.html dashboard.js ${queries})
target_link_libraries(orderq-admin PRIVATE goods_file http queue store PkgConfig::smartcols)
add_subdirectory(rehearse)
