"""What must not change as a merge grows. full_size.py has the checks that take minutes."""

import json

import h5py
import numpy as np

from faults import Fault
from harness import PROGRAM, is_concatenation, is_keyed_concatenation, main, need_mpi, subruns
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
