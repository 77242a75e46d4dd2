"""Call paths of random generated traces, against a reference that walks one event at a time."""

import random
from collections import Counter

import pytest

import ranktrace
from generated_stacks import (
    INTERPRETER,
    StackedTrace,
    by_path,
    in_torch,
    native,
    python,
)

# Each frame with its role, and the name that it is shown by.
FRAMES = [
    (native("solve"), "user", "solve"),
    (native("step"), "user", "step"),
    (python("train"), "user", "train"),
    (INTERPRETER, "interpreter", "(interpreter)"),
    (in_torch("c10::dispatch"), "dispatch", "c10::dispatch"),
    (in_torch("at::_ops::mm::call"), "operator", "aten::mm"),
    (in_torch("at::_ops::mm::redispatch"), "operator", "aten::mm"),
    (in_torch("at::_ops::sum::call"), "operator", "aten::sum"),
    (native("dgemm", "/usr/lib/libblas.so"), "library", "dgemm"),
]
KNOWN = {frame["function"]: (role, name) for frame, role, name in FRAMES}


def random_job(rng):
    job, stacks = StackedTrace(), [-1]
    for _ in range(rng.randrange(30)):
        parent = rng.choice(stacks[-4:] + stacks)
        stacks.append(job.add("stacks", parent=parent, **{"borrowed": 0, **rng.choice(FRAMES)[0]}))
    job.add("gpu/pc_sampling", rank=0, device=0, mode="serialized")
    for _ in range(rng.randrange(1, 60)):
        stack, start, ns = rng.choice(stacks), rng.randrange(1000), rng.randrange(1, 300)
        who = {"rank": rng.randrange(3), "thread": rng.randrange(2)}
        kernel = rng.choice(["ka", "kb"])
        call = job.launch(stack, ns, kernel, start=start, **who)
        if who["rank"] == 0:
            job.pc_samples(rng.randrange(1, 50), kernel, call=rng.choice([call, call, -1]))
        else:
            job.pc_samples(rng.randrange(1, 50), rng.choice(["ka", "kb", "kc"]), who["rank"])
        more = {"stack": stack, "between": rng.randrange(ns), "thread": who["thread"]}
        job.mpi(who["rank"], rng.choice(["MPI_Test", "MPI_Wait"]), start, start + ns, **more)
        job.cpu(stack, start, start + ns, rng.choice(["sampled", "unsampled", "blocked"]), **who)
    return job


def random_options(rng, metric):
    start = rng.randrange(800)
    choices = {
        "ranks": rng.sample(range(3), 2),
        "threads": [rng.randrange(2)],
        "time": (start / 1e9, (start + rng.randrange(1, 600)) / 1e9),
        "all_frames": True,
        "bottom_up": True,
        **({"kernels": "a"} if metric in ("gpu", "pc") else {}),
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.35}


def names_of(stack, options, sampled=False):
    functions = []
    while stack != -1:
        functions.insert(0, stack["function"])
        stack = stack["parent"]
    if not functions or options.get("all_frames"):
        return functions or ["(no stack)"]
    names, caller = [], None
    for function in functions:
        role, name = KNOWN[function]
        kept = (
            role == "user"
            or (role == "operator" and names[-1:] != [name])
            or (role == "library" and caller == "user")
        )
        names += [name] * kept
        caller = caller if role == "interpreter" else role
    if not names or (sampled and not kept and role in ("library", "dispatch")):
        names.append(name)
    return names


def part_of(event, thread, options):
    if event["rank"] not in options.get("ranks", range(3)):
        return 0
    if thread not in options.get("threads", [thread]):
        return 0
    if options.get("kernels", "") not in event.get("name", event.get("function", "")):
        return 0
    if "start" not in event:
        return int("time" not in options)
    first, last = (round(seconds * 1e9) for seconds in options.get("time", (0, 1)))
    inside = sum(first <= ns < last for ns in range(event["start"], event["end"]))
    return inside / (event["end"] - event["start"])


def pc_costs(job, options):
    for sample in job.rows["gpu/pc_samples"]:
        name, kernels = sample["function"], job.rows["gpu/kernels"]
        if sample["rank"] == 0:
            launches = [k for k in kernels if k["call"] is sample["call"]]
        else:
            launches = [k for k in kernels if (k["rank"], k["name"]) == (sample["rank"], name)]
        if not launches:
            why = "(no launch of this function)" if sample["rank"] else "(no stack)"
            yield [why, name], sample["count"] * part_of(sample, -1, options)
        total = sum(k["end"] - k["start"] for k in launches)
        for k in launches:
            share = (k["end"] - k["start"]) / total * part_of(k, k["call"]["thread"], options)
            yield [*names_of(k["call"]["stack"], options), name], sample["count"] * share


def time_costs(job, metric, options):
    table = {"gpu": "gpu/kernels", "mpi": "mpi/calls", "cpu": "cpu/samples"}[metric]
    for event in job.rows[table]:
        call, sampled = event.get("call", event), event.get("state") == "sampled"
        end = [] if sampled else [event.get("name") or f"({event['state']})"]
        ns = (event["end"] - event["start"] - event.get("between", 0)) * event.get("on_cpu", 1)
        part = part_of(event, call["thread"], options)
        yield names_of(call["stack"], options, sampled) + end, ns * part


def reference(job, metric, options):
    totals = Counter()
    for path, amount in (
        pc_costs(job, options) if metric == "pc" else time_costs(job, metric, options)
    ):
        ordered = path[::-1] if options.get("bottom_up") else path
        for length in range(1, len(path) + 1):
            totals[" > ".join(ordered[:length])] += amount
    return {path: amount for path, amount in totals.items() if amount}


def assert_well_formed(tree, amount):
    """Each row is followed by its children, largest first, and is their sum and its own part."""
    rows, open_rows = tree.to_dict("records"), []
    for row in rows:
        assert row["parent"] == (open_rows[row["depth"] - 1]["id"] if row["depth"] else -1)
        for elder in open_rows[row["depth"] :][:1]:
            assert elder[amount] >= row[amount] or row["kind"] == "others"
        open_rows[row["depth"] :] = [row]
        below = sum(child[amount] for child in rows if child["parent"] == row["id"])
        assert row[amount] == pytest.approx(below + row[f"self_{amount}"], rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_trees_equal_the_reference(seed, tmp_path):
    rng = random.Random(seed)
    job = random_job(rng)
    with job.open(tmp_path) as trace:
        for metric in ("gpu", "mpi", "pc", "cpu"):
            options, amount = (
                random_options(rng, metric),
                "samples" if metric == "pc" else "seconds",
            )
            tree = ranktrace.call_paths(trace, metric, **options)
            found = {path: value for path, value in by_path(tree, amount).items() if value}
            assert found == pytest.approx(reference(job, metric, options), abs=1e-3), options
            assert_well_formed(tree, amount)

            pruned = ranktrace.call_paths(trace, metric, min_share=0.1, **options)
            assert_well_formed(pruned, amount)
            total = tree[amount][tree["depth"] == 0].sum()
            assert pruned[f"self_{amount}"].sum() == pytest.approx(total, rel=1e-9)
