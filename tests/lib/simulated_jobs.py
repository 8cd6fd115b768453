"""Jobs that run simulation.py on the cluster, through the plugin or through h5concat run."""

import shutil

from cluster import wait_for
from snapshots import SIMULATION, SNAPSHOTS

RUN = "/srv/opt/h5concat run --buffer-dir=/mnt/bb"
RUN_MERGE = f"{RUN} -o out/ '{SNAPSHOTS}'"
PLUGIN_MERGE = (f"--h5-concat={SNAPSHOTS}", "--h5-concat-output=out/")

# Open MPI leaks, and Slurm holds a requeued job back for as long as its credential lasts.
PREFIX = ("env", "ASAN_OPTIONS=detect_leaks=0")
QUICK_REQUEUE = "AuthInfo=socket=/srv/munge/socket,cred_expire=5"


def simulate(c, *options):
    shutil.copy(SIMULATION, c.root / "opt")
    return f"srun python3 /srv/opt/simulation.py {' '.join(options)}"


def submit(c, script, *options, **how):
    return c.submit(*options, script=script, prefix=PREFIX, **how)


def wait_until_held(c, ranks=3):
    for rank in range(ranks):
        c.wait_for_file(f"held{rank}")


def status_shows(c, job, *words):
    def said():
        return c.run("user", "env", "-C", "/", "h5concat", "status", job.id, check=False).stdout

    wait_for(lambda: all(word in said() for word in words), words)


def exit_code(c, job):
    return (
        c.run("root", "scontrol", "-o", "show", "job", job.id)
        .stdout.split(" ExitCode=")[1]
        .split()[0]
    )
