"""Measures live merges and job arrays, and prints the tables of docs/performance.md.

The first needs no Slurm. The others start the tests' cluster, and so need root.
"""

import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import time

import h5py

import cluster
from harness import PROGRAM, equal, trial
from simulated_jobs import PLUGIN_MERGE, RUN_MERGE, status_shows
from snapshots import SNAPSHOTS
from tap import case

WRITER = pathlib.Path(__file__).with_name("paced_writer.py")
BUFFER_MB, SET_MB, STEPS = 32, 8, 40  # on each node
IDLE_SECONDS = 30


def row(*cells):
    print("# |", " | ".join(map(str, cells)), "|", flush=True)


def times_in(folder):
    """For each moment that the writers note, when the last of them came to it."""
    notes = [map(float, path.read_text().split()) for path in folder.glob("times.*")]
    return [max(moments) for moments in zip(*notes)]


def program_seconds(ranks, *options):
    """It computes for about a second, and then writes 16 MB from each rank."""
    writer = f"{sys.executable} {WRITER} {{dir}} 10 16 0 100000000"
    script = "".join(f"RANK={rank} {writer} & " for rank in range(ranks)) + "wait"
    with trial() as t:
        words = ["run", "--buffer-dir=/dev/shm", f"--expect={ranks}", *options, SNAPSHOTS]
        subprocess.run(
            [PROGRAM, *words, "--", "sh", "-c", script],
            cwd=t.folder,
            check=True,
            capture_output=True,
        )
        times = times_in(t.folder)
    return times[-1] - times[0]


def print_slowdown():
    cores = len(os.sched_getaffinity(0))
    row("Cores", "Without `--live`", "With", "Ratio")
    for title, ranks in (("One to spare", max(1, cores - 1)), ("All busy", cores)):
        pairs = [(program_seconds(ranks), program_seconds(ranks, "--live")) for _ in range(5)]
        plain, live = map(statistics.median, zip(*pairs))
        ratio = statistics.median(live / plain for plain, live in pairs)
        row(title, f"{plain:.1f} s", f"{live:.1f} s", f"{ratio:.2f}")


def both_ways(c, program):
    """Yields the name of each, and its job."""
    shutil.copy(WRITER, c.root / "opt")
    task = f"srun python3 /srv/opt/{WRITER.name}"
    script = f"{task} $H5CONCAT_DIR {program}"
    yield "The plugin", c.submit(*PLUGIN_MERGE, "--h5-concat-live", script=script)
    shutil.rmtree(c.home / "out", ignore_errors=True)
    yield "`h5concat run`", c.submit(script=f"{RUN_MERGE} --live -- {task} {{dir}} {program}")


@case
def a_job_that_writes_ten_times_its_buffer(c):
    for node in (1, 2, 3):
        c.run("node", node, "mount", "-t", "tmpfs", "-o", f"size={BUFFER_MB}m", "small", "/mnt/bb")
    row("Through", "Written", "A set's merge", "Its wait, at most", "The nodes stay")
    try:
        for title, job in both_ways(c, f"{STEPS} {SET_MB} 1"):
            status, left = job.ended("merged").status, time.time()
            assert len(status["outputs"]) == STEPS and job.state() == "COMPLETED"
            times, merges, waits = times_in(c.home), [], []
            for step in range(STEPS - 1):
                manifest = c.home / f"out/snap_{step}.h5.json"
                merges.append(sum(json.loads(manifest.read_text())["seconds"].values()))
                waits.append(manifest.stat().st_ctime - times[step + 2] - merges[-1])
            written = status["bytes_in"] / (3 * BUFFER_MB * 1e6)
            seconds = (statistics.median(merges), max(waits), left - times[-1])
            row(title, f"{written:.0f} buffers", *(f"{figure:.2f} s" for figure in seconds))
    finally:
        c.wait_for_empty_queue()
        for node in (1, 2, 3):
            c.run("node", node, "umount", "/mnt/bb")


def own_processes(c):
    """The nanoseconds that ours have run on the first node, and the live rank's peak memory."""
    pids = [line.split()[0] for line in c.running(1).splitlines() if "h5concat" in line]
    script = "for pid; do cat /proc/$pid/task/*/schedstat; done"
    lines = c.run("node", 1, "sh", "-c", script, "sh", *pids).stdout.splitlines()
    (rank,) = (line.split()[0] for line in c.running(1).splitlines() if "--job-live" in line)
    peak = c.run("node", 1, "grep", "VmHWM", f"/proc/{rank}/status").stdout.split()[1]
    return sum(int(line.split()[0]) for line in lines), int(peak) / 1000


@case
def the_cost_of_waiting(c):
    row("Through", "Of a core, on the script's node", "The rank's peak memory")
    for title, job in both_ways(c, f"3 128 0,0,{3 * IDLE_SECONDS}"):
        status_shows(c, job, "1 published")
        before, _ = own_processes(c)
        time.sleep(IDLE_SECONDS)
        after, peak_mb = own_processes(c)
        row(title, f"{(after - before) / IDLE_SECONDS / 1e9:.2%}", f"{peak_mb:.0f} MB")
        c.run("user", "scancel", job.id)
        job.wait()


@case
def an_array_of_a_thousand_tasks(c):
    row("Tasks", "The whole array", "Its merge")
    for tasks in (100, 1000):
        script = "n=$SLURM_ARRAY_TASK_ID; cp /srv/in/rank$((n % 12)).h5 $H5CONCAT_DIR/r$n.h5"
        options = (f"--array=0-{tasks - 1}", "--h5-concat-output=all-%A.h5", "--output=/dev/null")
        start = time.monotonic()
        array = c.submit(*options, script=script, nodes=1)
        while c.run("root", "squeue", "-h").stdout:
            time.sleep(1)
        seconds = time.monotonic() - start
        equal(h5py.File(c.home / f"all-{array.id}.h5")["x"], [task % 12 for task in range(tasks)])
        row(tasks, f"{seconds:.0f} s", f"{array.status['seconds']:.2f} s")


if len(sys.argv) == 1:
    print_slowdown()
cluster.main("KillWait=30")
