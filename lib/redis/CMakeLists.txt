add_library(redis STATIC client.c command.c durability.c link.c sentinel.c)
target_link_libraries(redis PUBLIC core PkgConfig::hiredis PRIVATE PkgConfig::libevent_openssl PkgConfig::openssl)
