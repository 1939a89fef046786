# shellcheck shell=bash
# Sourced by the scripts that say how long each of their steps takes.

# step NAME COMMAND...: runs the command, prints its time, and gives its status.
step() {
    local name=$1 started=$SECONDS status=0
    shift
    "$@" || status=$?
    printf '%s: %s in %d min %02d s\n' "$name" "$( ((status == 0)) && echo "done" || echo FAILED)" \
        $(((SECONDS - started) / 60)) $(((SECONDS - started) % 60))
    return "$status"
}
