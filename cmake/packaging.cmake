# What `cmake --install` installs, and the Debian package that `cpack -G DEB` makes of it.

include(GNUInstallDirs)
set(programs orderq-admin orderq-producer orderq-worker)

# -n leaves out the time, so that a build can be repeated.
function(install_compressed source name destination)
    set(compressed ${PROJECT_BINARY_DIR}/${name}.gz)
    add_custom_command(OUTPUT ${compressed} COMMAND gzip -9n < ${source} > ${compressed} DEPENDS ${source} VERBATIM)
    add_custom_target(compress-${name} ALL DEPENDS ${compressed})
    install(FILES ${compressed} DESTINATION ${destination})
endfunction()

install(TARGETS ${programs})
foreach(program ${programs})
    install_compressed(${PROJECT_SOURCE_DIR}/docs/man/${program}.1 ${program}.1 ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES scripts/completion.bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(DIRECTORY docs/ TYPE DOC PATTERN man EXCLUDE)
install_compressed(${PROJECT_SOURCE_DIR}/CHANGELOG.md changelog ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/orderq FILES_MATCHING PATTERN *.yaml PATTERN *.conf)
install(PROGRAMS scripts/prepare-servers DESTINATION ${CMAKE_INSTALL_DATADIR}/orderq)
install(FILES systemd/orderq.sysusers RENAME orderq.conf DESTINATION lib/sysusers.d)
install(FILES systemd/orderq.tmpfiles RENAME orderq.conf DESTINATION lib/tmpfiles.d)

# The manual of the settings quotes the commented sample, so the two cannot differ.
read_embedded(config/orderq.yaml sample)
configure_file(docs/man/orderq.yaml.5.in orderq.yaml.5 @ONLY)
install_compressed(${PROJECT_BINARY_DIR}/orderq.yaml.5 orderq.yaml.5 ${CMAKE_INSTALL_MANDIR}/man5)

# The units name their programs by full path, which is not known before `cmake --install --prefix`.
set(install_units [[
    get_filename_component(bin "@CMAKE_INSTALL_BINDIR@" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    foreach(unit orderq-api.service orderq-producer.service orderq-producer.socket
                 orderq-worker.service orderq-worker@.service)
        file(READ "@PROJECT_SOURCE_DIR@/systemd/${unit}" text)
        string(REPLACE "=/usr/bin/" "=${bin}/" text "${text}")
        file(WRITE "@PROJECT_BINARY_DIR@/${unit}" "${text}")
        file(INSTALL "@PROJECT_BINARY_DIR@/${unit}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/systemd/system")
    endforeach()
]])
string(CONFIGURE "${install_units}" install_units @ONLY)
install(CODE "${install_units}")

# Only the package writes to /etc: dpkg keeps an operator's changes, and `cmake --install` would not.
install(FILES config/orderq.yaml DESTINATION /etc/orderq COMPONENT conffiles EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} orderq ALL / ${PROJECT_BINARY_DIR} orderq conffiles /)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The orderq maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Queues purchase intents in Redis and turns them into PostgreSQL orders,
first come first served, without overselling. Holds the worker, the producer
with its HTTP front, and the operator's commands.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers, systemd | systemd-standalone-tmpfiles")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "postgresql, redis-server")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA systemd/debian/*)
include(CPack)
