# What `cmake --install` installs, and the Debian package that `cpack -G DEB` makes of it.

include(GNUInstallDirs)

install(TARGETS orderq-worker orderq-producer orderq-admin)
