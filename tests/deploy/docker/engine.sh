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
