#!/usr/bin/env bash
# A Slurm cluster of two nodes in the working folder, until stdin ends. It must be the first process
# of new network, mount and pid namespaces (private_slurm.py): nothing outside can reach it or be
# reached, and all its processes end with it. Each node has a host name and a scratch/ of its own,
# and four made-up GPUs.
set -euo pipefail
(($$ == 1))
exec 3>&1 >cluster.log 2>&1

ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants an address other than 127.0.0.1
echo '127.0.0.1 localhost node1 node2' >hosts
mount --bind hosts /etc/hosts
mkdir state scratch node1 node2
for gpu in 0 1 2 3; do
    ln -s /dev/null "gpu$gpu"
done

echo "Name=gpu File=$PWD/gpu[0-3]" >gres.conf
cat >slurm.conf <<END
ClusterName=private
SlurmctldHost=localhost
AuthType=auth/munge
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdSpoolDir=$PWD/%n/slurmd
SlurmdPidFile=$PWD/%n/slurmd.pid
TmpFS=$PWD/scratch
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node1 Port=6821 CPUs=16 Gres=gpu:4
NodeName=node2 Port=6822 CPUs=16 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES
END

mungekey --create --keyfile munge.key
munged --force --key-file munge.key --socket "$PWD/munge.socket" --pid-file munge.pid \
    --seed-file munge.seed --log-file munge.log
slurmctld -D &
for node in node1 node2; do
    mkdir "$node/scratch"
    unshare --uts --mount sh -ec "echo $node >/proc/sys/kernel/hostname
        mount --bind $node/scratch scratch; exec slurmd -D -N $node" &
done
for _ in {1..600}; do
    [[ $(sinfo --noheader --format '%t %D') == 'idle 2' ]] && echo ready >&3 && exec 3>&- && break
    sleep 0.1
done
exec 3>&-
read -r _ || true
