"""A job whose rows are known: the ranks pass messages round a ring."""

from traced_jobs import RANKTRACE, mpirun, program, traced

ROUNDS = 40_000


def ring(folder, rounds=10, ranks=2, **more):
    return traced(folder, ranks, program("tests/programs/messages"), "ring", rounds, **more)


def ring_command(rounds, *flags, ranks=2, ranktrace=RANKTRACE):
    run = [ranktrace, "run", "--gpu=off", "--spool=spool", "--output=trace.h5", *flags]
    return mpirun(ranks, *run, "--", program("tests/programs/messages"), "ring", rounds)


def lost(trace, table):
    return trace["losses"]["count"][trace["losses"].what == table].sum()


def assert_some_rows_are_lost_and_counted(trace, ranks, rounds, cause):
    for table, each in {"calls": 3 * rounds + 2, "sends": rounds, "receives": rounds}.items():
        kept, counted = len(trace[f"mpi/{table}"]), lost(trace, f"mpi/{table}")
        assert 0 < kept == ranks * each - counted < ranks * each, (table, kept, counted)
    assert trace["losses"].cause.str.contains(cause).all(), trace["losses"]
