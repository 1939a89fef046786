#!/usr/bin/env bash
# Sets up Docker in the guest.

# start_engine TOOLS old|new
start_engine() {
    local tools=$1 folder
    for folder in sbin lib usr; do
        cp -rsn "$tools/old/$folder/." "/$folder/"
    done
    mkdir -p /run/bin /run/client /var/lib/docker
    ln -s "$tools/$2/usr/sbin/dockerd" "$tools/new/usr/bin/docker" /run/guest/modprobe /run/bin
    ln -s /usr/sbin/xtables-legacy-multi /run/bin/iptables
    ln -s "$tools/new/usr/libexec/docker/cli-plugins" /run/client
    export PATH=/run/bin:/usr/sbin:/usr/bin DOCKER_CONFIG=/run/client

    # BuildKit's time-outs are too short for the guest.
    export DOCKER_BUILDKIT=0

    install -D /dev/null /etc/apparmor/parser.conf
    mount -t securityfs securityfs /sys/kernel/security
    mount -t tmpfs -o size=3g docker /var/lib/docker
    # The engine would not wait long enough for a containerd of its own.
    containerd >/tmp/containerd.log 2>&1 &
    eventually containerd grep -q 'successfully booted' /tmp/containerd.log
    dockerd --containerd /run/containerd/containerd.sock >/tmp/dockerd.log 2>&1 &
    until grep -qs 'API listen' /tmp/dockerd.log; do
        kill -0 $! || fail "$(tail /tmp/dockerd.log)"
        sleep 2
    done
    local facts
    facts=$(curl -fsS --unix-socket /run/docker.sock http://localhost/info |
        jq -r '"Docker \(.ServerVersion), Linux \(.KernelVersion), cgroup v\(.CgroupVersion), \(.SecurityOptions)"')
    echo "$facts"
    [[ $facts == *"cgroup v2"*apparmor*seccomp* ]] || fail "this engine is not like a stock one"
}

# make_stand_ins TAR: images with the names, users, paths and variables of the official ones.
make_stand_ins() {
    docker import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' "$1" debian:trixie-slim
    docker tag debian:trixie-slim rust:1.95-trixie
    docker create --name blank debian:trixie-slim true
    docker commit --change 'WORKDIR /data' blank redis:8-trixie
    docker commit --change 'ENV PGDATA=/var/lib/postgresql/data' \
        --change 'ENV PATH=/usr/lib/postgresql/17/bin:/usr/local/bin:/usr/bin' \
        --change 'ENTRYPOINT ["start-postgres"]' blank postgres:17-trixie
    docker cp /usr/bin/true blank:/usr/bin/micromamba
    docker commit blank mambaorg/micromamba:2
    docker rm blank
} >/dev/null
