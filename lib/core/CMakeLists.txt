add_library(core STATIC address.c background.c batch.c cli.c clock.c intent.c log.c loop.c reply.c text.c)
target_link_libraries(core PUBLIC PkgConfig::glib-2.0 PkgConfig::jansson PkgConfig::libevent_core
                           PRIVATE PkgConfig::libsystemd)
