"""A real three-node Slurm for the plugin's tests, and the jobs that they submit to it."""

import contextlib
import json
import os
import pathlib
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time

import h5py

import tap
from faults import LIBRARY
from harness import BUILD, MPI_FAMILY, SOURCE, STAGED, equal, write_file

USER_ID = 4242
FINAL_STATES = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL"}
DAEMONS = ("slurmctld", "n1", "n2", "n3")
# Each task puts one file in its node's buffer.
WRITE_OWN = 'cp /srv/in/rank$SLURM_PROCID.h5 "$H5CONCAT_DIR"'
WRITE = f"srun sh -c '{WRITE_OWN}'"
WRITE_NAMESAKES = "srun sh -c 'cp -p /srv/in/rank$SLURM_PROCID.h5 $H5CONCAT_DIR/data.h5'"
REFUSED = ("--h5-concat=rank{rank}.h5", "--h5-concat-options=--expect 4")  # for three files
# In an emulated machine, looking for networks and accelerators takes most of a merge's time.
LEAN_MPI = ("OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader,tcp", "HWLOC_PLUGINS_PATH=/nowhere")


def until_exists(*paths):
    return f"until [[ {' && '.join(f'-e {path}' for path in paths)} ]]; do sleep 0.05; done"


UNTIL_GO = until_exists("~/go")


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result


class Job:
    def __init__(self, cluster, number):
        self.cluster, self.id = cluster, number

    def state(self):
        states = self.cluster.run("root", "squeue", "-h", "-t", "all", "-o", "%A %T").stdout
        return dict(line.split() for line in states.splitlines())[self.id]

    def wait(self):
        """Until all its epilogs have ended."""
        wait_for(lambda: self.state() in FINAL_STATES, f"the end of job {self.id}")
        return self

    @property
    def said(self):
        logs = [self.cluster.home / f"{kind}-{self.id}.out" for kind in ("slurm", "h5concat")]
        return "".join(log.read_text(errors="replace") for log in logs if log.exists())

    @property
    def status(self):
        return json.loads((self.cluster.home / f"h5concat-{self.id}.json").read_text())

    @property
    def folder(self):
        return self.cluster.home / f"h5concat-{self.id}"

    @property
    def parts(self):
        """Where its raw files are rescued to."""
        return self.folder.with_suffix(".parts")

    def left_in_buffer(self, node, name):
        return f"/mnt/bb/h5concat-{self.id}/files/{name}" in self.cluster.buffered(node)

    def ended(self, result, *words, stage=None):
        self.wait()
        assert self.status["result"] == result, f"{self.state()}: {self.said}"
        assert stage in (None, self.status["stage"]), self.status
        for word in words:
            assert word in self.said, f"{word!r} is not in the job's output: {self.said}"
        return self


class Syslog:
    """The cluster's /dev/log. It is read all the time, since a sender blocks once it is full."""

    def __init__(self, path):
        self.lines, self.lock = [], threading.Lock()
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.socket.setblocking(False)
        path.chmod(0o666)
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        while select.select([self.socket], [], []):
            self.receive()

    def receive(self):
        with self.lock, contextlib.suppress(BlockingIOError):
            while True:
                self.lines.append(self.socket.recv(4096).decode(errors="replace"))

    def take(self):
        """The plugin's lines since the last call."""
        self.receive()
        with self.lock:
            lines, self.lines = self.lines, []
        return [line for line in lines if " h5concat: " in line]


class Cluster:
    def __init__(self, root):
        self.root, self.home = root, root / "home"
        self.syslog = None
        self.base_settings = ""

    def command(self, *words):
        return [SOURCE / "scripts/cluster", *map(str, words)]

    def run(self, *words, check=True, stdin="", env=None):
        done = subprocess.run(
            self.command(*words),
            env=os.environ | {"CLUSTER": str(self.root)} | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=240,
            check=False,
        )
        assert done.returncode == 0 or not check, f"{words}: {done.stdout}{done.stderr}"
        return done

    def background(self, *words):
        """A context, at whose end the command's input closes."""
        env = os.environ | {"CLUSTER": str(self.root)}
        return subprocess.Popen(
            self.command(*words), env=env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def start(self, slurm_conf, files, variables):
        extra = self.root.parent / "extra"
        extra.mkdir()
        for name, text in {"README": "", **files}.items():
            (extra / name).write_text(text)
            (extra / name).chmod(0o755 if text.startswith("#!") else 0o644)
        self.run("up", BUILD, env={"EXTRA_CONF": slurm_conf, "EXTRA_ETC": str(extra)} | variables)
        for library in (LIBRARY, STAGED):
            shutil.copy(library, self.root / "opt")
        self.base_settings = (self.root / "etc/h5concat.conf").read_text()
        self.base_settings += "env=ASAN_OPTIONS=detect_leaks=0\n"
        (self.root / "in").mkdir()
        for rank in range(12):
            write_file(self.root / f"in/rank{rank}.h5", {"x": [rank]})
        self.syslog = Syslog(self.root / "log/syslog")

    def configure(self, *lines):
        (self.root / "etc/h5concat.conf").write_text(self.base_settings + "\n".join(lines) + "\n")

    def both_stages(self, *lines):
        """Configures each stage in turn, with these settings, and yields its name."""
        for stage in ("step", "epilog"):
            self.configure(f"stage={stage}", *lines)
            yield stage

    def script(self, name, text):
        """Installs a program for all nodes, and returns its path there."""
        (self.root / "opt" / name).write_text(f"#!/bin/bash\n{text}\n")
        (self.root / "opt" / name).chmod(0o755)
        return f"/srv/opt/{name}"

    def submit(self, *options, script=WRITE, nodes=3, user="user", prefix=()):
        words = [*prefix, "sbatch", "--parsable", f"--nodes={nodes}", *options]
        return Job(self, self.run(user, *words, stdin=f"#!/bin/bash\n{script}\n").stdout.strip())

    def doctor(self, *variables):
        variables += (
            "HOME=/tmp",
            "ASAN_OPTIONS=detect_leaks=0",  # Open MPI leaks
            "H5CONCAT_HELPER=/srv/opt/h5concat-job",
            "H5CONCAT_PRESETS=/srv/opt/rules",
        )
        return self.run("node", 1, "env", *variables, "h5concat", "doctor", check=False)

    def last_job(self):
        numbers = self.run("root", "squeue", "-h", "-t", "all", "-o", "%A").stdout.split()
        return Job(self, max(numbers, key=int))

    def wait_for_file(self, name):
        wait_for((self.home / name).exists, name)

    def buffered(self, node):
        """The paths in a node's buffer."""
        return self.run("node", node, "find", "/mnt/bb", "-mindepth", "1").stdout.splitlines()

    def running(self, node):
        """The user's processes on a node."""
        return self.run("node", node, "pgrep", "-a", "-u", USER_ID, check=False).stdout

    def empty_buffers(self):
        for node in (1, 2, 3):
            self.run("node", node, "find", "/mnt/bb", "-mindepth", "1", "-delete")

    def wait_for_empty_queue(self):
        wait_for(lambda: not self.run("root", "squeue", "-h").stdout, "an empty queue")

    def check_unharmed(self):
        """No node is drained, and nothing of a job's is left on any."""
        self.wait_for_empty_queue()
        states = self.run("root", "sinfo", "-h", "-N", "-p", "p", "-o", "%T").stdout
        assert re.fullmatch(r"((idle|planned)\n){3}", states), states
        for node in (1, 2, 3):
            assert self.buffered(node) == [], self.buffered(node)
            if left := self.running(node):  # a process that was killed takes a moment to go
                wait_for(lambda n=node: not self.running(n), f"the end of {left}", seconds=10)
        hidden = list(self.home.rglob(".*h5concat*"))
        assert not hidden, hidden

    def daemon_log(self, name):
        return (self.root / f"log/{name}.log").read_text(errors="replace")

    def diagnosis(self, log_starts):
        """What Slurm and the jobs have to say of the present case."""
        fields = "job %A: %T, reason %r, on %N"
        jobs = self.run("root", "squeue", "-h", "-t", "all", "-S", "i", "-o", fields, check=False)
        nodes = self.run("root", "sinfo", "-h", "-p", "p", "-o", "%N: %T, reason %E", check=False)
        sections = [("latest jobs", jobs.stdout + jobs.stderr, 3), ("nodes", nodes.stdout, 3)]
        outputs = sorted(self.home.glob("*.out"), key=lambda path: path.stat().st_mtime)
        sections += [(path.name, path.read_text(errors="replace"), 10) for path in outputs[-2:]]
        sections += [(f"{d}.log", self.daemon_log(d)[log_starts[d] :], 6) for d in DAEMONS]
        return "\n".join(
            f"{title}| {line}"
            for title, text, most in sections
            for line in text.splitlines()[-most:]
        )

    @contextlib.contextmanager
    def fresh(self):
        self.configure()
        self.syslog.take()
        log_starts = {name: len(self.daemon_log(name)) for name in DAEMONS}
        try:
            yield self
            self.check_unharmed()
        except tap.Skip:
            raise
        except Exception as failure:
            failure.add_note(self.diagnosis(log_starts))
            raise
        finally:
            for partition in ("p", "q"):
                self.run("root", "scancel", f"--partition={partition}")
            self.wait_for_empty_queue()
            self.empty_buffers()
            for path in self.home.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def holds_ranks(path, count=3):
    with h5py.File(path) as merged:
        equal(merged["x"], range(count))


def holds_raw_files(folder, ranks=range(3)):
    assert sorted(path.name for path in folder.iterdir()) == [f"rank{r}.h5" for r in ranks]
    for rank in ranks:
        equal(h5py.File(folder / f"rank{rank}.h5")["x"], [rank])


def why_no_cluster():
    if os.geteuid() != 0:
        return "the cluster's namespaces need root"
    if MPI_FAMILY == "none":
        return "the cluster's jobs run on several nodes, and this build has no MPI"
    if not shutil.which("slurmctld", path="/usr/sbin"):
        return "Slurm's daemons are not installed"
    return None


def main(slurm_conf="", files=None, why_not=None, env=(), **variables):
    """`env` is for the plugin's merges, and the variables are those of scripts/cluster."""
    if why_not := why_no_cluster() or why_not:
        print("1..0 # SKIP", why_not)
        sys.exit(0)
    # Not in /tmp, which may be a tmpfs: the plugin takes that for a folder that no nodes share.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        cluster = Cluster(pathlib.Path(folder) / "cluster")
        try:
            cluster.start(slurm_conf, files or {}, variables)
            cluster.base_settings += "".join(f"env={variable}\n" for variable in env)
            tap.run(cluster.fresh)
        finally:
            cluster.run("down")
