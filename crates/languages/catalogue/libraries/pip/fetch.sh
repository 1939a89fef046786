#!/bin/sh
# Unpacks packages into the working folder. Only wheels are taken, since building one would run its code.
set -eu
python=$1 scratch=$2
shift 2

set -- install --target . --only-binary :all: --no-user --no-cache-dir --no-input --progress-bar off "$@"
export PIP_REQUIRE_VIRTUALENV=false PIP_DISABLE_PIP_VERSION_CHECK=true PIP_ROOT_USER_ACTION=ignore
if "$python" -I -m pip --version >/dev/null 2>&1; then
    "$python" -I -m pip "$@"
elif pip --python "$python" --version >/dev/null 2>&1; then
    pip --python "$python" "$@"
else
    echo "error: this Python has no pip"
    exit 1
fi

for record in *.dist-info; do
    echo "${record%.dist-info}" | tr - ' '
done >"$scratch/versions"
