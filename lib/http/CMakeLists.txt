add_library(http STATIC access.c activation.c connection.c framing.c metrics.c request.c routes.c server.c)
target_link_libraries(http PUBLIC core PRIVATE PkgConfig::libmicrohttpd PkgConfig::libsystemd PkgConfig::openssl)
