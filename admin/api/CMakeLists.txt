target_sources(orderq-admin PRIVATE arguments.c changes.c feed.c health.c lookups.c pool.c poster.c serve.c signature.c
                                    webhook.c)
target_link_libraries(orderq-admin PRIVATE PkgConfig::libcurl PkgConfig::openssl)
