# shellcheck shell=bash
# Finding a Python that has the modules we need, or making one in .venv.

: "${root:?}" "${log:?are set by setup.sh}"

declare -A requirement_of=(
    [h5py]="h5py>=3.6" [numpy]="numpy>=1.21" [pandas]="pandas>=1.5"
    [pytest]="pytest>=7.0" [xdist]="pytest-xdist>=2.5" [matplotlib]="matplotlib>=3.6"
    [playwright]="playwright>=1.40"
)

# has_modules PYTHON MODULE...: whether each imports, in a version that is recent enough.
has_modules() {
    local module requirements=()
    for module in "${@:2}"; do
        requirements+=("${requirement_of[$module]}")
    done
    "$1" - "${requirements[@]}" <<'PYTHON'
import importlib.metadata, re, sys

def numbers(version):
    return [int(part) for part in re.findall(r"\d+", version)[:2]]

for requirement in sys.argv[1:]:
    name, least = requirement.split(">=")
    name = name.replace("pytest-", "")
    version = getattr(importlib.import_module(name), "__version__", None)
    if numbers(version or importlib.metadata.version(name)) < numbers(least):
        sys.exit(f"{sys.executable} does not have {requirement}")
PYTHON
} >>"$log" 2>&1

# choose_python MODULE...: exports RANKTRACE_PYTHON, the first interpreter that has them all.
choose_python() {
    local python
    for python in "${RANKTRACE_PYTHON:-}" python3 "$root/.venv/bin/python" /usr/bin/python3; do
        if have "$python" && has_modules "$python" "$@"; then
            RANKTRACE_PYTHON=$(command -v "$python")
            [[ $RANKTRACE_PYTHON == /* ]] || RANKTRACE_PYTHON=$PWD/$RANKTRACE_PYTHON
            export RANKTRACE_PYTHON
            return
        fi
    done
    return 1
}

# make_venv FOLDER INSTALLER: Debian's Python needs a package for this, which INSTALLER installs.
make_venv() {
    "$1/bin/python" -m pip --version >>"$log" 2>&1 && return
    python3 -c 'import ensurepip' >>"$log" 2>&1 || "$2" python3-venv || return
    python3 -m venv --clear "$1" >>"$log" 2>&1
}

# fill_venv required|optional MODULE...
fill_venv() {
    local module installer=apt_install pip=("$root/.venv/bin/python" -m pip install --retries 1)
    if [[ $1 == optional ]]; then
        installer=apt_try
        pip=(timeout 120 "${pip[@]}" --retries 0 --timeout 5)
    fi
    for module in "${@:2}"; do
        pip+=("${requirement_of[$module]}")
    done
    make_venv "$root/.venv" "$installer" && "${pip[@]}" >>"$log" 2>&1
}

# require_modules MODULE...: sets RANKTRACE_PYTHON, or stops and names what to install.
require_modules() {
    choose_python "$@" && return
    say "installing $* into $root/.venv"
    fill_venv required "$@" && choose_python "$@" && return
    # A machine may reach its distribution's mirror and no Python index.
    local names=("${@/xdist/pytest-xdist}")
    apt_install "${names[@]/#/python3-}" && choose_python "$@" && return
    die "cannot find or install the Python modules (see $log)." \
        "Run: python3 -m pip install --upgrade ${names[*]}"
}

# want_modules MODULE...: follows require_modules with more. On failure its choice stands.
want_modules() {
    local module
    choose_python "$@" && return
    if [[ $RANKTRACE_PYTHON -ef /usr/bin/python3 && $RANKTRACE_PYTHON != "$root"/.venv/* ]]; then
        for module; do
            has_modules /usr/bin/python3 "$module" || apt_try "python3-$module" || break
        done
        choose_python "$@" && return
    fi
    fill_venv optional "$@" && choose_python "$@"
}
