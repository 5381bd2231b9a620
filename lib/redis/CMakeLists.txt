add_library(redis STATIC client.c cluster.c command.c durability.c link.c replicas.c sentinel.c)
target_link_libraries(redis PUBLIC core PkgConfig::hiredis PRIVATE PkgConfig::libevent_openssl PkgConfig::openssl)
