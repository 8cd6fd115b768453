"""What the engine's tests share: writing inputs, running h5concat, and comparing with h5py."""

import contextlib
import os
import pathlib
import re
import shlex
import subprocess
import tempfile

import h5py
import numpy as np

import tap
from undoing import undo_aside

PROGRAM = os.environ["H5CONCAT"]
BUILD = pathlib.Path(PROGRAM).parent
STAGED = BUILD / "tests/sites/.libs/staged.so"
SOURCE = pathlib.Path(__file__).resolve().parents[2]
MPI_FAMILY = os.environ.get("MPI_FAMILY", "openmpi")
MPIEXEC = [os.environ.get("MPIEXEC", "mpiexec"), *["--oversubscribe"] * (MPI_FAMILY == "openmpi")]
SRUN_MPI = "--mpi=" + ("pmix" if MPI_FAMILY == "openmpi" else "pmi2")
RANK = "${PMIX_RANK:-$PMI_RANK}"  # for a shell that a launcher starts
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
os.environ.update(OMPI_MCA_orte_execute_quiet="1")
os.environ.pop("SLURM_JOB_ID", None)  # it turns --verify on


def real_data(name):
    """A folder of files that other people's software wrote."""
    if not os.environ.get("H5CONCAT_TEST_DATA"):
        raise tap.Skip("H5CONCAT_TEST_DATA does not name the folder of real files")
    return pathlib.Path(os.environ["H5CONCAT_TEST_DATA"]) / name


def need_mpi():
    if MPI_FAMILY == "none":
        raise tap.Skip("this build has no MPI")


def write_file(path, content, **file_options):
    """A key of `content` is 'path' for a dataset or link, and 'path@name' for an attribute."""
    with h5py.File(path, "w", **file_options) as file:
        for key, value in content.items():
            owner, _, attribute = key.partition("@")
            if not attribute:
                file[key] = value
            else:
                (file[owner] if owner in file else file.create_group(owner)).attrs[attribute] = (
                    value
                )


class Trial:
    """One case's scratch folder, and its runs of the program."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out.h5"
        self.said = ""

    @property
    def said(self):
        """The last run's output, without mpiexec's own remarks on a failure."""
        return re.sub(r"(?s)-{74}\n.*?-{74}\n|\[\S+\] PMIX ERROR[^\n]*\n", "", self.transcript)

    @said.setter
    def said(self, text):
        self.transcript = text

    def files(self, *contents, name="rank{}.h5", **file_options):
        paths = [self.folder / name.format(rank) for rank in range(len(contents))]
        for path, content in zip(paths, contents):
            write_file(path, content, **file_options)
        return paths

    def command(self, *arguments, ranks=0, prefix=()):
        """In a build without MPI, the one process must give what the ranks would."""
        launcher = [*MPIEXEC, "-n", str(ranks)] if ranks and MPI_FAMILY != "none" else []
        # Open MPI leaks in modules that it has unloaded, which no suppression can name.
        with_mpi = ["env", "LSAN_OPTIONS=detect_leaks=0"] if ranks else []
        return [*prefix, *with_mpi, *launcher, PROGRAM, *map(str, arguments)]

    def run(self, *arguments, env=None, **how):
        """Returns the exit status. `ranks` runs it under mpiexec, and `prefix` under a command."""
        done = subprocess.run(
            ["timeout", "-k", "2", "240", *self.command(*arguments, **how)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        self.said = done.stdout + done.stderr
        assert done.returncode in (0, 1, 2), f"crash or hang ({done.returncode}): {self.transcript}"
        for sign in ("HDF5-DIAG", "Sanitizer", "runtime error:", "internal fault"):
            assert sign not in self.said, self.said
        return done.returncode

    def merge(self, *arguments, **how):
        """Merges into a fresh out.h5, which must succeed, and returns that open."""
        self.out.unlink(missing_ok=True)
        if os.environ.get("H5CONCAT_TEST_UNDO"):
            undo_aside(self, arguments, how)
        assert self.run("-o", self.out, *arguments, **how) == 0, f"refused: {self.said}"
        return h5py.File(self.out)

    def says(self, *words):
        said = self.said.replace(str(self.folder), "")  # its random name may hold a word
        for word in words:
            assert word in said, f"the message does not name {word!r}: {self.said}"

    def advice(self):
        """The rules that the last run offered, as arguments that a shell would make of them."""
        offered = re.findall(r"--rule (?:'[^']*'|\\')+", self.said)
        assert offered, f"no rule is offered: {self.said}"
        return shlex.split(" ".join(offered))

    def refuse(self, *arguments, naming, status=1, **how):
        """The merge must fail with one message that has these words, and change no name."""
        before = set(self.folder.iterdir())
        assert self.run("-o", self.out, *arguments, **how) == status, f"not refused: {self.said}"
        assert self.said.count("h5concat: error:") == 1, self.said
        self.says(*naming)
        assert set(self.folder.iterdir()) == before, "files were left behind or removed"


def equal(got, expected):
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape, f"shape {got.shape}, expected {expected.shape}"
    same_bits = got.dtype == expected.dtype != object and got.tobytes() == expected.tobytes()
    assert same_bits or got.tolist() == expected.tolist(), (
        f"{got.ravel()[:8]}, expected {expected.ravel()[:8]}"
    )


def datasets(file):
    found = []
    file.visititems(lambda name, o: found.append(name) if isinstance(o, h5py.Dataset) else None)
    return found


def is_concatenation(merged, paths):
    """Every dataset of the inputs stands in `merged`, rows in order, its type unchanged."""
    inputs = [h5py.File(path) for path in paths]
    for name in datasets(inputs[0]):
        assert merged[name].dtype == inputs[0][name].dtype, f"{name}: the type changed"
        equal(merged[name][()], np.concatenate([file[name][()] for file in inputs]))


def column(values, dtype="u4"):
    return np.array(values, dtype).reshape(-1, 1)


def write_subrun(path, subrun, events=300):
    """Detector tables in NOvA's layout: an event table, and groups with rows for some events."""
    rng = np.random.default_rng(subrun)
    evt = np.cumsum(rng.integers(1, 9, events))
    with h5py.File(path, "w") as file:
        for name, mean in (("spill", None), ("rec.hits", 20), ("rec.tracks", 0.5), ("empty", 0)):
            keys = evt if mean is None else np.repeat(evt, rng.poisson(mean, events))
            columns = {
                "run": column(np.full(len(keys), 11981)),
                "subrun": column(np.full(len(keys), subrun)),
                "evt": column(keys),
                "energy": column(rng.random(len(keys)), "f4"),
            }
            for label, values in columns.items():
                file.create_dataset(
                    f"{name}/{label}",
                    data=values,
                    chunks=(128, 1),
                    maxshape=(None, 1),
                    compression="gzip",
                )


def subruns(t, count=4, events=300):
    paths = [t.folder / f"subrun{number}.h5" for number in range(count)]
    for number, path in enumerate(paths):
        write_subrun(path, number, events)
    return paths


def expected_keys(paths, group):
    """For each row of `group`, the row of the merged /spill with the same file and evt."""
    keys, start = [], 0
    for file in map(h5py.File, paths):
        row_of = {evt: start + row for row, evt in enumerate(file["spill/evt"][:, 0].tolist())}
        keys += [row_of[evt] for evt in file[group]["evt"][:, 0].tolist()]
        start += len(row_of)
    return column(keys, "i8")


def is_keyed_concatenation(merged, paths):
    is_concatenation(merged, paths)
    assert set(merged) == set(h5py.File(paths[0]))
    for group in merged:
        equal(merged[group]["evt.seq"], expected_keys(paths, group))


@contextlib.contextmanager
def trial():
    with tempfile.TemporaryDirectory() as folder:
        yield Trial(pathlib.Path(folder).resolve())


def main():
    tap.run(trial)
