#!/bin/bash
# Traces a program under the mpirun of Open MPI or MPICH, which takes its hosts and ranks from the
# allocation, into trace-JOBID.h5. RANKTRACE_ variables set further options.
#
#   sbatch --nodes=2 jobs/mpirun.sbatch ./app ARGUMENTS
#
#SBATCH --job-name=ranktrace
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
set -eu
: "${1:?the program to run is missing: sbatch mpirun.sbatch PROGRAM [ARGUMENTS]}"

# A job that is requeued keeps its id.
export RANKTRACE_OUTPUT=${RANKTRACE_OUTPUT:-trace-%j${SLURM_RESTART_COUNT:+.$SLURM_RESTART_COUNT}.h5}

# SLURM_LOCALID is that of mpirun's daemon, and the same for all ranks of a node.
# shellcheck disable=SC2016 # each rank expands it
rank='place=${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:?this mpirun gives no local rank}}
    IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES-}"
    ((${#gpus[@]})) && export CUDA_VISIBLE_DEVICES=${gpus[place % ${#gpus[@]}]}
    exec ranktrace run -- "$@"'

mpirun bash -c "$rank" rank "$@"
