"""Striping, against a stand-in for Lustre that only listens."""

import collections
import os
import struct

import h5py
import numpy as np

from harness import is_concatenation, main, need_mpi
from measure import calls_of
from tap import case

MIB = 1 << 20


def layouts(calls):
    return [call[2:] for call in calls if call[1] == "ioctl"]


def write_noise(t):
    rng = np.random.default_rng(0)
    return t.files(
        *(
            {"large": rng.random(400_000)} | {f"g{n}/small": rng.random(n + 1) for n in range(60)}
            for _ in range(6)
        )
    )


@case
def lustre_gets_the_layout_before_any_byte(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    for options, size, count in (
        (["--stripe-count=24", "--stripe-size=4"], 4 * MIB, 24),
        (["--stripe-count=-1"], 0, 0xFFFF),
    ):
        calls = calls_of(t, "lustre", *options, *paths)
        [(request, flags, layout)] = layouts(calls[:1])
        assert request == "4008669a" and int(flags, 16) & os.O_ASYNC
        fields = struct.unpack("II16xIHH", bytes.fromhex(layout))
        assert fields == (0x0BD10BD0, 0, size, count, 0xFFFF), fields
    assert not layouts(calls_of(t, "lustre", *paths))


@case
def a_refused_layout_does_not_stop_the_merge(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    calls_of(t, "lustre", "--stripe-count=9", *paths, env={"LUSTRE_REFUSES": "1"})
    t.says("Lustre refuses --stripe-count")
    is_concatenation(h5py.File(t.out), paths)


@case
def other_file_systems_ignore_the_layout(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    is_concatenation(t.merge("-q", "--stripe-count=9", *paths), paths)
    assert t.said == ""


@case
def each_stripe_has_one_writer_and_no_padding(t):
    need_mpi()
    paths = write_noise(t)
    t.merge(*paths, ranks=5).close()
    unaligned_size = t.out.stat().st_size

    calls = calls_of(t, "lustre", "--stripe-size=1", *paths, ranks=5)
    writes = [(rank, *map(int, rest)) for rank, kind, *rest in calls if kind == "write"]
    writers = collections.defaultdict(set)
    with h5py.File(t.out) as merged:
        is_concatenation(merged, paths)
        for name in ["large", *(f"g{n}/small" for n in range(60))]:
            for number in range(merged[name].id.get_num_chunks()):
                _, _, start, length = merged[name].id.get_chunk_info(number)
                for rank, offset, size in writes:
                    first, end = max(start, offset), min(start + length, offset + size)
                    for stripe in range(first // MIB, -(-end // MIB)) if first < end else ():
                        writers[stripe].add(rank)
    assert all(len(ranks) == 1 for ranks in writers.values()), writers
    assert len(set.union(*writers.values())) == 5, "a rank has no work"
    assert t.out.stat().st_size == unaligned_size


main()
