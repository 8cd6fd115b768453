"""When something runs out, or a file is beyond reason, one message says so and nothing is lost."""

import os
import pathlib
import random
import struct
import subprocess

import h5py
import numpy as np

from faults import Fault, names, paused
from harness import PROGRAM, equal, is_concatenation, main, need_mpi
from tap import Skip, case

IS_SANITIZED = b"__asan_init" in pathlib.Path(PROGRAM).read_bytes()


def noise(t, rows):
    rng = np.random.default_rng(2)
    return t.files(*({"x": rng.integers(0, 2**63, rows)} for _ in range(2)))


def on_small_disk(t, size):
    """A prefix that mounts disk/ for one command, and fails if anything is left there."""
    (t.folder / "disk").mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o size={size} none disk || exit 9; "$@"; s=$?; '
    script += '[ -z "$(ls -A disk)" ] || s=8; exit $s'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*prefix, "true"], cwd=t.folder, capture_output=True, check=False).returncode:
        raise Skip("no private mount namespace can be made here")
    return prefix


@case
def full_disk(t):
    paths = noise(t, 400_000)
    for size, ranks, *options in (
        ["4k", 0],
        ["1m", 0],
        ["4m", 2],
        ["4m", 2, "-c"],
        ["4m", 0, "-c"],
    ):
        t.refuse(
            *["--remove-inputs", *options, "-o", "disk/out.h5", *paths],
            naming=["disk/out.h5", "No space", "free some space"],
            prefix=on_small_disk(t, size),
            ranks=ranks,
        )


@case
def quota_on_one_rank(t):
    need_mpi()
    paths = noise(t, 400_000)
    for call, options in (("write", []), ("fsync", []), ("write", ["-c"])):
        fault = Fault(call, 1, "EDQUOT", rank=1)
        assert fault.run(t, "--remove-inputs", *options, "-o", t.out, *paths, ranks=2) == 1, t.said
        assert t.said.count("h5concat: error:") == 1 and names(t) == ["rank0.h5", "rank1.h5"], (
            t.said
        )
        t.says("out.h5", "quota")


@case
def file_size_limit(t):
    paths = noise(t, 1_500_000)
    for ranks, *options in ([0], [2], [2, "-c"]):
        t.refuse(
            *["--remove-inputs", *options, *paths],
            naming=["out.h5", "ulimit -f"],
            prefix=["prlimit", "--fsize=20000000"],
            ranks=ranks,
        )


@case
def more_inputs_than_file_descriptors(t):
    paths = t.files(*({"x": [rank], "y": [-rank]} for rank in range(600)))
    is_concatenation(t.merge("rank{rank}.h5", prefix=["prlimit", "--nofile=16"]), paths)


@case
def too_few_file_descriptors(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    for count in range(4, 12):
        limit = ["prlimit", f"--nofile={count}"]
        if t.run("--skip-damaged", "--verify", "-o", t.out, *paths, prefix=limit) == 0:
            break
        assert t.said.count("h5concat: error:") == 1 and names(t) == ["rank0.h5", "rank1.h5"]
        t.says("ulimit -n")
    assert count > 4
    is_concatenation(h5py.File(t.out), paths)


@case
def more_linked_files_than_file_descriptors(t):
    """HDF5 takes a file that it cannot open for a missing one, and reads fill values."""
    sources = t.files(*({"y": [number + 1]} for number in range(60)), name="source{}.h5")
    layout = h5py.VirtualLayout((len(sources),), "i8")
    for row, source in enumerate(sources):
        layout[row] = h5py.VirtualSource(source.name, "y", (1,))
    virtual, linked, plain = t.files(
        {}, {path.stem: h5py.ExternalLink(path.name, "y") for path in sources}, {"x": [0]}
    )
    with h5py.File(virtual, "r+") as file:
        file.create_virtual_dataset("x", layout)
    for paths in ([virtual, plain], [linked]):
        for count in (7, 32):
            t.refuse(
                *["--skip-damaged", *paths],
                naming=[paths[0].name, "ulimit -n"],
                prefix=["prlimit", f"--nofile={count}"],
            )
    equal(t.merge(virtual)["x"], range(1, 61))


def size_of(pid):
    with open(f"/proc/{pid}/statm") as statm:
        return int(statm.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")


@case
def too_little_memory_on_one_rank(t):
    need_mpi()
    if IS_SANITIZED:
        raise Skip("the sanitizer's allocator does not survive a limit on the address space")
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            rows = np.arange(6_000_000) // 1000
            file.create_dataset("x", data=rows, chunks=rows.shape, compression="gzip")
    arguments = ["--skip-damaged", "--remove-inputs", "--chunk-rows=1000", "-o", t.out, *paths]
    for ranks, rank in ((0, 0), (2, 0), (2, 1)):
        with paused(t, *arguments, at="open", name=".tmp", rank=rank, ranks=ranks) as merge:
            limit = f"--as={size_of(merge.rank_pid) + 8_000_000}"
            subprocess.run(["prlimit", f"--pid={merge.rank_pid}", limit], check=True)
        assert merge.returncode == 1 and len(t.said.splitlines()) == 1, t.said
        assert "out of memory" in t.said and names(t) == ["rank0.h5", "rank1.h5"], t.said


@case
def groups_nested_to_the_limit(t):
    (deep,) = t.files({"g/" * 256 + "x": [1]})
    is_concatenation(t.merge("--verify", deep), [deep])
    t.out.unlink()
    t.refuse(*t.files({"g/" * 257 + "x": [1]}), naming=["rank0.h5", "limit of 256"])


@case
def sizes_beyond_the_limits(t):
    for shape, dtype, word in (
        ((2**48,), "f8", "2.3 PB"),
        ((2**40, 2**40), "u1", "limit"),
        ((0, 2**60), "f8", "limit"),
        ((1,), "S1100000000", "one value"),
    ):
        with h5py.File(t.folder / "huge.h5", "w") as file:
            options = {"chunks": (1,) * len(shape), "maxshape": (None,) * len(shape)}
            file.create_dataset("x", shape, dtype, **options)
        t.refuse("huge.h5", naming=["huge.h5", "/x", word])
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            file.create_dataset("x", (2**47 - 1,), "f8", chunks=(2**20,))
    t.refuse(*paths, naming=["/x", "1.1 PB"])


@case
def sizes_that_a_file_lies_about(t):
    """The oldest format has no checksums, so any number in it can be replaced."""
    (path,) = t.files({"plain": np.arange(4321), "/@a": np.arange(1234, dtype="u1")})
    with h5py.File(path, "r+") as file:
        file.create_dataset("packed", data=np.arange(9000), chunks=(2345,), compression="gzip")
    whole = path.read_bytes()
    for form, truth, lie in (("<Q", 4321, 2**33), ("<Q", 1234, 2**40), ("<I", 2345, 2**32 - 1)):
        assert struct.pack(form, truth) in whole
        path.write_bytes(whole.replace(struct.pack(form, truth), struct.pack(form, lie)))
        t.refuse(path, naming=["rank0.h5"], prefix=["timeout", "60"])


@case
def heaps_that_would_trap_hdf5(t):
    """A soft link leaves the group to HDF5, and a fill value the strings."""
    (path,) = t.files({"link": h5py.SoftLink("/names")})
    with h5py.File(path, "r+") as file:
        file.create_dataset("names", data=["one"], dtype=h5py.string_dtype(), fillvalue="none")
    whole = path.read_bytes()
    _, free, data = struct.unpack_from("<3Q", whole, whole.index(b"HEAP") + 8)
    for place, lie in ((whole.index(b"GCOL") + 24, 99), (data + free, free)):
        path.write_bytes(whole[:place] + struct.pack("<Q", lie) + whole[place + 8 :])
        may_leak = {"LSAN_OPTIONS": "detect_leaks=0"}  # HDF5 does, if it cannot read a fill value
        t.refuse(path, naming=["rank0.h5", "heap"], prefix=["timeout", "-s9", "5"], env=may_leak)


@case
def sound_heaps_of_any_size_are_accepted(t):
    for width in (4, 8):
        creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
        creation.set_sizes(width, width)
        creation.set_userblock(512)
        path = t.folder / f"{width}.h5"
        with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation)) as file:
            file["names"] = ["x" * length for length in (*range(700), 70_000, 0)]
            file["names"][::3] = "again"
            file.update({f"n{number}": [number] for number in range(99)})
            for number in range(0, 99, 2):
                del file[f"n{number}"]
        with t.merge("--verify", path) as merged:
            is_concatenation(merged, [path])


def write_varied(path, **options):
    with h5py.File(path, "w", **options) as file:
        file.create_dataset("g/packed", data=np.arange(90), chunks=(20,), compression="gzip")
        file["g/table"] = np.array([(1, 2.5)] * 3, [("id", "i4"), ("mass", "f8")])
        file["names"] = ["one", "two"]
        file["link"] = h5py.SoftLink("/g/table")
        file["g"].attrs.update({"unit": "m", "range": [0, 1], "see": file["names"].ref})


@case
def randomly_corrupted_inputs(t):
    """CORRUPT_SEED and CORRUPT_COUNT make a longer search."""
    rng = random.Random(os.environ.get("CORRUPT_SEED", "0"))
    good, bad, statuses, broken = t.folder / "good.h5", t.folder / "bad.h5", set(), []
    for version in ("earliest", "latest"):
        write_varied(good, libver=version)
        whole = good.read_bytes()
        places = [i for i in range(len(whole)) if any(whole[max(0, i - 3) : i + 1])]
        for _ in range(int(os.environ.get("CORRUPT_COUNT", "100"))):
            changes = {place: rng.randrange(256) for place in rng.sample(places, 2)}
            bad.write_bytes(bytes(changes.get(i, byte) for i, byte in enumerate(whole)))
            try:
                statuses.add(merge_corrupted(t, good, bad))
            except AssertionError as failure:
                broken.append(f"{version} {changes}: {str(failure)[:600]}")
            for path in set(t.folder.iterdir()) - {good, bad}:
                path.unlink()
    assert not broken, "\n".join(broken)
    assert statuses >= {0, 1}


def merge_corrupted(t, good, bad):
    env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    env["ASAN_OPTIONS"] += ":allocator_may_return_null=1"
    try:
        status = t.run("--verify", "-o", t.out, good, bad, env=env, prefix=["timeout", "-s9", "30"])
    except AssertionError:
        frames = [line for line in t.said.splitlines() if line.lstrip().startswith(("#0", "#1"))]
        if IS_SANITIZED and any("libhdf5" in frame for frame in frames[:2]):
            return None  # a fault of HDF5's, which other builds catch and report
        raise
    if status:
        assert t.said.count("h5concat: error:") == 1 and names(t) == ["bad.h5", "good.h5"], t.said
        t.says("bad.h5")
    return status


main()
