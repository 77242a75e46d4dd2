"""MPI-IO: the file, the bytes, and none of the calls that MPI itself makes for it."""

from traced_jobs import program, traced

# The function that starts the nth transfer, and the one that completes it.
FORMS = [
    *[(f"File_{{}}{form}",) * 2 for form in ("", "_at", "_all", "_at_all", "_shared", "_ordered")],
    *[(f"File_i{{}}{form}", "Wait") for form in ("", "_at", "_all", "_at_all", "_shared")],
    *[(f"File_{{}}_{f}_begin", f"File_{{}}_{f}_end") for f in ("all", "at_all", "ordered")],
]


def scenario(folder, name, **env):
    return traced(folder, 2, program("tests/programs/files"), name, **env).trace


def test_every_form_has_its_file_its_bytes_and_its_completion(tmp_path):
    trace = scenario(tmp_path, "forms")
    forms = [(a.format(verb), b.format(verb)) for verb in ("write", "read") for a, b in FORMS]
    sizes, none = [*range(4, 60, 4)], [0] * 14
    io = trace["mpi/io"]
    assert list(zip(trace.names(io.call), trace.names(io.done))) == forms * 2
    assert list(io.bytes_written) == (sizes + none) * 2
    assert list(io.bytes_read) == (none + sizes) * 2
    assert list(io.file) == ([io.file[0]] * 14 + [1 - io.file[0]] * 14) * 2
    assert list(trace["mpi/files"].name) == ["both.dat"] * 2


def test_the_calls_that_romio_makes_are_left_out(tmp_path):
    trace = scenario(tmp_path, "together", OMPI_MCA_io="^ompio")
    calls = ["File_open", "File_write_at_all", "File_write_ordered", "File_close"]
    assert list(trace["mpi/calls"].name.str[4:]) == ["Init", *calls, "Finalize"] * 2
    assert list(trace["mpi/io"].bytes_written) == [4, 8] * 2
    assert set(trace["stacks"].module) == {str(program("tests/programs/files"))}
    assert trace["mpi/sends"].empty
    assert list(trace["mpi/comms"].name) == ["MPI_COMM_WORLD"]


def test_a_read_has_the_size_that_was_there_and_a_failed_open_is_no_file(tmp_path):
    trace = scenario(tmp_path, "short_read")
    files, io = trace["mpi/files"], trace["mpi/io"]
    assert list(zip(files.name[io.file], io.bytes_written, io.bytes_read)) == [
        ("zero.dat", 20, 0),
        ("zero.dat", 0, 20),
        ("one.dat", 24, 0),
        ("one.dat", 0, 24),
    ]
    assert list(trace["mpi/comms"]["size"][files.comm]) == [1, 1]
    opens = trace["mpi/calls"].query("name == 'MPI_File_open'")
    assert list(opens.result) == ["MPI_ERR_NO_SUCH_FILE", "MPI_SUCCESS"] * 2
