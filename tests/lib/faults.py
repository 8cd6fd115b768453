"""Runs h5concat with tests/safety/faults/inject.c preloaded."""

import collections
import contextlib
import os
import pathlib
import subprocess
import tempfile
import time

from harness import BUILD

LIBRARY = BUILD / "tests/safety/faults/.libs/inject.so"

Call = collections.namedtuple("Call", "rank pid kind effect name")


class Fault:
    """What befalls a rank's `number`th call of a kind, on files with `name` in their name."""

    def __init__(self, kind="none", number=1, effect="none", rank=0, name=""):
        self.plan = f"{rank} {kind} {number} {effect}"
        self.kind, self.effect, self.name = kind, effect, name
        self.calls = []

    @contextlib.contextmanager
    def environment(self, folder):
        assert LIBRARY.exists(), f"{LIBRARY} is missing; make check builds it"
        with tempfile.TemporaryDirectory() as outside:
            self.log = pathlib.Path(outside) / "calls"
            self.log.touch()
            yield {
                "LD_PRELOAD": str(LIBRARY),
                "FAULT": self.plan,
                "FAULT_FOLDER": str(folder),
                "FAULT_LOG": str(self.log),
                "FAULT_NAME": self.name,
            }
            self.hit()

    def hit(self):
        """The call that was spoilt, if it has come."""
        if self.log.exists():
            lines = self.log.read_text(errors="replace").split("\n")[:-1]
            self.calls = [Call(*line.split(" ", 4)) for line in lines]
        return next((call for call in self.calls if call.effect != "-"), None)

    def wait_for_ranks(self):
        """Once one is killed, the launcher may end before another has let go of its files."""
        wait_until(lambda: all(map(has_ended, {c.pid for c in self.calls})), "the ranks have ended")

    def run(self, t, *arguments, **how):
        with self.environment(t.folder) as env:
            status = t.run(*arguments, env=env, **how)
        assert self.effect == "none" or self.hit(), f"the call {self.plan} never came"
        return status

    @contextlib.contextmanager
    def start(self, t, *arguments, env=None, **how):
        """Yields the process. At the end, it has ended and t.said holds its words."""
        with self.environment(t.folder) as own:
            process = subprocess.Popen(
                t.command(*arguments, **how),
                cwd=t.folder,
                env=os.environ | own | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
            try:
                yield process
                t.said = process.communicate(timeout=120)[0]
            finally:
                process.terminate()


def has_ended(pid):
    """A zombie's files are closed once it is its last thread."""
    try:
        status = pathlib.Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True
    return "\nState:\tZ" in status and "\nThreads:\t1\n" in status


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.005)


@contextlib.contextmanager
def paused(t, *arguments, at, number=1, name="", rank=0, **how):
    """Holds a merge before a call. Yields the process, with the held rank's id as .rank_pid."""
    fault = Fault(at, number, "wait", rank, name)
    with fault.start(t, *arguments, **how) as process:
        wait_until(lambda: fault.hit() or process.poll() is not None, f"the call {fault.plan}")
        assert fault.hit(), f"the call {fault.plan} never came: {process.stdout.read()}"
        process.rank_pid = int(fault.hit().pid)
        yield process
        fault.log.unlink()


def killed(t, *arguments, at, number=1, name="", **how):
    """Runs a merge that SIGKILL ends before a call."""
    fault = Fault(at, number, "kill", name=name)
    with fault.start(t, *arguments, **how) as process:
        pass
    assert fault.hit() and process.returncode != 0, t.said


def names(t):
    return sorted(path.name for path in t.folder.iterdir())
