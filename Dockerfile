# The three programs in one image, which runs without root and writes no file. See docs/containers.md.
ARG BASE=docker.io/library/debian:12-slim

FROM $BASE AS build
WORKDIR /orderq
# The build tools get a layer of their own, which a change to the sources leaves cached.
COPY scripts/common.sh scripts/install-packages scripts/
RUN ["bash", "-ec", "source scripts/common.sh; install_build_packages_and file"]
COPY . .
RUN scripts/package

FROM $BASE
# The package brings the libraries that it needs, and the standalone tools keep it from bringing systemd. The user is
# made first, because Kubernetes needs its number. curl is for health checks.
RUN --mount=type=bind,from=build,source=/orderq/build,target=/mnt \
    useradd --uid 10001 --user-group --home-dir / --no-create-home --shell /usr/sbin/nologin orderq && \
    apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /mnt/orderq_*.deb \
        systemd-standalone-sysusers systemd-standalone-tmpfiles ca-certificates curl && \
    apt-get clean && rm -rf /var/lib/apt/lists/*
USER 10001:10001
CMD ["orderq-worker"]
