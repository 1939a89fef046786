#!/usr/bin/env bash
# Builds images with Buildah, which needs no engine. The scripts beside this one source it.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/gavel-deploy

# Runs the calling script again in a mount namespace of its own, with no cgroups in it.
enter_own_mounts() {
    [[ ${GAVEL_TEST_IN_OWN_MOUNTS:-} ]] ||
        GAVEL_TEST_IN_OWN_MOUNTS=1 exec unshare --mount --propagation private "$0" "$@"
    umount --lazy /sys/fs/cgroup
}

buildah() {
    command buildah --root "$cache/images" --runroot "$cache/run" --storage-driver overlay "$@"
}

# The OCI format would drop the health check.
build() {
    buildah build --isolation chroot --layers --pull-never --format docker "$@"
}

has_image() {
    buildah images --quiet "$1" >/dev/null 2>&1
}

# A minimal Debian 13, trimmed as the official slim image is, with this host's mirror and certificates.
make_debian() {
    local root=$cache/debian mirror container
    # shellcheck disable=SC2016 # for apt
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    if [[ ! -e $root/etc/debian_version || -e $root/debootstrap ]]; then
        rm -rf "$root"
        debootstrap --variant=minbase trixie "$root" "$mirror"
    fi
    apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' >"$root/etc/apt/apt.conf.d/host" || true
    cp /etc/apt/apt.conf.d/docker-* "$root/etc/apt/apt.conf.d" 2>/dev/null || true
    cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
    printf '%s\n' force-unsafe-io path-exclude=/usr/share/{doc,info,locale,man}/\* >"$root/etc/dpkg/dpkg.cfg.d/slim"
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    rm -rf "$root"/usr/share/{doc,info,locale,man}/* "$root"/var/{cache/apt,lib/apt/lists}/*

    container=$(buildah from scratch)
    buildah add --quiet "$container" "$root" /
    buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
        --env MAMBA_SSL_VERIFY=/etc/ssl/certs/ca-certificates.crt "$container"
    buildah commit --quiet --rm --format docker "$container" debian:trixie-slim
    rm -r "$root"
}

# stand_in STAGE NAME
stand_in() {
    has_image debian:trixie-slim || make_debian
    has_image "$2" || build --target "$1" --tag "$2" \
        --build-context "toolchain=$(rustc --print sysroot)" \
        --build-context "programs=$(dirname "$(command -v micromamba)")" tests/deploy/docker/stand-ins
}

# build_gavel TARGET NAME [OPTION...]: builds a target of the real Dockerfile. Cargo's folders are
# kept outside the image, so that only the first build compiles everything.
build_gavel() {
    stand_in rust rust:1.95-trixie
    stand_in micromamba mambaorg/micromamba:2
    mkdir -p target/image/{target,cargo}
    cp "${CARGO_HOME:-$HOME/.cargo}/config.toml" target/image/cargo 2>/dev/null || true
    printf '%s\n' "registry=$(npm config get registry)" cafile=/etc/ssl/certs/ca-certificates.crt >target/image/npmrc
    build --file deploy/docker/Dockerfile --target "$1" --tag "$2" "${@:3}" --volume "$PWD/target/image/npmrc:/root/.npmrc" \
        --volume "$PWD/target/image/target:/src/target" --volume "$PWD/target/image/cargo:/usr/local/cargo" .
}

# run_in IMAGE COMMAND...: runs a command in a copy of an image, which sees the working folder too.
# The kernel gives no user namespace to a process in a chroot, so `buildah run` will not do.
run_in() {
    local container status=0
    container=$(buildah from --pull-never "$1")
    # shellcheck disable=SC2016
    unshare --mount sh -ec '
        mount --bind "$0" "$0"
        for folder in /dev /proc /sys "$PWD"; do mkdir -p "$0$folder"; mount --rbind "$folder" "$0$folder"; done
        cd "$0$PWD"
        pivot_root "$0" "$0/mnt"
        umount --lazy /mnt
        exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root GAVEL_TEST_BIN_DIR=/usr/local/bin "$@"
    ' "$(buildah mount "$container")" "${@:2}" || status=$?
    buildah rm "$container" >/dev/null
    return "$status"
}
