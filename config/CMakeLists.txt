add_library(config STATIC config.c input_file.c urls.c yaml_file.c)
target_link_libraries(config PUBLIC core PRIVATE PkgConfig::yaml-0.1)
