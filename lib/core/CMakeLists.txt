add_library(core STATIC address.c background.c cli.c clock.c decimal.c log.c loop.c secret.c text.c thread.c
                        tokens.c url.c)
target_link_libraries(core PUBLIC PkgConfig::glib-2.0 PkgConfig::jansson PkgConfig::libevent_core
                           PRIVATE PkgConfig::libsystemd PkgConfig::yajl)
