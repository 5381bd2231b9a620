# shellcheck shell=bash
# What the scripts that build orderq share.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# Installs what the build needs, and the packages named.
install_build_packages_and() {
    "$root/scripts/install-packages" build-essential cmake pkg-config libcsv-dev libcurl4-openssl-dev libevent-dev \
        libglib2.0-dev libhiredis-dev libjansson-dev libmicrohttpd-dev libpq-dev libsmartcols-dev libssl-dev \
        libsystemd-dev libyajl-dev libyaml-dev "$@"
}

# install_node_modules FOLDER. A Node from outside Debian brings its own npm, and conflicts with Debian's.
install_node_modules() {
    command -v npm >/dev/null || "$root/scripts/install-packages" nodejs npm
    if [[ ! $1/node_modules/.package-lock.json -nt $1/package-lock.json ]]; then
        (cd "$1" && npm ci --no-audit --no-fund >&2)
    fi
}

# build SOURCE FOLDER [CMAKE_OPTION...] prints only warnings and errors.
build() {
    cmake -S "$1" -B "$2" "${@:3}" >/dev/null
    cmake --build "$2" --parallel "$(nproc)" >/dev/null
}

step() {
    printf '\n== %s\n' "$*"
}

fail() {
    echo "$0: $*" >&2
    exit 1
}

# eventually COMMAND... tries for up to 30 seconds.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.05
    done
}
