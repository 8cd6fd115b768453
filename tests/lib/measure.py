"""Watches a run from outside: its time, its memory, and the calls that it makes."""

import collections
import subprocess
import sys
import tempfile

from harness import BUILD

SPARE_MB = 150  # that a rank may use beyond -b

Cost = collections.namedtuple("Cost", "seconds cpu_seconds peak_mb")

# A child starts with its parent's peak, so a small parent has to stand in between.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
assert done.returncode == 0, done.stderr
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def cost_of(command):
    """The peak is that of the largest process."""
    stopwatch = [sys.executable, "-I", "-S", "-c", STOPWATCH]
    figures = subprocess.check_output([*stopwatch, *map(str, command)], stdin=subprocess.DEVNULL)
    return Cost(*map(float, figures.split()))


def calls_of(t, library, *arguments, env=None, **how):
    """Merges with tests/scale/`library`.c preloaded, and returns the words of each line logged."""
    path = BUILD / f"tests/scale/.libs/{library}.so"
    assert path.exists(), f"{path} is missing; make check builds it"
    with tempfile.NamedTemporaryFile("r") as log:
        own = {"LD_PRELOAD": str(path), f"{library.upper()}_LOG": log.name}
        t.out.unlink(missing_ok=True)
        assert t.run("-o", t.out, *arguments, env=own | (env or {}), **how) == 0, t.said
        return [line.split() for line in log]
