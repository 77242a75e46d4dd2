# shellcheck shell=bash
# Finding the compilers, tools and libraries, and installing those that are missing.

: "${root:?}" "${log:?}" "${scratch:?are set by setup.sh}"

declare -A packages_of=(
    [cc]="gcc libc6-dev" [cxx]=g++ [make]=make [cmake]=cmake [python]=python3
    [mpi]="libopenmpi-dev openmpi-bin" [hdf5]=libhdf5-dev [cmocka]=libcmocka-dev
    [libdw]=libdw-dev [h5dump]=hdf5-tools [fortran]=gfortran
    [libunwind]=libunwind8 [libdeflate]=libdeflate0
)
declare -A title_of=(
    [cc]="a C compiler" [cxx]="a C++ compiler" [make]="make or ninja"
    [cmake]="CMake 3.18 or later" [python]="Python 3.9 or later" [mpi]="MPI with mpirun"
    [hdf5]="HDF5 1.10.5 or later" [cmocka]=cmocka
)
declare -A cost_of=(
    [libdw]="call sites will have no file and line"
    [libdeflate]="cubins will take more room in traces"
    [libunwind]="stacks will end at code without unwind tables"
    [h5dump]="the tests that use h5dump will be skipped"
    [fortran]="the tests of Fortran programs will be skipped"
)

# The libraries that CMake found, one a line; unset when an installation may have changed that.
unset libraries

# compiles LANGUAGE HEADER COMPILER, where COMPILER may carry flags, as $CC may.
compiles() {
    local compiler
    read -ra compiler <<<"$3"
    printf '#include <%s>\nint main(void) { return 0; }\n' "$2" |
        "${compiler[@]}" -x "$1" - -o "$scratch/program"
}

cmake_is_recent() {
    [[ $(cmake --version) =~ ([0-9]+)\.([0-9]+) ]] &&
        ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= 3018))
}

cmake_finds() {
    if [[ ! -v libraries ]]; then
        rm -rf "$scratch/probe"
        cmake -S "$root/scripts/setup" -B "$scratch/probe" || return
        libraries=$(<"$scratch/probe/found")
    fi
    grep -qx "$1" <<<"$libraries"
}

present() {
    case $1 in
    cc) compiles c stdio.h "${CC:-cc}" ;;
    cxx) compiles c++ string "${CXX:-c++}" ;;
    make) have make || have ninja ;;
    cmake) cmake_is_recent ;;
    python) python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' ;;
    libdeflate) python3 -c 'import ctypes; ctypes.CDLL("libdeflate.so.0")' ;;
    libunwind) python3 -c 'import ctypes; ctypes.CDLL("libunwind.so.8")' ;;
    h5dump) have h5dump ;;
    fortran) have "${FC:-gfortran}" ;;
    *) cmake_finds "$1" ;;
    esac
} >>"$log" 2>&1

# find_missing THING...: sets `missing`, and `packages` to what provides them.
find_missing() {
    local thing names
    missing=() packages=()
    for thing; do
        if ! present "$thing"; then
            read -ra names <<<"${packages_of[$thing]}"
            missing+=("$thing")
            packages+=("${names[@]}")
        fi
    done
}

# require THING...: stops, naming what to install, unless all are present or can be installed.
require() {
    local missing packages thing titles=
    find_missing "$@"
    ((${#missing[@]})) || return 0
    if apt_install "${packages[@]}"; then
        unset libraries
        hash -r
        find_missing "${missing[@]}"
        ((${#missing[@]})) || return 0
    fi
    for thing in "${missing[@]}"; do
        titles+=${titles:+, }${title_of[$thing]}
    done
    die "cannot find or install $titles (see $log). On Debian or Ubuntu, as root:" \
        "apt-get install ${packages[*]}${unprobed:+ (and, unless you have them,$unprobed)}"
}

# want THING...: installs those that it can, and says what each of the others costs.
want() {
    local missing packages thing
    find_missing "$@"
    for thing in "${missing[@]}"; do
        if apt_try "${packages_of[$thing]}"; then
            say "installed ${packages_of[$thing]}"
        else
            say "going on without ${packages_of[$thing]}: ${cost_of[$thing]}"
        fi
    done
}

# require_tools_and LIBRARY...: the search for libraries needs the tools, so they come first.
require_tools_and() {
    local library unprobed=
    for library; do
        unprobed+=" ${packages_of[$library]}"
    done
    require cc cxx make cmake python
    if ! have make && [[ -z ${CMAKE_GENERATOR:-} ]]; then
        export CMAKE_GENERATOR=Ninja
    fi
    unprobed=
    require "$@"
}
