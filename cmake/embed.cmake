# The programs carry their SQL, Lua and web page inside them. Editing such a file configures the build again.

function(read_embedded path text_variable)
    get_filename_component(path ${path} ABSOLUTE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    set(${text_variable} "${text}" PARENT_SCOPE)
endfunction()

function(read_all_embedded paths text_variable)
    foreach(path ${paths})
        read_embedded(${path} text)
        string(APPEND all "${text}")
    endforeach()
    set(${text_variable} "${all}" PARENT_SCOPE)
endfunction()

function(c_string_literal text literal_variable)
    string(HEX "${text}" hex)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    set(${literal_variable} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

function(generate_header target name content)
    file(CONFIGURE OUTPUT generated/${name}.h CONTENT "#pragma once\n${content}\n" @ONLY)
    target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# embed_files(target a.sql b.html): "a_sql.h" defines the string a_sql, and so on.
function(embed_files target)
    foreach(path ${ARGN})
        get_filename_component(name ${path} NAME)
        string(MAKE_C_IDENTIFIER ${name} symbol)
        read_embedded(${path} text)
        c_string_literal("${text}" literal)
        generate_header(${target} ${symbol} "static const char ${symbol}[] = ${literal};")
    endforeach()
endfunction()

# embed_scripts(target prelude.lua a.lua): "a_script.h" defines the struct redis_script a_script. The prelude, or a
# list of them, goes after the script's first line, which may be a shebang.
function(embed_scripts target prelude_paths)
    read_all_embedded("${prelude_paths}" prelude)
    foreach(path ${ARGN})
        get_filename_component(name ${path} NAME_WE)
        read_embedded(${path} text)
        string(FIND "${text}" "\n" first_line_length)
        string(SUBSTRING "${text}" 0 ${first_line_length} first_line)
        string(SUBSTRING "${text}" ${first_line_length} -1 rest)
        set(source "${first_line}\n${prelude}${rest}")
        string(SHA1 sha "${source}")
        c_string_literal("${source}" literal)
        generate_header(${target} ${name}_script
                        "static const struct redis_script ${name}_script = { \"${sha}\", ${literal} };")
    endforeach()
endfunction()

# embed_migrations(target folder): "migrations.h" defines the array `migrations` of struct migration, oldest first, and
# the string `functions`, which is all of the folder's functions/.
function(embed_migrations target folder)
    file(GLOB paths CONFIGURE_DEPENDS ${folder}/*.sql)
    foreach(path ${paths})
        get_filename_component(name ${path} NAME)
        string(REGEX MATCH "[1-9][0-9]*" version ${name})
        read_embedded(${path} text)
        c_string_literal("${text}" literal)
        string(APPEND rows "{ ${version}, ${literal} },\n")
    endforeach()
    file(GLOB paths CONFIGURE_DEPENDS ${folder}/functions/*.sql)
    read_all_embedded("${paths}" text)
    c_string_literal("${text}" functions)
    generate_header(${target} migrations
                    "static const struct migration migrations[] = {\n${rows}};\nstatic const char functions[] = ${functions};")
endfunction()
