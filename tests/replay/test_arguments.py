"""Generated calls (forms.c): the arguments of every form come back from the trace."""

import re

from traced_jobs import program, traced

TO, FROM, STREAM, LEGACY = 0xD000, 0x5000, 20, 7


def rows_of(folder, scenario, table):
    trace = traced(folder, 1, program("tests/replay/forms"), scenario, gpu=True).trace
    assert set(trace["losses"].what) <= {"gpu/copies"}  # the script has no GPU do them
    assert trace["notes"].empty
    rows = trace.with_calls(table)
    rows["stream_id"] = trace["gpu/streams"].id.reindex(rows.stream, fill_value=-1).to_numpy()
    return trace, rows


def by_name(name, patterns):
    return next(value for pattern, value in patterns.items() if re.search(pattern, name))


def test_each_form_of_launch_gives_its_kernel_shape_and_stream(tmp_path):
    trace, rows = rows_of(tmp_path, "launches", "cuda/launches")
    kernel, together = "kernel", "cooperative_kernel"
    assert list(zip(rows.call_name, rows.kind, rows.name)) == [
        ("cudaLaunchKernel", kernel, "cudaLaunchKernel_v7000"),
        ("cudaLaunchKernel", kernel, "cudaLaunchKernel_ptsz_v7000"),
        ("cudaLaunchCooperativeKernel", together, "cudaLaunchCooperativeKernel_v9000"),
        ("cuLaunchKernel", kernel, "cuLaunchKernel"),
        ("cuLaunchKernel", kernel, "cuLaunchKernel_ptsz"),
        ("cuLaunchCooperativeKernel", together, "cuLaunchCooperativeKernel"),
        ("cudaLaunchKernelExC", kernel, "cudaLaunchKernelExC_v11060"),
        ("cuLaunchKernelEx", together, "cuLaunchKernelEx"),
        *[("cuLaunchCooperativeKernelMultiDevice", together, "both")] * 2,
        ("cudaLaunchHostFunc", "host_function", ""),
        ("cuStreamAddCallback", "host_function", ""),
    ]
    shapes = rows.loc[:, "grid_x":"dynamic_shared_bytes"].to_numpy().tolist()
    assert shapes == [[2, 3, 4, 5, 6, 7, 8]] * 10 + [[0] * 7] * 2
    clusters = rows.loc[:, "cluster_x":"cluster_z"].to_numpy().tolist()
    assert clusters == [[0, 0, 0]] * 6 + [[2, 1, 4]] + [[0, 0, 0]] * 5
    assert set(rows.stream_id) == {STREAM}
    assert list(trace["gpu/kernels"].call) == list(rows.call[:10])


def test_each_form_of_copy_gives_its_direction_addresses_and_size(tmp_path):
    trace, rows = rows_of(tmp_path, "copies", "cuda/copies")
    sides = {"H": "host", "D": "device", "A": "array"}
    kinds = {
        "Prefetch": "prefetch",
        "Peer": "peer_to_peer",
        "Batch|^cuMemcpy(Async)?$": "default",
        **{f"{a}to{b}": f"{sides[a]}_to_{sides[b]}" for a in sides for b in sides},
        "": "device_to_host",
    }
    for row in rows.itertuples():
        name = row.call_name
        assert (name, row.kind, row.source, row.destination, row.bytes, row.stream_id) == (
            name,
            by_name(name, kinds),
            FROM,
            FROM if "Prefetch" in name else TO,
            24,
            STREAM if "Async" in name else LEGACY,
        )
    calls = trace["cuda/calls"].name
    assert len(calls) > 45
    assert list(rows.groupby("call").size()) == [
        2 if "Batch" in name else 1 for name in calls if name != "cudaMallocArray"
    ]


def test_each_form_of_memset_gives_its_address_size_and_value(tmp_path):
    _, rows = rows_of(tmp_path, "fills", "cuda/memsets")
    assert len(rows) == 18
    for row in rows.itertuples():
        name = row.call_name
        assert (name, row.destination, row.bytes, (row.value, row.value_bytes), row.stream_id) == (
            name,
            TO,
            24,
            by_name(name, {"D32": (0x01020304, 4), "D16": (0x0304, 2), "": (4, 1)}),
            STREAM if "Async" in name else LEGACY,
        )


def test_each_form_of_allocation_gives_its_kind_and_size_and_is_tied_to_its_free(tmp_path):
    trace, rows = rows_of(tmp_path, "allocations", "cuda/allocations")
    kinds = {
        "Array": "array",
        "Register": "registered",
        "Host": "pinned",
        "Managed": "managed",
        "Async": "pool",
        "Reserve": "reserved",
        "Create": "physical",
        "Map": "mapped",
        "": "device",
    }
    flagged = "HostAlloc|Register|Managed|Malloc.*Array|3DCreate|Mipmapped|Reserve|MemCreate|MemMap"
    assert len(rows) == 26
    for row in rows.itertuples():
        name = row.call_name
        assert (name, row.kind, row.address, row.bytes, row.pitch, row.flags, row.stream_id) == (
            name,
            by_name(name, kinds),
            TO,
            96,
            by_name(name, {"Pitch": 32, "Malloc3D$": 16, "": 0}),
            by_name(name, {flagged: 2, "": 0}),
            STREAM if "Async" in name else -1,
        )
    assert set(rows.state) == {"freed"}
    gpus = trace["gpu/devices"].name[rows.device]
    assert list(gpus == "Made-up GPU 1") == list(rows.kind == "physical")
    frees = trace["cuda/frees"]
    assert list(frees.allocation) == list(rows.index)
    assert list(frees.call) == list(rows.freed)
    assert set(zip(frees.address, frees.bytes)) == {(TO, 96)}
