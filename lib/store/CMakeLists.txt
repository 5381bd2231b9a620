add_library(store STATIC query.c schema.c scratch.c settle.c store.c upkeep.c url.c)
embed_files(store migrate.sql settle.sql worker_setup.sql)
embed_migrations(store ${PROJECT_SOURCE_DIR}/migrations)
target_link_libraries(store PUBLIC sale PRIVATE PkgConfig::libpq)
