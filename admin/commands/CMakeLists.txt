add_library(goods_file STATIC csv_input.c goods_file.c goods_values.c)
target_link_libraries(goods_file PUBLIC config csv_output sale)

target_sources(orderq-admin PRIVATE audit.c bind.c dead.c forgotten.c fronts.c migrate.c orders.c pause.c status.c)
target_sources(orderq-admin PRIVATE events.c goods_apply.c goods_list.c goods_restock.c)
target_sources(orderq-admin PRIVATE arguments.c item_tables.c order_list.c prune.c user_erase.c user_show.c)
target_sources(orderq-admin PRIVATE names_user.c user_letters.c user_traces.c)
target_link_libraries(orderq-admin PRIVATE goods_file PkgConfig::yajl)
