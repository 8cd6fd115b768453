"""What a killed release 0.1.0 left behind is recovered, and a killed merge leaves the same.

The files are made here, from the description of that release's steps and records. Since both leave
the same, either can follow the other. Do not change the description to suit the engine.
"""

import collections
import os
import re

import h5py
import numpy as np

from faults import killed, names
from harness import equal, main
from tap import case

INPUTS = ["rank0.h5", "rank1.h5"]
OLD_ROWS, NEW_ROWS = range(-10, 0), range(20)

# A system call, by its kind, a piece of the file's name and its number among those; and its effect.
Step = collections.namedtuple("Step", "kind name number take")


def hidden(name, suffix):
    return f".{name}.h5concat-{suffix}"


def temp_name(name):
    if name.endswith(".json"):
        return hidden(name.removesuffix(".json"), "manifest")
    return hidden(name, "0123456789abcdef.tmp")


def file_id(path):
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} "


class Merge:
    """A merge that replaces an earlier output, and removes its inputs."""

    def __init__(self, t):
        self.t = t
        self.command = ["--force", "--remove-inputs", *self.naming, "rank{rank}.h5"]
        self.files = [name + end for name in self.outputs for end in (".json", "")]

    def start(self):
        """Leaves the earlier output and the inputs."""
        for path in self.t.folder.iterdir():
            path.unlink()
        self.t.files({"x": np.array(OLD_ROWS)})
        assert self.t.run(*self.command) == 0, self.t.said
        self.t.files({"x": np.array(NEW_ROWS[:5])}, {"x": np.array(NEW_ROWS[5:])})

    def leave(self, step_count):
        """Leaves what a kill after so many steps does."""
        self.start()
        folder, kept = self.t.folder, self.files + INPUTS
        for name in kept:
            os.link(folder / name, folder / f"{name}.kept")
        assert self.t.run(*self.command) == 0, self.t.said
        for name in self.files:
            (folder / name).rename(folder / temp_name(name))
        for name in kept:
            (folder / f"{name}.kept").rename(folder / name)
        (folder / self.lock).touch()
        for step in self.steps()[:step_count]:
            step.take()

    def steps(self):
        return [*self.commit_steps(), *map(self.unlink, INPUTS), self.unlink(self.lock)]

    def write(self, number, make_text):
        def take():
            with open(self.t.folder / self.lock, "a") as lock:
                lock.write(make_text())

        return Step("write", self.lock, number, take)

    def rename(self, number, old, new):
        return Step("rename", "", number, lambda: (self.t.folder / old).rename(self.t.folder / new))

    def unlink(self, name):
        return Step("unlink", name, 1, (self.t.folder / name).unlink)

    def state(self):
        """The names, and the record with each id replaced by the name of the file that has it."""
        record = (self.t.folder / self.lock).read_text()
        for path in self.t.folder.iterdir():
            record = record.replace(file_id(path), f"<{path.name}>")
        return re.sub(r"[0-9a-f]{16}\.tmp", "tmp", "\n".join([*names(self.t), record]))

    def rows(self):
        parts = []
        for name in self.outputs:
            with h5py.File(self.t.folder / name) as file:
                parts.append(file["x"][()])
        return np.concatenate(parts)


class OneFile(Merge):
    naming, outputs, lock = ("-o", "out.h5"), ("out.h5",), hidden("out.h5", "lock")
    command_hash = "19f504a40e195d26"
    commit_point = 2  # in steps

    def commit_steps(self):
        temp_file = self.t.folder / temp_name("out.h5")
        return [
            self.write(1, lambda: f"{file_id(temp_file)}{self.command_hash}\n"),
            self.rename(1, temp_name("out.h5"), "out.h5"),
            self.rename(2, temp_name("out.h5.json"), "out.h5.json"),
        ]


class Parts(Merge):
    naming, outputs = ("--parts=2", "-o", "p{part}.h5"), ("p0.h5", "p1.h5")
    lock = hidden("p0.h5", "parts")
    command_hash = "28b0763fc06b71fd"
    commit_point = 9

    def record(self):
        ids = [file_id(self.t.folder / temp_name(name)) for name in self.files]
        return "\n".join([f"{self.command_hash} {len(ids)}", *ids, ""])

    def commit_steps(self):
        renames = [(name, hidden(name, "old")) for name in reversed(self.files)]
        renames += [(temp_name(name), name) for name in self.files]
        return [
            self.write(1, self.record),
            *(self.rename(number, *pair) for number, pair in enumerate(renames, 1)),
            self.write(2, lambda: "final"),
            *(self.unlink(hidden(name, "old")) for name in self.files),
        ]


def every_state(t):
    for merge in (OneFile(t), Parts(t)):
        for count, step in enumerate(merge.steps()):
            merge.leave(count)
            yield merge, count, step


@case
def killed_merge_leaves_what_the_release_did(t):
    for merge, _, step in every_state(t):
        expected = merge.state()
        merge.start()
        killed(t, *merge.command, at=step.kind, name=step.name, number=step.number)
        assert merge.state() == expected, f"{merge.state()}\nexpected\n{expected}"


@case
def same_command_finishes(t):
    for merge, count, _ in every_state(t):
        assert t.run(*merge.command) == 0, (count, t.said)
        assert ("did not finish" in t.said) == (count >= merge.commit_point), (count, t.said)
        assert names(t) == sorted(merge.files), (count, names(t))
        equal(merge.rows(), NEW_ROWS)
        assert t.run("verify", *merge.outputs) == 0, (count, t.said)


@case
def another_command_finds_the_old_output_or_the_new(t):
    for merge, count, _ in every_state(t):
        is_only_copy = not (t.folder / "rank0.h5").exists()
        t.files({"x": [99]}, name="other.h5")
        assert t.run(*["--force"] * is_only_copy, *merge.naming, "other.h5") == 1, count
        t.says("only copy" if is_only_copy else "exists")
        equal(merge.rows(), NEW_ROWS if count >= merge.commit_point else OLD_ROWS)
        assert t.run("verify", *merge.outputs) == 0, (count, t.said)
        left = [name for name in names(t) if name.startswith(".")]
        assert left == [merge.lock] * (count >= merge.commit_point), (count, left)


main()
