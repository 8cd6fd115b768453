"""What must not change as a merge grows. full_size.py has the checks that take minutes."""

import collections
import json

import h5py
import numpy as np

from faults import Fault
from harness import (
    PROGRAM,
    equal,
    is_concatenation,
    is_keyed_concatenation,
    main,
    need_mpi,
    subruns,
)
from measure import SPARE_MB, calls_of, cost_of
from tap import Skip, case


def checksums(t):
    return json.loads(t.out.with_suffix(".h5.json").read_text())["datasets"]


@case
def thirty_two_ranks_give_what_one_gives(t):
    paths = subruns(t, count=9, events=1000)
    options = ["-k", "evt", "--chunk-rows=1000", "--verify", *paths]
    t.merge(*options).close()
    alone = checksums(t)
    is_keyed_concatenation(t.merge(*options, ranks=32), paths)
    assert checksums(t) == alone


@case
def collective_calls_do_not_grow_with_datasets(t):
    need_mpi()
    counts = []
    for groups in (2, 400):
        names = ["spill/evt", *(f"g{n}/{name}" for n in range(groups) for name in ("evt", "x"))]
        paths = t.files(*[dict.fromkeys(names, np.arange(3))] * 4)
        calls = calls_of(t, "traffic", "-k", "evt", "--key-counts", "--verify", *paths, ranks=3)
        counts.append(sum(call[:2] == ["0", "collective"] for call in calls))
    print(f"# collective calls: {counts}")
    assert counts[0] == counts[1] > 0


@case
def inputs_are_not_opened_again_for_each_dataset(t):
    paths = t.files(*[{f"x{n}": np.arange(2000) for n in range(20)}] * 60)
    watcher = Fault(name="rank7.h5")
    assert watcher.run(t, "-b4", "--chunk-rows=2000", "-o", t.out, *paths) == 0, t.said
    opens = sum(call.kind == "open" for call in watcher.calls)
    print(f"# {opens} calls of open")
    assert 0 < opens < 20
    is_concatenation(h5py.File(t.out), paths)


def stays_near_the_buffer(t, paths):
    with open(PROGRAM, "rb") as program:
        if b"__asan_init" in program.read():
            raise Skip("the sanitizer holds on to freed memory")
    for ranks in (0, 2):
        command = t.command("-q", "-b16", "--force", "--verify", "-o", t.out, *paths, ranks=ranks)
        peak_mb = cost_of(command).peak_mb
        print(f"# {peak_mb:.0f} MB at the peak, for {t.out.stat().st_size / 1e6:.0f} MB")
        assert peak_mb < 16 + SPARE_MB < t.out.stat().st_size / 1e6


@case
def memory_follows_the_buffer_and_not_the_data(t):
    paths = t.files(*[{"x": np.random.default_rng(0).integers(2**63, size=8_000_000)}] * 3)
    stays_near_the_buffer(t, paths)
    is_concatenation(h5py.File(t.out), paths)


@case
def memory_follows_the_buffer_with_long_strings(t):
    text = b"ab" * 50_000
    stays_near_the_buffer(t, t.files(*[{"x": [text] * 600}] * 3))
    assert h5py.File(t.out)["x"][()].tolist() == [text] * 1800


@case
def tall_chunks_are_read_once_for_all_bands_of_rows(t):
    values = np.random.default_rng(0).integers(2**20, size=(20_000, 100), dtype="i4")
    with h5py.File(t.folder / "tall.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(20_000, 1), compression=1)
    for options, kept in ((["-c"], values), (["--rows=/=7:19000"], values[7:19_000])):
        watcher = Fault(name="tall.h5")
        assert watcher.run(t, "--force", "-b4", *options, "-o", t.out, "tall.h5") == 0, t.said
        assert sum(call.kind == "read" for call in watcher.calls) < 2 * 100
        equal(h5py.File(t.out)["x"][()], kept)

    # A scratch file that fails only costs time.
    for kind in ("write", "read"):
        fault = Fault(kind, 30, "EIO", name="scratch")
        (t.folder / "scratch").mkdir(exist_ok=True)
        assert fault.run(t, "--force", "-cb4", "--scratch=scratch", "-o", t.out, "tall.h5") == 0
        equal(h5py.File(t.out)["x"][()], values)


@case
def no_rank_writes_all_strings_or_sums(t):
    need_mpi()
    rng = np.random.default_rng(0)
    for content, options in (
        ({"x": [rng.bytes(50).hex() for _ in range(20_000)]}, ["--chunk-rows=2000"]),
        ({"x": rng.random(1_000_000)}, ["--rule=/x=sum"]),
    ):
        calls = calls_of(t, "lustre", *options, *t.files(*[content] * 4), ranks=4)
        written = collections.Counter()
        for rank, _, _, size in (call for call in calls if call[1] == "write"):
            written[rank] += int(size)
        assert len(written) == 4 and max(written.values()) < sum(written.values()) / 2, written


@case
def values_that_stay_with_their_ranks_are_all_merged_and_checked(t):
    """Only the first few of an attribute's values are known to all ranks."""
    contents = [{"x": [n], "/@n": n, "/@text": f"rank {n}", "scalar": n / 2} for n in range(12)]
    paths = t.files(*contents)
    with t.merge("--verify", "--rule=/scalar=sum", *paths, ranks=3) as merged:
        equal(merged.attrs["n"], range(12))
        assert merged.attrs["text"].tolist() == [f"rank {n}" for n in range(12)]
        assert merged["scalar"][()] == 33

    # The last input alone says that no type holds them, or that the range falls.
    mixed = [np.float64(0.5), *map(np.int64, range(1, 11)), np.int64(2**53 + 1)]
    t.out.unlink()
    t.refuse(*t.files(*({"/@n": n} for n in mixed)), naming=["no type holds both"], ranks=3)
    ranges = [[n, n + 1] for n in range(11)] + [[9, 2]]
    merged = t.merge(*t.files(*({"x": [1], "x@actual_range": r} for r in ranges)), ranks=3)
    assert "actual_range" not in merged["x"].attrs
    (t.folder / "count.rules").write_text("expect = /@place[1]\n")
    paths = t.files(*({"x": [1], "/@place": [n, 12 + (n == 9)]} for n in range(12)))
    t.out.unlink()
    t.refuse("--rules=count.rules", *paths, naming=["rank9.h5", "13 files"], ranks=3)


@case
def a_chunk_that_lies_across_two_tasks_is_read_once(t):
    rng, chunks = np.random.default_rng(0), 32
    paths = [t.folder / f"rank{rank}.h5" for rank in range(2)]
    for path, rows in zip(paths, (100, 256 * chunks)):
        with h5py.File(path, "w") as file:
            values = rng.integers(2**16, size=(rows, 1024), dtype="u2")
            file.create_dataset("x", data=values, chunks=(min(rows, 256), 1024), compression=1)
    reads = []
    for options in (["--dry-run"], []):
        watcher = Fault(name="rank1.h5")
        assert watcher.run(t, *options, "-o", t.out, *paths) == 0, t.said
        reads.append(sum(call.kind == "read" for call in watcher.calls))
    assert chunks <= reads[1] - reads[0] < 1.25 * chunks, reads
    with h5py.File(t.out) as merged:
        is_concatenation(merged, paths)


main()
