"""Spoils each system call of a small merge in turn, and checks the promise of docs/safety.md.

By default it takes a sample, which FAULT_SEED chooses. FAULT_SWEEP=all takes every call.
"""

import collections
import json
import os
import pathlib
import random
import shutil
import subprocess
from typing import ClassVar

import h5py
import numpy as np

from faults import Fault, names
from harness import main, need_mpi
from tap import case
from undoing import same_file

SAMPLE_SIZE = {0: 40, 2: 10}  # by ranks
EFFECTS = {
    "write": ("ENOSPC", "EIO", "short", "kill"),
    "truncate": ("ENOSPC", "kill"),
    "fsync": ("ENOSPC", "EIO", "kill"),
    "rename": ("ENOSPC", "EIO", "kill"),
    "unlink": ("EIO", "kill"),
    "read": ("EIO", "short", "kill"),
    "open": ("EMFILE",),
}
SILENT_EFFECTS = ("flip", "drop")  # of writes to the temp file; only verifying can see these

# Once one rank is killed, the others get no time to clear up.
NO_GRACE = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}

# HDF5 does not free an object's header that fails its checksum.
MAY_LEAK = {"LSAN_OPTIONS": "detect_leaks=0"}


def write_input(path, number):
    with h5py.File(path, "w") as file:
        rows = np.random.default_rng(number).integers(2**62, size=1200)  # a stripe for each rank
        file.create_dataset("packed", data=rows, chunks=(600,), compression="gzip")
        file["g/plain"] = rows[:50] / 2
        file["g/names"] = [f"name {number}"]
        file["g"].attrs["unit"] = "m"


def contents(path):
    with h5py.File(path) as file:
        arrays = {name: file[name][()].tolist() for name in ("packed", "g/plain", "g/names")}
        return arrays | {"unit": file["g"].attrs["unit"]}


def joined(files):
    return {
        name: value if name == "unit" else [row for file in files for row in file[name]]
        for name, value in files[0].items()
    }


class Sweep:
    outputs = ("out.h5",)
    kinds = frozenset(EFFECTS)

    def __init__(self, t, ranks, options):
        if ranks:
            need_mpi()
        self.t, self.ranks, self.options = t, ranks, options
        self.arguments = [*options, "--threads=1", "-o", "out.h5", "rank{rank}.h5"]
        inputs = [t.folder / name for name in ("earlier.h5", "rank0.h5", "rank1.h5")]
        inputs = inputs["-a" not in options :]
        for number, path in enumerate(inputs):
            write_input(path, number)
        self.expected = joined([contents(path) for path in inputs])
        if "-a" in options:
            assert t.run(*options[1:], "--remove-inputs", "-o", "out.h5", "earlier.h5") == 0, t.said
        self.before = self.snapshot()
        self.inputs = {"rank0.h5", "rank1.h5"}
        self.kept = set() if "--remove-inputs" in options else self.inputs
        ends = ("", ".json", ".undo") if "--reversible" in options else ("", ".json")
        self.published = {name + end for name in self.outputs for end in ends}
        self.finished = sorted(self.kept | self.published)

    def snapshot(self):
        return {path.name: path.read_bytes() for path in self.t.folder.iterdir()}

    def run(self, fault):
        for path in self.t.folder.iterdir():
            path.unlink()
        for name, data in self.before.items():
            (self.t.folder / name).write_bytes(data)
        env = {"kill": NO_GRACE, **dict.fromkeys(SILENT_EFFECTS, MAY_LEAK)}.get(fault.effect)
        with fault.start(self.t, *self.arguments, ranks=self.ranks, env=env) as process:
            pass
        fault.wait_for_ranks()
        return process.returncode

    def faults(self):
        clean = Fault()
        assert self.run(clean) == 0, self.t.said
        writers = {call.rank for call in clean.calls if call.kind == "write"}
        assert len(writers) == max(1, self.ranks), "a rank has no work"
        seen, ordinals, temp_writes = (collections.Counter() for _ in range(3))
        engines = {call.pid for call in clean.calls if call.name.endswith(".h5")}
        engines |= {call.pid for call in clean.calls if call.rank != "0"}
        for call in sorted((c for c in clean.calls if c.pid in engines), key=lambda c: c.rank):
            seen[call.pid, call.kind] += 1
            if ordinals[call.rank, call.kind] >= seen[call.pid, call.kind]:
                continue  # each process counts for itself, so that fault hits this one too
            ordinals[call.rank, call.kind] += 1
            for effect in EFFECTS[call.kind]:
                yield Fault(call.kind, seen[call.pid, call.kind], effect, call.rank)
            if call.kind == "write" and call.name.endswith(".tmp") and not self.kept:
                temp_writes[call.rank] += 1
                for effect in SILENT_EFFECTS:
                    yield Fault("write", temp_writes[call.rank], effect, call.rank, ".tmp")

    def check_promise(self):
        """Returns whether the new output stands."""
        now = self.snapshot()
        is_published = now.get("out.h5") != self.before.get("out.h5")
        if is_published:
            assert contents(self.t.out) == self.expected, "a wrong output stands"
        for name in self.inputs if is_published else self.before:
            may_be_gone = is_published and name not in self.kept and name not in now
            assert may_be_gone or now.get(name) == self.before[name], f"{name} is lost"
        return is_published

    def check(self, fault):
        """Returns what became of the merge."""
        t = self.t
        status = self.run(fault)
        assert fault.hit(), "the call never came"
        is_published = self.check_promise()
        assert is_published or status != 0, "success without an output"
        if fault.effect != "kill":
            assert status in (0, 1) and t.said.count("h5concat: error:") == status, t.said
            assert all(line.startswith("h5concat: ") for line in t.said.splitlines()), t.said
            assert status == 0 or fault.effect != "short", "a short transfer is no failure"
            assert status == 1 or fault.kind in ("open", "unlink", "read", "write"), "ignored"
            if not is_published and fault.kind != "unlink":
                assert self.snapshot() == self.before, f"left behind or changed: {names(t)}"
        if status != 0 or names(t) != self.finished:
            assert t.run(*self.arguments) == 0, f"the rerun failed: {t.said}"
        assert self.check_promise() and names(t) == self.finished, names(t)
        assert t.run("verify", *self.outputs) == 0, t.said
        return "unharmed" if status == 0 else "finished by rerun" if is_published else "redone"


class ReversibleSweep(Sweep):
    def check(self, fault):
        outcome = super().check(fault)
        assert self.t.run("split", "out.h5", "-o", "back") == 0, self.t.said
        back = sorted((self.t.folder / "back").iterdir())
        assert joined([contents(path) for path in back]) == self.expected, "it is undone wrongly"
        shutil.rmtree(self.t.folder / "back")
        return outcome


class PartsSweep(Sweep):
    """With --force, the parts replace those of an earlier merge."""

    outputs = ("p0.h5", "p1.h5")

    def __init__(self, t, ranks, options):
        naming = ["--parts=2", "-o", "p{part}.h5"]
        if "--force" in options:
            write_input(t.folder / "earlier.h5", 9)
            assert t.run("--remove-inputs", *naming, "earlier.h5") == 0, t.said
        super().__init__(t, ranks, options)
        self.arguments += naming

    def check_promise(self):
        now = self.snapshot()
        standing = self.published & set(now)
        new = {name for name in standing if now[name] != self.before.get(name)}
        assert new in (standing, set()), "old and new parts stand together"
        is_published = new == self.published
        if is_published:
            parts = [contents(self.t.folder / name) for name in self.outputs]
            assert joined(parts) == self.expected, "wrong parts stand"
        for name in self.inputs if is_published else self.before:
            may_be_gone = is_published and name not in self.kept and name not in now
            assert may_be_gone or self.before[name] in now.values(), f"{name} is lost"
        return is_published


class JobSweep(Sweep):
    """A merge that a job's helper starts. A later one of the job must finish whatever it leaves."""

    may_remain = ("-lock",)  # hidden, after a fault in the very last calls

    def __init__(self, t, ranks, options):
        if ranks:
            need_mpi()
        self.t, self.ranks, self.kept = t, ranks, set()
        self.expected = {}
        for output, inputs in self.sets.items():
            for number, name in enumerate(inputs, 2 * len(self.expected)):
                (t.folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_input(t.folder / name, number)
            self.expected[output] = joined([contents(t.folder / name) for name in inputs])
        self.prepare()
        self.before = self.snapshot()

    def prepare(self):
        pass

    def snapshot(self):
        files = sorted(filter(pathlib.Path.is_file, self.t.folder.rglob("*")))
        return {str(path.relative_to(self.t.folder)): path.read_bytes() for path in files}

    def run(self, fault):
        shutil.rmtree(self.t.folder)
        for name, data in self.before.items():
            (self.t.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.t.folder / name).write_bytes(data)
        env = {"kill": NO_GRACE, **dict.fromkeys(SILENT_EFFECTS, MAY_LEAK)}.get(fault.effect, {})
        status = self.merge(fault, env)
        fault.wait_for_ranks()
        return status

    def check_promise(self):
        now = self.snapshot()
        for output, inputs in self.sets.items():
            if output in now:
                assert contents(self.t.folder / output) == self.expected[output], "a wrong output"
            for name in inputs:
                assert now.get(name) == self.before[name] or output in now, f"{name} is lost"
        return next(iter(self.sets)) in now

    def check(self, fault):
        status = self.run(fault)
        assert fault.hit(), "the call never came"
        is_published = self.check_promise()
        self.finish(status, is_published)
        self.check_promise()
        left = [n for n in self.snapshot() if not n.endswith(self.may_remain)]
        assert sorted(left) == sorted(n + end for n in self.sets for end in ("", ".json")), left
        assert self.t.run("verify", *self.sets) == 0, self.t.said
        return "published" if is_published else "redone"


class LiveSweep(JobSweep):
    """The first set is finished, and the second is left to the merge at the job's end."""

    sets: ClassVar = {f"s{s}.h5": [f"buffer/s{s}.{r}.h5" for r in range(2)] for s in range(2)}

    def words(self):
        job = [f"--job-folder={self.t.folder}/buffer", "--job-tasks=2", "--threads=1"]
        return [*job, "-o", "s{step}.h5", "s{step}.{rank}.h5"]

    def merge(self, fault, env):
        with (
            fault.environment(self.t.folder) as own,
            subprocess.Popen(
                self.t.command("--job-live=1", *self.words(), ranks=self.ranks),
                cwd=self.t.folder,
                env=os.environ | own | env | {"H5CONCAT_RECORDS": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as process,
        ):
            for line in process.stdout:
                if b'"record":"buffer"' in line:
                    process.stdin.close()
        assert process.returncode == 0 or fault.effect == "kill", "a fault ended the live merge"
        return process.returncode

    def finish(self, status, is_published):
        assert self.t.run(*self.words()) == 0, f"the last merge failed: {self.t.said}"


class ArraySweep(JobSweep):
    """h5concat finish, and the engine that it starts, each meet the fault."""

    sets: ClassVar = {"all.h5": [f"all.h5.tasks/done/{task}/result.h5" for task in (9, 10)]}
    may_remain = (*JobSweep.may_remain, "h5concat-7.json", ".tmp")

    def prepare(self):
        texts = {"work_dir": str(self.t.folder), "pattern": "result.h5", "output": "all.h5"}
        request = {f"{key}_hex": text.encode().hex() for key, text in texts.items()}
        request |= {"version": 1, "array": "7", "count": 2, "least": 9, "most": 10, "step": 1}
        (self.t.folder / "all.h5.tasks/request.json").write_text(json.dumps(request))

    def merge(self, fault, env):
        with fault.start(self.t, "finish", "--threads=1", "all.h5.tasks", env=env) as process:
            pass
        return process.returncode

    def finish(self, status, is_published):
        assert is_published or status != 0, "success without an output"
        if (self.t.folder / "all.h5.tasks/request.json").exists():
            assert self.t.run("finish", "all.h5.tasks") == 0, f"the rerun failed: {self.t.said}"


class SplitSweep(JobSweep):
    """The merge is a checkpoint, so that it can be restored too."""

    sets: ClassVar = {"ckpt/c1.h5": [f"raw/c1.{rank}.h5" for rank in range(2)]}
    wanted = ("c1.0.h5", "c1.1.h5")
    words = ("split", "--threads=1", "ckpt/c1.h5", "-o", "job/files")
    variables: ClassVar = {}
    kinds = Sweep.kinds - {"unlink"}

    def prepare(self):
        (self.t.folder / "ckpt").mkdir()
        for output, inputs in self.sets.items():
            assert self.t.run("--reversible", "--rule=/g/plain=sum", "-o", output, *inputs) == 0

    def merge(self, fault, env):
        how = {"ranks": self.ranks, "env": env | self.variables}
        with fault.start(self.t, *self.words, **how) as process:
            pass
        return process.returncode

    def check_promise(self):
        """Returns the files that stand."""
        now = self.snapshot()
        assert all(now.get(name) == data for name, data in self.before.items()), "a file changed"
        standing = sorted(self.t.folder.glob("job/files/[!.]*"))
        for path in standing:
            same_file(self.t.folder / "raw" / path.name, path)
        return standing

    def before_rerun(self, standing):
        for path in standing:
            path.unlink()

    def check(self, fault):
        status = self.run(fault)
        assert fault.hit(), "the call never came"
        standing = self.check_promise()
        assert status != 0 or len(standing) == len(self.wanted), "success without the files"
        if fault.effect != "kill":
            assert status in (0, 1) and self.t.said.count("h5concat: error:") == status, self.t.said
            assert status == 0 or fault.effect != "short", "a short transfer is no failure"
        if status != 0:
            self.before_rerun(standing)
            assert self.t.run(*self.words, env=self.variables) == 0, f"the rerun: {self.t.said}"
        assert tuple(path.name for path in self.check_promise()) == self.wanted
        assert fault.kind == "unlink" or not list(self.t.folder.rglob("*.tmp")), "left behind"
        return "redone" if status else "unharmed"


class RestoreSweep(SplitSweep):
    """The second of two tasks gets its file."""

    wanted = ("c1.1.h5",)
    words = ("restore",)
    kinds = SplitSweep.kinds - {"fsync"}  # a buffer does not outlast its node's crash

    def prepare(self):
        super().prepare()
        self.variables = {
            "H5CONCAT_DIR": f"{self.t.folder}/job/files",
            "SLURM_H5CONCAT_CHECKPOINT_SPEC": f"{self.t.folder}/ckpt/c{{step}}.{{rank}}.h5",
            "SLURM_H5CONCAT_CHECKPOINT_CHOICE": f"task:{self.t.folder}/ckpt/c1.h5",
            "SLURM_PROCID": "1",
            "SLURM_STEP_NUM_TASKS": "2",
        }

    def before_rerun(self, standing):
        pass


class ChoiceSweep(RestoreSweep):
    """A checkpoint that cannot be read must not be taken for none."""

    wanted = SplitSweep.wanted

    def prepare(self):
        SplitSweep.prepare(self)
        spec = f"--job-checkpoint={self.t.folder}/ckpt/c{{step}}.{{rank}}.h5"
        self.words = ("restore", spec, "--job-restores-all", "--job-folder=job/files")

    def before_rerun(self, standing):
        shutil.rmtree(self.t.folder / "job", ignore_errors=True)  # the next job has its own


def sweep(t, ranks, *options, kind=Sweep):
    merge = kind(t, ranks, options)
    faults = list(merge.faults())
    missed = merge.kinds - {fault.kind for fault in faults}
    assert not missed, f"the library misses some calls: {missed}"
    if os.environ.get("FAULT_SWEEP") != "all":
        seed = os.environ.get("FAULT_SEED", "0")
        print(f"# FAULT_SEED={seed}")
        random.Random(f"{seed}{ranks}{options}").shuffle(faults)
        # The rare calls are those that publish, so each kind gets an equal share.
        seen, turn = collections.Counter(), {}
        for fault in faults:
            seen[fault.kind] += 1
            turn[fault] = seen[fault.kind]
        faults = sorted(faults, key=turn.get)[: SAMPLE_SIZE[ranks]]
    outcomes, broken = collections.Counter(), []
    for fault in faults:
        try:
            outcomes[merge.check(fault)] += 1
        except Exception as failure:
            broken.append(f"{fault.plan} {fault.hit()}: {failure!r}")
    print(f"# {len(faults)} faults: {dict(collections.Counter(f.kind for f in faults))}")
    print(f"# outcomes: {dict(outcomes)}")
    assert not broken, "\n".join(broken)


@case
def create_alone(t):
    sweep(t, 0)


@case
def append_alone(t):
    sweep(t, 0, "-a")


@case
def remove_inputs_alone(t):
    sweep(t, 0, "--remove-inputs", "--force")


@case
def create_on_two_ranks(t):
    sweep(t, 2)


@case
def append_on_two_ranks(t):
    sweep(t, 2, "-a")


@case
def remove_inputs_on_two_ranks(t):
    sweep(t, 2, "--remove-inputs")


@case
def create_parts_alone(t):
    sweep(t, 0, kind=PartsSweep)


@case
def replace_parts_alone(t):
    sweep(t, 0, "--remove-inputs", "--force", kind=PartsSweep)


@case
def replace_parts_on_two_ranks(t):
    sweep(t, 2, "--remove-inputs", "--force", kind=PartsSweep)


@case
def live_alone(t):
    sweep(t, 0, kind=LiveSweep)


@case
def live_on_two_ranks(t):
    sweep(t, 2, kind=LiveSweep)


@case
def finish_an_array(t):
    sweep(t, 0, kind=ArraySweep)


@case
def reversibly_alone(t):
    sweep(t, 0, "-a", "--reversible", "--remove-inputs", kind=ReversibleSweep)


@case
def reversibly_on_two_ranks(t):
    sweep(t, 2, "--reversible", "--remove-inputs", kind=ReversibleSweep)


@case
def split_alone(t):
    sweep(t, 0, kind=SplitSweep)


@case
def split_on_two_ranks(t):
    sweep(t, 2, kind=SplitSweep)


@case
def choose_a_checkpoint(t):
    sweep(t, 0, kind=ChoiceSweep)


@case
def restore_a_tasks_file(t):
    sweep(t, 0, kind=RestoreSweep)


main()
