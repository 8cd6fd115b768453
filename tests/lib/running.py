"""h5concat run on one machine, with a buffer of the case's own."""

import contextlib
import json
import os
import subprocess
import sys

from faults import wait_until
from snapshots import SIMULATION


def run_words(t, *options):
    (t.folder / "buffer").mkdir(exist_ok=True)
    return ["run", "--buffer-dir=buffer", *options, "--"]


def simulation(*options, ranks=2):
    return [sys.executable, SIMULATION, "{dir}", f"--ranks={ranks}", *options]


def buffered(t):
    return sorted(path.name for path in (t.folder / "buffer").rglob("*.h5"))


def status_of(t):
    (path,) = t.folder.glob("h5concat-*.json")
    return json.loads(path.read_text())


def is_tidy(t):
    left = [*(t.folder / "buffer").iterdir(), *t.folder.rglob(".*h5concat*")]
    assert not left, left


@contextlib.contextmanager
def started(t, *words, until="held0", **how):
    """Yields the process once that file exists. At the end, ./go does, and t.said is set."""
    process = subprocess.Popen(
        t.command(*words),
        cwd=t.folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **how,
    )
    try:
        wait_until(lambda: (t.folder / until).exists() or process.poll() is not None, until)
        assert process.poll() is None, process.stdout.read()
        yield process
    finally:
        (t.folder / "go").touch()
        t.said = process.communicate(timeout=120)[0]


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as listed:
        return [int(child) for child in listed.read().split()]


def command_line(pid):
    with open(f"/proc/{pid}/cmdline", "rb") as words:
        return os.fsdecode(words.read())
