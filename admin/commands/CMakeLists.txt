add_library(goods_file STATIC goods_file.c)
target_link_libraries(goods_file PUBLIC config sale)

target_sources(orderq-admin PRIVATE audit.c bind.c dead.c forgotten.c goods.c migrate.c orders.c pause.c status.c)
target_link_libraries(orderq-admin PRIVATE goods_file)
