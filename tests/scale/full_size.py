"""The scale checks that are timed or large: make check-scale.

They need an idle machine with 16 GB of memory, and 15 GB of disk for the workloads and in $TMPDIR.
"""

import os
import pathlib
import shutil
import statistics
import zlib

import h5py
import many
import numpy as np
from workloads import options_for, prepare

from harness import equal, is_concatenation, main
from measure import SPARE_MB, calls_of, cost_of
from tap import case

STORE = pathlib.Path(os.environ.get("H5CONCAT_WORKLOADS", "workloads"))
CORES = len(os.sched_getaffinity(0))
DEFAULT_BUFFER_MB = 128 * 2**20 / 1e6


def median_cost(t, command, runs=3):
    costs = []
    for _ in range(runs):
        for old in t.folder.glob("out.h5*"):
            old.unlink()
        costs.append(cost_of(command))
    return costs[0]._make(map(statistics.median, zip(*costs)))


def merge_cost(t, *arguments, ranks=CORES, runs=3):
    return median_cost(t, t.command("-q", "-o", t.out, *arguments, ranks=ranks), runs)


def workload_cost(t, name, scale, *options, **how):
    return merge_cost(t, *options_for(name, prepare(name, STORE, scale)), *options, **how)


@case
def ten_times_the_rows_take_at_most_eleven_times_as_long(t):
    ratios = []
    for name in ("events", "particles", "frames"):
        small, large = (workload_cost(t, name, scale).seconds for scale in (1, 10))
        ratios.append(large / small)
        print(f"# {name}: {small:.2f} s, then {large:.2f} s: {large / small:.1f} times")
    assert max(ratios) <= 11


@case
def many_frames_take_at_most_twice_as_long_as_cat(t):
    paths = prepare("frames", STORE, 10).read_text().splitlines()
    cat = median_cost(t, ["sh", "-c", 'cat "$@" >"$0" && sync "$0"', t.out, *paths]).seconds
    merge = workload_cost(t, "frames", 10).seconds
    print(f"# {merge:.2f} s, and cat {cat:.2f} s")
    assert merge <= 2 * cat


@case
def memory_stays_near_the_buffer(t):
    excess = []
    for name in ("events", "particles", "frames"):
        for mib in (16, 128, 1024):
            peak_mb = workload_cost(t, name, 10, f"-b{mib}", "--verify", runs=1).peak_mb
            excess.append(peak_mb - mib * 2**20 / 1e6)
            print(f"# {name} with -b {mib}: {peak_mb:.0f} MB")
    assert max(excess) <= SPARE_MB


@case
def undoing_takes_memory_that_does_not_grow(t):
    peaks = []
    for name in ("events", "particles", "frames"):
        peaks.append(workload_cost(t, name, 10, "-b16", "--reversible", runs=1).peak_mb)
        back = t.folder / "back"
        peaks.append(cost_of(t.command("split", t.out, "-qb16", "-o", back, ranks=CORES)).peak_mb)
        shutil.rmtree(back)
        print(f"# {name} with -b 16: {peaks[-2]:.0f} MB, and its split {peaks[-1]:.0f} MB")
    assert max(peaks) <= 16 * 2**20 / 1e6 + SPARE_MB


@case
def ten_thousand_inputs_take_linear_time(t):
    rng = np.random.default_rng(0)
    models = t.files(*({f"g/x{n}": rng.random(rows) for n in range(20)} for rows in range(90, 97)))
    paths = [t.folder / f"input{number}.h5" for number in range(10_000)]
    for number, path in enumerate(paths):
        shutil.copyfile(models[number % len(models)], path)
    costs = {}
    for count in (1000, 2500, 10_000):
        (t.folder / "list").write_text("".join(f"{path}\n" for path in paths[:count]))
        cost = costs[count] = merge_cost(t, "-i", t.folder / "list")
        print(f"# {count} inputs: {cost.seconds:.2f} s, {cost.peak_mb:.0f} MB")
    with h5py.File(t.out) as merged:
        for name in merged["g"]:
            columns = [h5py.File(model)["g"][name][()] for model in models]
            expected = [columns[number % len(models)] for number in range(len(paths))]
            equal(merged["g"][name], np.concatenate(expected))
    assert costs[10_000].seconds <= 11 * costs[1000].seconds
    assert costs[10_000].peak_mb <= DEFAULT_BUFFER_MB + SPARE_MB


@case
def ten_times_as_many_cost_at_most_twelve_times(t):
    """In one process, so that starting MPI does not flatter the smaller."""
    ratios = []
    for write, count in many.KINDS.items():
        costs = []
        for factor in (1, 10):
            paths = [t.folder / f"rank{rank}.h5" for rank in range(2)]
            options = [write(path, rank, count * factor) for rank, path in enumerate(paths)][0]
            costs.append(merge_cost(t, "--verify", *options, *paths, ranks=0))
        small, large = costs
        ratios += [large.seconds / small.seconds, large.peak_mb / small.peak_mb]
        print(
            f"# {count} {write.__name__}: {small.seconds:.2f} s, then {ratios[-2]:.1f} times "
            f"as long, in {ratios[-1]:.1f} times the memory"
        )
    assert max(ratios) <= 12


@case
def attributes_that_differ_stay_with_their_ranks(t):
    peaks = {}
    for differs in (False, True):
        paths = [t.folder / f"rank{rank}.h5" for rank in range(600)]
        marks = 0x1234567800000000 + np.arange(300) * 1000
        (model,) = t.files(
            {f"x{n}": [1, 2] for n in range(300)} | {f"x{n}@a": marks[n] for n in range(300)},
            name="model.h5",
        )
        content = np.frombuffer(model.read_bytes(), "i8").copy()
        places = np.isin(content, marks)
        assert places.sum() == 300
        for rank, path in enumerate(paths):
            path.write_bytes((content + places * rank * differs).tobytes())
        for ranks in (2, 8):
            peaks[differs, ranks] = merge_cost(t, "--verify", *paths, ranks=ranks, runs=1).peak_mb
    for (differs, ranks), peak in peaks.items():
        print(f"# {ranks} ranks, with {'differing' if differs else 'equal'} values: {peak:.0f} MB")
    equal(h5py.File(t.out)["x7"].attrs["a"], marks[7] + np.arange(600))
    excess = {ranks: peaks[True, ranks] - peaks[False, ranks] for ranks in (2, 8)}
    assert excess[2] < 100 and excess[8] < excess[2] / 2


@case
def one_huge_input_keeps_all_cores_busy(t):
    """Deflate 6 makes the cores the limit. Waiting ranks spin, so the clock judges them."""
    rng = np.random.default_rng(0)
    rows = rng.poisson(40, 40_000_000).astype("u2")
    even = t.files(*({"x": part} for part in np.array_split(rows, 40)), name="even{}.h5")
    uneven = t.files(*({"x": part} for part in np.split(rows, range(100, 4000, 100))))
    alone = merge_cost(t, "-z6", *uneven, ranks=0)
    seconds = [merge_cost(t, "-z6", *paths).seconds for paths in (even, uneven)]
    is_concatenation(h5py.File(t.out), uneven)
    print(f"# alone, {alone.cpu_seconds / alone.seconds:.2f} of {CORES} cores are busy")
    print(f"# under mpiexec, {seconds[1]:.2f} s against {seconds[0]:.2f} s for equal inputs")
    assert alone.cpu_seconds / alone.seconds >= 0.8 * CORES and seconds[1] <= 1.25 * seconds[0]


@case
def more_rows_than_32_bits_count(t):
    """The input chunks do not line up, so every row is decoded and encoded."""
    length, counts = 1_000_003, (2**31 + 12_345, 2**31 + 2**24)
    blocks = [((np.arange(length) // (n + 50)) % 251).astype("u1") for n in range(13)]
    packed = [zlib.compress(block.tobytes()) for block in blocks]
    paths = t.files({}, {})
    for path, count in zip(paths, counts):
        with h5py.File(path, "r+") as file:
            x = file.create_dataset("x", (count,), "u1", chunks=(length,), compression="gzip")
            for start in range(0, count, length):
                x.id.write_direct_chunk((start,), packed[start // length % len(blocks)])

    cost = merge_cost(t, "--verify", *paths, runs=1)
    merged = h5py.File(t.out)["x"]
    print(f"# {len(merged):,} rows: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")
    assert len(merged) == sum(counts) > 2**32
    period = np.concatenate(blocks)
    for origin, count in zip((0, counts[0]), counts):
        for start in range(0, count, len(period)):
            expected = period[: count - start]
            equal(merged[origin + start : origin + start + len(expected)], expected)


@case
def a_message_of_more_than_2_gib(t):
    """Each rank adds up half of a sum, so in one round it gets half of the other's input."""
    rows, length = 550_000_000, 1_000_000
    paths = t.files({}, {})
    for number, path in enumerate(paths):
        with h5py.File(path, "r+") as file:
            x = file.create_dataset("x", (rows,), "i8", chunks=(length,), fillvalue=number + 1)
            x[:: 25 * length] = np.arange(22) * (number + 1)

    calls = calls_of(t, "traffic", "--rule=/x=sum", "-b40000", *paths, ranks=2)
    largest = size = 0
    for _, kind, *rest in (call for call in calls if call[0] == "1"):
        size = size + int(rest[1]) if kind == "send" else 0  # its pieces follow each other
        largest = max(largest, size)
    print(f"# the largest message has {largest:,} bytes")
    assert largest > 2**31
    merged = h5py.File(t.out)["x"]
    for step, start in enumerate(range(0, rows, 25 * length)):
        values = merged[start : start + 25 * length]
        assert values[0] == 3 * step and (values[1:] == 3).all(), start


@case
def shuffling_particles_takes_at_most_three_merges(t):
    ratios = []
    for ranks in (CORES, 0):
        plain, shuffled = (
            workload_cost(t, "particles", 1, *options, ranks=ranks, runs=7).seconds
            for options in ([], ["--shuffle=1"])
        )
        ratios.append(shuffled / plain)
        print(f"# {ranks} ranks: {plain:.2f} s, then {shuffled:.2f} s: {ratios[-1]:.1f} times")
    assert ratios[0] <= 3


@case
def shuffling_4_gb_stays_under_400_mb(t):
    rows, paths = 25_000_000, []
    for rank in range(8):
        ids = np.arange(rank * rows, (rank + 1) * rows)
        content = {"id": ids, "position": np.stack([ids % 1000, ids % 77, ids % 5], 1).astype("f4")}
        paths += t.files(content, name=f"input{rank}.h5")
    cost = merge_cost(t, "--shuffle=1", "-b128", "--verify", *paths, runs=1)
    print(f"# {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")
    assert cost.peak_mb < 400
    merged, seen = h5py.File(t.out), np.zeros(8 * rows, bool)
    for start in range(0, len(seen), rows):
        ids = merged["id"][start : start + rows]
        equal(merged["position"][start : start + rows][:, 0], ids % 1000)
        assert abs(ids.mean() / len(seen) - 0.5) < 0.001
        seen[ids] = True
    assert seen.all() and len(merged["id"]) == len(seen)


main()
