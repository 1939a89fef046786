# Three images, built from the top of the repository:
#
#   docker build -f deploy/docker/Dockerfile --target server -t gavel-server .
#   docker build -f deploy/docker/Dockerfile --target worker -t gavel-worker .
#   docker build -f deploy/docker/Dockerfile -t gavel .    (both in one process, on SQLite)

# The base must be of the Debian family, with a C library no older than the builder's.
ARG RUST_IMAGE=rust:1.95-trixie
ARG BASE_IMAGE=debian:trixie-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${RUST_IMAGE} AS build
COPY . /src
RUN cargo install --locked --path /src/crates/gavel --root /out

FROM ${BASE_IMAGE} AS base
COPY deploy/docker/bin/ /usr/local/bin/
RUN install-packages ca-certificates tini
ENV LISTEN=0.0.0.0:2358 METRICS_LISTEN=0.0.0.0:2359 DATA_DIR=/var/lib/gavel
# Before Docker 28, the host's neighbours can reach a port even if it is published on loopback.
ENV LOCAL_NETWORKS_ONLY=true
HEALTHCHECK --interval=15s --start-period=5m CMD ["gavel-ready"]

FROM base AS server
COPY --from=build /out/bin/gavel-server /usr/local/bin/
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/gavel
USER 10001:10001
EXPOSE 2358
ENTRYPOINT ["tini", "--"]
CMD ["gavel-server"]

FROM base AS languages
ARG LANGUAGE_PACKAGES="gcc g++ libc6-dev libssl-dev python3 python3-pytest nodejs node-typescript \
    default-jdk-headless junit4 junit5 libassertj-core-java golang-go rustc"
RUN install-packages ${LANGUAGE_PACKAGES} && install -d -m 700 /var/lib/gavel
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY --from=build /out/bin/gavel /usr/local/bin/
# As for `gavel languages install`, such as "ruby python@3.12+numpy" or "--all".
ARG LANGUAGES=""
RUN install-languages ${LANGUAGES}
ENTRYPOINT ["tini", "--", "with-own-cgroup"]

FROM languages AS worker
COPY --from=build /out/bin/gavel-worker /usr/local/bin/
CMD ["gavel-worker"]

FROM languages AS single
# Only the health check needs this address, which asks for no API key.
ENV METRICS_LISTEN=127.0.0.1:2359
VOLUME /var/lib/gavel
EXPOSE 2358
CMD ["gavel", "serve"]
