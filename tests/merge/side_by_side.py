"""Small sets are merged at the same time, each by a group of the ranks."""

import os
import re
import signal
import subprocess

import h5py
import numpy as np

from faults import names, paused, wait_until
from harness import is_concatenation, main, need_mpi
from tap import case

MERGE = ("-o", "out/", "s{step}.{rank}.h5")


def write_sets(t, count, rows=5):
    contents = [{"x": np.arange(rows) + 100 * rank, "words": ["a", "b"]} for rank in range(3)]
    return [t.files(*contents, name=f"s{step}.{{}}.h5") for step in range(count)]


@case
def one_set_does_not_wait_for_another(t):
    need_mpi()
    sets = write_sets(t, 3)
    with paused(t, *MERGE, at="rename", name="s0.h5", ranks=5):
        wait_until(
            lambda: len(list(t.folder.glob("out/s[12].h5.json"))) == 2, "the others are done"
        )
        assert not (t.folder / "out/s0.h5").exists()
    assert re.findall(r"wrote out/s(\d)", t.said) == ["0", "1", "2"], t.said
    for step, paths in enumerate(sets):
        is_concatenation(h5py.File(t.folder / f"out/s{step}.h5"), paths)


@case
def a_set_that_fails_leaves_the_others_and_keeps_its_inputs(t):
    sets = write_sets(t, 40)
    sets[4][1].write_bytes(sets[4][1].read_bytes()[:900])
    few_descriptors = ["prlimit", "--nofile=128"]
    assert t.run("--remove-inputs", *MERGE, ranks=3, prefix=few_descriptors) == 1
    assert re.findall(r"wrote out/s(\d+)", t.said) == [str(n) for n in range(40) if n != 4], t.said
    t.says("error: s4.1.h5")
    assert names(t) == ["out", "s4.0.h5", "s4.1.h5", "s4.2.h5"]
    assert len(list((t.folder / "out").iterdir())) == 2 * 39
    assert h5py.File(t.folder / "out/s39.h5")["x"].shape == (15,)


@case
def a_notice_that_all_sets_raise_is_told_once(t):
    for step in range(5):
        t.files({"x": [1], "/@a": 1}, {"x": [2], "/@a": 2}, name=f"s{step}.{{}}.h5")
    assert t.run("--device=cpu", *MERGE, ranks=3) == 0
    assert t.said.count("--device") == t.said.count("/@a differs") == 1, t.said
    assert t.said.count("wrote") == 5, t.said


@case
def an_interrupted_merge_names_the_sets_that_are_done(t):
    need_mpi()
    write_sets(t, 2)
    with paused(t, "--remove-inputs", *MERGE, at="fsync", name="s0.h5", ranks=2) as merge:
        wait_until(lambda: not list(t.folder.glob("s1.*")), "the second set is removed")
        # Not through the launcher, which may drop what its ranks say from then on.
        parent = subprocess.check_output(["ps", "-o", "ppid=", str(merge.rank_pid)], text=True)
        ranks = subprocess.check_output(["pgrep", "-P", parent.strip()], text=True).split()
        for rank in sorted(map(int, ranks), key=lambda rank: rank == merge.rank_pid):
            os.kill(rank, signal.SIGTERM)
        merge.wait()
    t.says("wrote out/s1.h5", "interrupted")
    assert names(t) == ["out", "s0.0.h5", "s0.1.h5", "s0.2.h5"]


main()
