add_library(http STATIC metrics.c server.c trickle.c)
target_link_libraries(http PUBLIC core PkgConfig::libevent_extra PRIVATE PkgConfig::openssl)
