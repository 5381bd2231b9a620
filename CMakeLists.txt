cmake_minimum_required(VERSION 3.22)
project(orderq VERSION 0.1.0 DESCRIPTION "Flash-sale order queue on Redis and PostgreSQL" LANGUAGES C)

option(ORDERQ_TESTS "Build the unit tests" OFF)
option(ORDERQ_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(ORDERQ_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ORDERQ_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE ORDERQ_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-unused-parameter
                    -fstack-protector-strong $<$<BOOL:${ORDERQ_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed LINKER:-z,relro)
if(ORDERQ_SANITIZE OR ORDERQ_FUZZ)
    add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
                        $<$<BOOL:${ORDERQ_FUZZ}>:-fsanitize=fuzzer-no-link>)
    add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)

find_package(PkgConfig REQUIRED)
foreach(package glib-2.0 hiredis jansson libcurl libevent_core libevent_openssl libmicrohttpd libpq libsystemd
                openssl smartcols yajl yaml-0.1)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()

include(cmake/embed.cmake)
foreach(folder lib/core lib/sale lib/redis lib/queue lib/store lib/health lib/http config worker producer admin)
    add_subdirectory(${folder})
endforeach()

if(ORDERQ_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
if(ORDERQ_TESTS OR ORDERQ_FUZZ)
    add_subdirectory(tests/fuzz)
endif()

include(cmake/packaging.cmake)
