# Images with the names, users, paths and variables of the official ones, made from Debian's packages.

FROM debian:trixie-slim AS rust
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates gcc libc6-dev
COPY --from=toolchain bin/cargo bin/rustc /usr/local/bin/
COPY --from=toolchain lib /usr/local/lib
ENV CARGO_HOME=/usr/local/cargo

FROM scratch AS micromamba
COPY --from=programs micromamba /bin/micromamba

FROM debian:trixie-slim AS redis
RUN apt-get update && apt-get install --yes --no-install-recommends redis-server && rm -r /var/lib/apt/lists
WORKDIR /data

# The guest keeps images in its memory, so this leaves out the JIT compiler and all but one locale.
FROM debian:trixie-slim AS postgres
RUN mkdir -p /etc/postgresql-common /usr/share/man/man1 /usr/share/man/man7 && \
    echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf && \
    apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        --option Dpkg::Options::=--force-confold postgresql-17 && \
    rm -r /var/lib/apt/lists /usr/share/i18n /usr/share/perl /usr/lib/*/perl /usr/lib/*/libperl* \
        /usr/lib/*/libLLVM* /usr/lib/*/libz3* /usr/lib/postgresql/17/lib/bitcode && \
    install -d -o postgres -m 700 /var/lib/postgresql/data
COPY start-postgres /usr/local/bin/
# A tmpfs that is mounted here takes this mode, whatever its options say.
RUN install -d -o postgres -g postgres -m 3777 /var/run/postgresql
ENV PGDATA=/var/lib/postgresql/data PATH=/usr/lib/postgresql/17/bin:/usr/local/bin:/usr/bin
ENTRYPOINT ["start-postgres"]

# Debian 13's engine, client and Compose, which the guest runs from a folder.
FROM debian:trixie-slim AS docker
WORKDIR /tmp
RUN apt-get update && apt-get download docker.io docker-cli docker-compose && \
    for package in *.deb; do dpkg-deb --extract "$package" /docker; done
