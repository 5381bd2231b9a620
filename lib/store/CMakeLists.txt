add_library(store STATIC connect.c facts.c failure.c feed.c lists.c query.c schema.c scratch.c settle.c store.c upkeep.c url.c)
embed_files(store migrate.sql next_untold.sql probe.sql read_changes.sql settle_arguments.sql worker_setup.sql)
embed_migrations(store ${PROJECT_SOURCE_DIR}/migrations)
target_link_libraries(store PUBLIC sale PRIVATE PkgConfig::libpq)
