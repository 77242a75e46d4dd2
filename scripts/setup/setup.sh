# shellcheck shell=bash
# The start of scripts/demo, scripts/test and scripts/lint: folders, messages and the build.

# Debian's smallest root has no /dev/fd, so nothing here uses process substitution.
set -euo pipefail
unset CDPATH

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
mkdir -p "${RANKTRACE_BUILD:=$root/build}"
RANKTRACE_BUILD=$(cd "$RANKTRACE_BUILD" && pwd)
export RANKTRACE_BUILD

# What probes and installers print goes here.
log=$RANKTRACE_BUILD/setup.log
: >"$log"
scratch=$(mktemp -d "$RANKTRACE_BUILD/setup.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# logged COMMAND...: silent unless it fails.
logged() {
    local status=0
    "$@" >"$scratch/output" 2>&1 || status=$?
    cat "$scratch/output" >>"$log"
    ((status == 0)) || tail -n 30 "$scratch/output" >&2
    return "$status"
}

# build CMAKE_OPTION...
build() {
    say "building in $RANKTRACE_BUILD"
    logged cmake -S "$root" -B "$RANKTRACE_BUILD" "$@" || die "CMake failed (see $log)"
    sed -n "s/^-- ranktrace: /${0##*/}: /p" "$scratch/output" >&2
    logged cmake --build "$RANKTRACE_BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ||
        die "the build failed (see $log)"
}

# cached NAME: prints a variable of the build's CMake cache.
cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$RANKTRACE_BUILD/CMakeCache.txt"
}

# Variables and not flags, because each MPI ignores the others' variables and rejects their flags.
allow_mpirun_anywhere() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1
    export PRTE_MCA_rmaps_default_mapping_policy=${PRTE_MCA_rmaps_default_mapping_policy:-:oversubscribe}
}

# shellcheck source=scripts/setup/apt.sh
source "$root/scripts/setup/apt.sh"
# shellcheck source=scripts/setup/system.sh
source "$root/scripts/setup/system.sh"
# shellcheck source=scripts/setup/python.sh
source "$root/scripts/setup/python.sh"
