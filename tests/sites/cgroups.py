"""Jobs that Slurm confines with cgroup v2. This runs in scripts/guest, by make check-sites."""

import h5py
import numpy as np

from cluster import LEAN_MPI, WRITE, holds_ranks, holds_raw_files, main
from harness import RANK, is_concatenation, write_file
from tap import case

MIB = 1 << 20
SLURMD = "/sys/fs/cgroup/system.slice/slurmd-n1.service"
ENGINE = 'exec /srv/opt/h5concat "$@"'
HOG = "exec tail /dev/zero"  # which looks for the end of a line


def large_files(c):
    """More than the limits below, where no cgroup is charged for them."""
    paths = [c.root / f"in/large{rank}.h5" for rank in range(2)]
    for rank, path in enumerate(paths):
        write_file(path, {"x": np.random.default_rng(rank).random(12 * MIB)})
    return paths


def oom_kills(c):
    return c.run("root", "grep", "oom_kill", "/proc/vmstat").stdout


def spy(c):
    return "engine=" + c.script("spy", f"hostname >~/{RANK}.rank; {ENGINE}")


def hosts_of_ranks(c):
    return sorted(path.read_text().strip() for path in c.home.glob("*.rank"))


@case
def last_step_fits_the_jobs_memory(c):
    paths, before = large_files(c), oom_kills(c)
    c.configure("stage=step", spy(c))
    job = c.submit("--mem=64", "-c2", "--h5-concat=/srv/in/large{rank}.h5", script="true", nodes=2)
    is_concatenation(h5py.File(job.ended("merged").folder / "large.h5"), paths)
    assert hosts_of_ranks(c) == ["n1", "n2"] and oom_kills(c) == before


@case
def epilog_fits_the_limits_of_slurmd(c):
    paths, before = large_files(c), oom_kills(c)
    c.configure("stage=epilog", spy(c))
    limit = f"echo $0 >{SLURMD}/memory.max; echo $1 >{SLURMD}/cpuset.cpus"
    c.run("node", 1, "sh", "-c", limit, 128 * MIB, 0)
    try:
        job = c.submit("-c2", "--h5-concat=/srv/in/large{rank}.h5", script="true", nodes=1)
        is_concatenation(h5py.File(job.ended("merged").folder / "large.h5"), paths)
    finally:
        c.run("node", 1, "sh", "-c", limit, "max", "0-1")
    assert hosts_of_ranks(c) == ["n1"], hosts_of_ranks(c)
    assert oom_kills(c) == before


@case
def kill_in_the_last_step_is_told_and_the_epilog_goes_on(c):
    greedy = c.script("greedy", f"[[ $HOSTNAME$SLURM_STEP_ID != n2?* ]] || {HOG}; {ENGINE}")
    c.configure(f"engine={greedy}")
    job = c.submit("--mem=64", "--h5-concat", nodes=2)
    job.ended("merged", "kernel killed the merge for lack of memory", stage="epilog")
    holds_ranks(job.folder / "rank.h5", 2)


@case
def kill_in_the_epilog_is_told_and_spares_slurmd(c):
    c.configure("stage=epilog", "engine=" + c.script("greedy", HOG))
    c.run("node", 1, "sh", "-c", f"echo {128 * MIB} >{SLURMD}/memory.max")
    try:
        job = c.submit("--h5-concat", script=WRITE, nodes=1)
        holds_raw_files(job.ended("failed", "kernel killed the merge").parts, [0])
    finally:
        c.run("node", 1, "sh", "-c", f"echo max >{SLURMD}/memory.max")
    c.run("node", 1, "pgrep", "-x", "slurmd")


main(
    "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n"
    "SelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=200\nMessageTimeout=60",
    env=LEAN_MPI,
    CGROUPS="yes",
)
