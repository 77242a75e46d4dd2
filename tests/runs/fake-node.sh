#!/bin/sh
# Stands in for ssh: runs mpirun's daemon for nodeN on this machine, with a host name and a
# monotonic clock of its own.
node=$1
shift
exec unshare --uts --time --monotonic "$((${node#node} * 3600))" --fork \
    sh -c "echo $node >/proc/sys/kernel/hostname; $*"
