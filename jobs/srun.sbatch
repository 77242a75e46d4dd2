#!/bin/bash
# Traces a program under srun, into trace-JOBID.h5. RANKTRACE_ variables set further options.
#
#   sbatch --nodes=2 jobs/srun.sbatch ./app ARGUMENTS
#
#SBATCH --job-name=ranktrace
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
set -eu
: "${1:?the program to run is missing: sbatch srun.sbatch PROGRAM [ARGUMENTS]}"

# A job that is requeued keeps its id.
export RANKTRACE_OUTPUT=${RANKTRACE_OUTPUT:-trace-%j${SLURM_RESTART_COUNT:+.$SLURM_RESTART_COUNT}.h5}

# Not --gpus-per-task, whose cgroups keep ranks from sharing GPU memory.
# shellcheck disable=SC2016 # each rank expands it
rank='IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES-}"
    ((${#gpus[@]})) && export CUDA_VISIBLE_DEVICES=${gpus[SLURM_LOCALID % ${#gpus[@]}]}
    exec ranktrace run -- "$@"'

srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit bash -c "$rank" rank "$@"
