"""What differs between machines and shows on one: writers, locks, cgroups, and doctor's trials."""

import os
import signal
import subprocess
import time

import h5py
import numpy as np

from faults import LIBRARY, killed, names, paused
from harness import BUILD, MPI_FAMILY, STAGED, equal, is_concatenation, main
from tap import Skip, case

BEEGFS = {"STAGED_TYPE": "19830326", "STAGED_LOCAL_LOCKS": "1"}
MIB = 1 << 20


def ranks(t):
    return t.files({"x": [0]}, {"x": [1]})


def staged(variables):
    """A prefix that imitates a file system, and leaves faults to be injected too."""
    settings = [f"{name}={value}" for name, value in variables.items()]
    return ["env", f"LD_PRELOAD={STAGED} {LIBRARY}", *settings]


@case
def input_that_another_process_has_open_for_writing(t):
    paths = ranks(t)
    with open(paths[1], "rb"):
        t.merge(*paths).close()
        t.out.unlink()
    with open(paths[1], "r+b"):
        naming = ["rank1.h5", f"process {os.getpid()}", "--allow-unclosed"]
        t.refuse("--remove-inputs", *paths, naming=naming, ranks=2)
        is_concatenation(t.merge("--allow-unclosed", *paths), paths)
        equal(t.merge("--skip-damaged", "--remove-inputs", *paths)["x"], [0])
    assert paths[1].exists()


@case
def input_whose_mpi_io_writer_was_killed(t):
    path = t.folder / "rank0.h5"
    writer = subprocess.run([BUILD / "tests/sites/mpiio_writer", path], check=False)
    if writer.returncode == 77:
        raise Skip("this HDF5 is not parallel")
    assert writer.returncode == -signal.SIGKILL
    for stray in set(t.folder.iterdir()) - {path}:
        stray.unlink()
    t.refuse("--remove-inputs", path, naming=["rank0.h5", "past the end", "--allow-unclosed"])
    equal(t.merge("--allow-unclosed", path)["x"], range(4096))


@case
def text_and_zeros_past_the_end_of_an_input_are_padding(t):
    paths = t.files({"x": [0]}, {"x": [1]}, userblock_size=512)
    with open(paths[1], "ab") as file:
        file.write(b"md5 0123\r\n" + bytes(3 * MIB))
    is_concatenation(t.merge(*paths), paths)
    t.out.unlink()
    with open(paths[1], "ab") as file:
        file.write(b"\1")
    t.refuse(*paths, naming=["rank1.h5", "past the end"])


@case
def contiguous_arrays_lie_after_a_user_block_and_are_cut_along_any_axis(t):
    rng = np.random.default_rng(0)
    contents = [{"cube": rng.random((2, 300, 700)), "row": rng.random(9)} for _ in range(3)]
    paths = [t.folder / f"rank{rank}.h5" for rank in range(3)]
    for path, content in zip(paths, contents):
        with h5py.File(path, "w", userblock_size=1024) as file:
            file.create_dataset("cube", data=content["cube"], chunks=(2, 50, 64))
            file["row"] = content["row"]
        with open(path, "r+b") as file:
            file.write(b"header")
    for buffer in (1, 128):
        with t.merge("-c", "-b", buffer, *paths, ranks=3) as merged:
            is_concatenation(merged, paths)
            assert merged.userblock_size == 1024 and merged["cube"].chunks is None


@case
def second_merge_is_refused_where_flock_does_not_cross_nodes(t):
    paths = ranks(t)
    gpfs = staged({"STAGED_LOCAL_FLOCK": "1"})
    with paused(t, "-o", t.out, *paths, at="fsync", name=".tmp", prefix=gpfs) as first:
        t.refuse(*paths, naming=["another merge"], prefix=gpfs)
    assert first.returncode == 0, t.said
    is_concatenation(h5py.File(t.out), paths)


@case
def running_merge_keeps_its_temp_file_where_no_lock_crosses_nodes(t):
    paths = ranks(t)
    (t.folder / "bad.h5").write_text("no HDF5")
    with paused(t, "-o", t.out, *paths, at="fsync", name=".tmp", prefix=staged(BEEGFS)) as first:
        assert t.run("-o", t.out, "bad.h5", prefix=staged(BEEGFS)) == 1
    assert first.returncode == 0, t.said
    is_concatenation(h5py.File(t.out), paths)


@case
def there_a_killed_merges_temp_file_goes_after_a_day(t):
    paths = ranks(t)
    killed(t, "-o", t.out, *paths, at="fsync", name=".tmp")
    (left,) = t.folder.glob(".*.tmp")
    t.merge(*paths, prefix=staged(BEEGFS)).close()
    assert left.exists()
    os.utime(left, (0, time.time() - 25 * 3600))
    t.merge(*paths, prefix=staged(BEEGFS)).close()
    assert not left.exists()


def in_cgroup(t, version, files):
    """A prefix under which the process's parent cgroup seems to have these files."""
    if os.geteuid() != 0:
        raise Skip("a mount namespace needs root")
    tree = t.folder / f"cgroup{len(list(t.folder.glob('cgroup*')))}"
    for name, text in files.items():
        controller = "" if version == 2 else "memory" if "memory" in name else "cpu,cpuacct"
        (tree / controller / "job/step").mkdir(parents=True, exist_ok=True)
        (tree / controller / "job" / name).write_text(f"{text}\n")
    groups = ["0:"] if version == 2 else ["3:memory", "2:cpu,cpuacct", "1:name=systemd"]
    (tree / "own").write_text("".join(f"{group}:/job/step\n" for group in groups))
    script = (
        'mount --bind "$0" /sys/fs/cgroup && mount --bind "$0/own" /proc/$$/cgroup && exec "$@"'
    )
    return ["unshare", "-m", "sh", "-c", script, tree]


LIMITS = {
    2: {
        "memory.max": 100 * MIB,
        "memory.current": 90 * MIB,
        "memory.stat": f"anon 1\nshmem 2\ninactive_file {30 * MIB}\nactive_file {20 * MIB}",
        "cpu.max": "50000 100000",
    },
    1: {
        "memory.limit_in_bytes": 100 * MIB,
        "memory.usage_in_bytes": 90 * MIB,
        "memory.stat": f"inactive_file 1\ntotal_inactive_file {50 * MIB}\ntotal_active_file 0",
        "cpu.cfs_quota_us": 50000,
        "cpu.cfs_period_us": 100000,
    },
}
NO_LIMITS = {
    2: {"memory.max": "max", "cpu.max": "max 100000"},
    1: {"memory.limit_in_bytes": 9223372036854771712, "cpu.cfs_quota_us": -1},
}


@case
def buffer_and_threads_fit_the_cgroup(t):
    paths = ranks(t)
    no_plugin = {"H5CONCAT_HELPER": "/nowhere", "LSAN_OPTIONS": "detect_leaks=0"}
    for version in (1, 2):
        limited = in_cgroup(t, version, LIMITS[version])
        t.merge("-b", 500, *paths, prefix=limited).close()
        t.says("-b is lowered to 20,")  # a third of the 60 MiB that are free or cache
        t.run("doctor", prefix=limited, env=no_plugin)
        t.says("1 thread;")
        t.merge("-b", 500, *paths, prefix=in_cgroup(t, version, NO_LIMITS[version])).close()
        assert "lowered" not in t.said, t.said


@case
def advice_to_raise_the_buffer_names_the_memory_limit(t):
    paths = t.files(*({"x": np.zeros((40, 1 << 17))} for _ in range(2)))
    words = ["--shuffle", 1, "--chunk-rows", 80, *paths]
    assert t.run("-o", "out.h5", "-b", 500, *words, prefix=in_cgroup(t, 2, LIMITS[2])) == 1
    t.says("raise -b to twice that, with three times -b of memory")
    t.merge("-b", 500, *words, prefix=in_cgroup(t, 2, NO_LIMITS[2])).close()


@case
def doctor_tries_a_folder_and_leaves_nothing(t):
    assert t.run("doctor", "--output", t.folder, ranks=2) == 0, t.said
    t.says("from 1 node", "locks", "writes", "rename", "two nodes or more")
    assert t.run("doctor", "-o", "missing") == 1
    t.says("FAULT", "missing", "No such file")
    for variable, topic in (("STAGED_NO_LOCKS", "locks"), ("STAGED_REPLACING", "rename")):
        assert t.run("doctor", "-o", t.folder, prefix=staged({variable: 1})) == 1
        assert t.said.count("FAULT") == 1 and f"FAULT {topic}" in t.said, t.said
    assert names(t) == []


@case
def build_without_mpi_needs_no_mpi_library_and_refuses_several_processes(t):
    if MPI_FAMILY != "none":
        raise Skip("this build has MPI")
    libraries = subprocess.run(["ldd", BUILD / "h5concat"], capture_output=True, check=True).stdout
    assert b"libhdf5" in libraries and b"libmpi" not in libraries
    env = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}
    t.refuse(*ranks(t), env=env, status=2, naming=["without MPI", "start one"])


main()
