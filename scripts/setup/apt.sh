# shellcheck shell=bash
# Installing Debian and Ubuntu packages, as root or through sudo.

: "${log:?is set by setup.sh}"

# Whether the package lists are fresh: empty before the first try, then yes or no.
apt_lists=

# privileged ask|silent COMMAND...: only `ask` lets sudo prompt for a password.
privileged() {
    local sudo=()
    if ((EUID != 0)); then
        have sudo || return
        sudo=(sudo)
        [[ $1 == ask ]] || sudo+=(--non-interactive)
    fi
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive "${@:2}"
}

# apt_install PACKAGE...: for what is required, so it takes as long as it takes.
apt_install() {
    have apt-get || return
    ((EUID == 0)) || have sudo || return
    say "installing $*"
    # One unreachable source fails the update, and the others may still have the packages.
    if [[ $apt_lists != yes ]] && privileged ask apt-get -qq update >>"$log" 2>&1; then
        apt_lists=yes
    fi
    logged privileged ask apt-get -qq install --no-install-recommends "$@"
}

# apt_try PACKAGE: for what is optional, so it gives up soon and silently without a network.
apt_try() {
    local hasty=(-qq -o Acquire::Retries=0 -o Acquire::http::Timeout=5 -o Acquire::https::Timeout=5)
    have apt-get || return
    if [[ -z $apt_lists ]]; then
        apt_lists=no
        privileged silent timeout 20 apt-get "${hasty[@]}" -o APT::Update::Error-Mode=any update &&
            apt_lists=yes
    fi
    [[ $apt_lists == yes ]] || return
    # Only the download has a time limit: killing dpkg would leave the system half configured.
    privileged silent timeout 60 apt-get "${hasty[@]}" install --no-install-recommends \
        --download-only "$1" &&
        privileged silent apt-get -qq install --no-install-recommends "$1"
} >>"$log" 2>&1
