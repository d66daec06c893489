# Sourced by the other scripts. `prepare_environment EXTRAS` leaves .venv up to date and on the PATH.

cd "$(dirname "${BASH_SOURCE[0]}")/.."

prepare_environment() {
    local extras=$1 stamp=".venv/installed${1//[^a-z]/-}" wanted python
    wanted="$PWD $(cat pyproject.toml requirements.lock | cksum)"
    if [ ! -x .venv/bin/pip ]; then
        for python in ${PYTHON:-python3 python3.12 python3.11 python3.13 python3.14} ""; do
            "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        if [ -n "$python" ]; then
            "$python" -m venv .venv
        elif command -v uv >/dev/null; then
            uv venv --quiet --seed --allow-existing --python '>=3.11' .venv
        else
            echo "echoic needs Python 3.11 or later with its venv module: install one, or name it in PYTHON" >&2
            exit 1
        fi
    fi
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing echoic and its locked dependencies into .venv" >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check \
            --constraint requirements.lock --editable ".$extras"
        echo "$wanted" >"$stamp"
    fi
    export PATH="$PWD/.venv/bin:$PATH"
}
