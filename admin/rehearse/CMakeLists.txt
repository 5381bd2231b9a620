target_sources(orderq-admin PRIVATE child.c crowd.c interrupt.c rehearse.c report.c scratch.c stage.c)
target_link_libraries(orderq-admin PRIVATE PkgConfig::libcurl)
