#!/usr/bin/env bash
# What the checks beside this file share. They source it, and then work in their home folder.

source tests/deploy/checks.sh
[[ -n ${IN_OWN_NAMESPACES:-} ]] || fail "this mounts over files in /etc, so start it through tests/deploy/operations/run"
checkout=$PWD
cd || exit
export WORKER_LANGUAGES=bash COUNT=2

# example KIND: prints the manual's block of this kind.
example() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{//!p}" "$checkout/docs/operations.md"
}

# start COMMAND...: runs it until the check ends. Its output is shown if the check fails.
start() {
    "$@" >>log 2>&1 &
}

# stop ID...
stop() {
    kill "$@" 2>/dev/null || true
    wait "$@" || true
}

finish() {
    local status=$? running
    mapfile -t running < <(jobs -p)
    stop "${running[@]}"
    ((status == 0)) || tail -n 40 log >&2
}
trap finish EXIT
