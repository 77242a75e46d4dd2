#!/bin/bash
# Traces a program that may hit the time limit, crash or be cancelled, into trace-JOBID.h5. If the
# program does not write the trace, the spools are collected from every node and recovered.
#
#   sbatch --nodes=2 --time=8:00:00 jobs/time-limit.sbatch ./app ARGUMENTS
#
# The program gets SIGTERM five minutes before the limit. The trace's folder must be one that all
# nodes share.
#
#SBATCH --job-name=ranktrace
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --signal=B:USR1@300
set -u
: "${1:?the program to run is missing: sbatch time-limit.sbatch PROGRAM [ARGUMENTS]}"

# A job that is requeued keeps its id.
trace=${RANKTRACE_OUTPUT:-trace-%j${SLURM_RESTART_COUNT:+.$SLURM_RESTART_COUNT}.h5}
trace=${trace//%j/$SLURM_JOB_ID}
collected=$(mktemp -d -- "$trace.spools-XXXXXX") || exit
spools=$(mktemp -u -- "${RANKTRACE_SPOOL:-${TMPDIR:-/tmp}}/job-$SLURM_JOB_ID.XXXXXXXXXX") || exit
export RANKTRACE_OUTPUT=${trace//%/%%} collected spools
touch -- "$collected/began"

# Not --gpus-per-task, whose cgroups keep ranks from sharing GPU memory.
# shellcheck disable=SC2016 # each rank expands it
rank='IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES-}"
    ((${#gpus[@]})) && export CUDA_VISIBLE_DEVICES=${gpus[SLURM_LOCALID % ${#gpus[@]}]}
    export RANKTRACE_SPOOL=$spools.$SLURMD_NODENAME
    (umask 077 && mkdir -p "$RANKTRACE_SPOOL/pids" && touch "$RANKTRACE_SPOOL/pids/$$")
    unset collected spools
    exec ranktrace run -- "$@"'

# A cancelled job can start no step, so this waits on each node from the beginning, until its input
# ends or it gets SIGTERM. The ranks then have ten seconds to end.
collect() {
    trap 'trap "" TERM; copy_spools; exit' TERM
    read -r _
    trap '' TERM
    copy_spools
}

copy_spools() {
    local spool=$spools.$SLURMD_NODENAME
    [[ -d $spool ]] || return 0
    for _ in {1..100}; do
        ranks_are_alive "$spool" || break
        sleep 0.1
    done
    cp -R -- "$spool" "$collected/$SLURMD_NODENAME" || return
    ranks_are_alive "$spool" || rm -r -- "$spool"
}

ranks_are_alive() {
    local file
    for file in "$1"/pids/*; do
        kill -0 "${file##*/}" 2>/dev/null && return
    done
    return 1
}

# A signal ends bash's wait, but not what was waited for.
wait_for() {
    while kill -0 "$1" 2>/dev/null; do
        wait "$1"
    done
    wait "$1"
}

trap 'echo "The time limit is near: stopping the program."; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
trap : TERM
coproc srun --overlap --mpi=none --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" \
    --ntasks-per-node=1 --wait=0 --kill-on-bad-exit=0 --job-name=collect \
    bash -c "$(declare -f collect copy_spools ranks_are_alive); collect" >&2
collectors=$! their_input=${COPROC[1]}
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit bash -c "$rank" rank "$@" &
program=$!

wait "$program"
trap '' USR1 TERM
exec {their_input}>&-
wait_for "$collectors"

# A program that outlives SIGTERM may still write the whole trace, also during the recovery.
has_own_trace() {
    [[ $trace -nt $collected/began ]]
}

recover() {
    printf 'Recovering the trace. If that is cut short, run: ranktrace recover %q/*/ -o %q\n' \
        "$collected" "$trace"
    ranktrace recover -o "$collected/trace.h5" -- "$collected"/*/ &&
        { has_own_trace || mv -T -- "$collected/trace.h5" "$trace"; }
}

if has_own_trace || recover; then
    rm -r -- "$collected"
fi
wait_for "$program"
