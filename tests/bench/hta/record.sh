#!/usr/bin/env bash
# Records steps.py into FOLDER, once under ranktrace and once under torch.profiler, for compare.py.
# It needs a GPU, Open MPI, and a python3 with PyTorch and mpi4py.
set -euo pipefail

(($# == 1)) || { echo "usage: $0 FOLDER" >&2 && exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${RANKTRACE_BUILD:-$here/../../../build}" && pwd)
mkdir -p "$1"
cd "$1"
rm -f rendezvous-*

# The ranks share one GPU and talk over loopback. The runs take turns, so neither slows the other.
export NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_RAS_ENABLE=0 NCCL_DEBUG=WARN OMP_NUM_THREADS=1
launch=(timeout 25 mpirun -np 2 --oversubscribe --bind-to none)
status=0
"${launch[@]}" "$build/bin/ranktrace" run --output trace.h5 -- python3 "$here/steps.py" || status=1
"${launch[@]}" python3 "$here/steps.py" --profile || status=1
rm -f rendezvous-*
ls -l
exit "$status"
