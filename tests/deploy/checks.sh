#!/usr/bin/env bash
# What the deployment scripts share. They source this file.

manual=$PWD/docs/deploy.md

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# same WHAT EXPECTED FOUND
same() {
    [[ $2 == "$3" ]] || fail "$1: expected $2, found $3"
    echo "ok: $1"
}

# eventually WHAT COMMAND...
eventually() {
    local deadline=$((SECONDS + 600))
    until "${@:2}" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "gave up waiting for $1"
        sleep 2
    done
}

# as_written TEXT: runs the first command in the manual's examples that has this text.
# It leaves out `sudo`, because the checks run as root.
as_written() {
    local command
    # shellcheck disable=SC2016 # The backticks are Markdown.
    command=$(sed -n '/^```sh$/,/^```$/p' "$manual" | sed -z 's/\\\n//g' | grep -F -- "$1") ||
        fail "the manual has no command with $1"
    command=${command%%$'\n'*}
    eval "${command#sudo }"
}

only_in_the_guest() {
    [[ -d /run/guest ]] || fail "this changes the machine it runs on, so it runs only in the guest"
}

wait_until_warm() {
    eventually "Gavel at $1" curl -fsS "$1/readyz?warm=true"
}

# judge URL SCRIPT [ATTRIBUTE=VALUE]: prints the verdict, then the output.
judge() {
    curl -sS "$1/submissions?wait=true&fields=verdict,stdout,message&language_id=46&wall_time_limit=20&${3:-}" \
        --data-urlencode "source_code=$2" | jq -j '.verdict // .error, " ", .stdout // ""'
}

# judges_at URL LEVEL
judges_at() {
    wait_until_warm "$1"
    same "the level" "$2" "$(curl -fsS "$1/metrics" | sed -n 's/^gavel_workers{sandbox="\(.*\)"}.*/\1/p')"
    same "a submission" "accepted hi" "$(judge "$1" 'echo hi')"
    local hungry='dd if=/dev/zero of=/dev/null bs=48M count=4'
    same "48 MB within the default limit" "accepted " "$(judge "$1" "$hungry")"
    same "48 MB within 16 MB" "memory_limit_exceeded " "$(judge "$1" "$hungry" memory_limit=16000)"
}
