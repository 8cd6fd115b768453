"""Three nodes that are clients of a network file system: GlusterFS, or as $NETWORK_FS says."""

import os
import re
import shutil
import subprocess
import time

import h5py
import numpy as np

from cluster import LEAN_MPI, REFUSED, USER_ID, WRITE, holds_ranks, holds_raw_files, main, wait_for
from harness import SRUN_MPI, equal, is_concatenation, write_file
from tap import case

KIND = os.environ.get("NETWORK_FS", "gluster")
NET = "/srv/net"


def copied(c, folder):
    """A copy of a folder of the file system, as a client sees it that has nothing cached."""
    copy = c.root / "log/copy"
    shutil.rmtree(copy, ignore_errors=True)
    c.run("fresh", "cp", "-r", f"{NET}/{folder}", "/srv/log/copy")
    return copy


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def inputs(c, *folders):
    """Six files whose rows end within pages, so that nodes write next to each other."""
    paths = [c.root / f"in/mixed/rank{rank}.h5" for rank in range(6)]
    paths[0].parent.mkdir(exist_ok=True)
    for rank, path in enumerate(paths):
        rng, rows = np.random.default_rng(rank), 50_001 + 777 * rank
        content = {f"small/c{i}": rng.integers(99, size=rows, dtype="u1") for i in range(8)}
        write_file(path, content | {"x": rng.random((rows, 3)), "small/tag": rng.random(rows)})
    for folder in folders:
        c.run("user", "cp", "-r", "/srv/in/mixed", f"{NET}/{folder}")
    return paths


def srun(folder, *arguments, variables=(), where=("-N3",)):
    """The words that run the engine by hand. Its output goes to a folder on the file system."""
    launch = ["srun", *where, SRUN_MPI, "--kill-on-bad-exit", f"--chdir={NET}/{folder}"]
    common = ["PMIX_MCA_gds=hash", "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0"]
    return ["user", "env", *common, *LEAN_MPI, *launch, "env", *variables, "h5concat", *arguments]


def merge(c, *words, **how):
    """Launches once more after Open MPI's rare crash at start."""
    done = c.run(*srun(*words, **how), check=False)
    return done if done.returncode in (0, 1, 2) else c.run(*srun(*words, **how), check=False)


def held_at(c, call, rank=0):
    """Variables under which a rank waits, at its first such call on a temp file, for `release`."""
    (c.home / "held").touch()
    os.chown(c.home / "held", USER_ID, USER_ID)
    return [
        "LD_PRELOAD=/srv/opt/inject.so",
        f"FAULT={rank} {call} 1 wait",
        f"FAULT_FOLDER={NET}",
        "FAULT_NAME=.tmp",
        "FAULT_LOG=/srv/home/held",
    ]


def wait_until_held(c):
    wait_for(lambda: " wait " in (c.home / "held").read_text(), "the merge to be held")


def release(c):
    (c.home / "held").unlink()


ALL = ["-o", "all.h5", "rank{rank}.h5"]
FIRST = ["-o", "all.h5", "rank[01].h5"]
MODES = {
    "plain": [ALL],
    "verify": [["--verify", *ALL]],
    "contiguous": [["-c", *ALL]],
    "contiguous-verify": [["-c", "--verify", "-b", "1", *ALL]],
    "append": [FIRST, ["-a", "--verify", "-o", "all.h5", "rank[2-5].h5"]],
    "force": [FIRST, ["--force", *ALL]],
    "remove": [["--remove-inputs", *ALL]],
    "parts": [["--parts", "2", "--verify", "-o", "all{part}.h5", "rank{rank}.h5"]],
}


@case
def every_mode_is_right_from_three_clients(c):
    paths = inputs(c, *MODES)
    for mode, commands in MODES.items():
        for command in commands:
            done = merge(c, mode, *command)
            assert done.returncode == 0, (mode, done.stderr)
        folder = copied(c, mode)
        outputs = ["all0.h5", "all1.h5"] if mode == "parts" else ["all.h5"]
        kept = [] if mode == "remove" else [path.name for path in paths]
        assert names(folder) == sorted([*outputs, *(f"{o}.json" for o in outputs), *kept]), mode
        if mode == "parts":
            rows = [
                np.concatenate([h5py.File(p)["x"] for p in group])
                for group in (paths, [folder / name for name in outputs])
            ]
            equal(*rows)
        else:
            with h5py.File(folder / "all.h5") as merged:
                is_concatenation(merged, paths)


@case
def interrupted_merge_leaves_no_stray_file(c):
    paths = inputs(c, "stopped")
    parts = ["--parts", "2", "-o", "all{part}.h5", "rank{rank}.h5"]
    for command in (["--remove-inputs", *ALL], ["-c", *ALL], parts):
        with c.background(*srun("stopped", *command, variables=held_at(c, "fsync", 1))) as launcher:
            wait_until_held(c)
            c.run("user", "scancel", "--signal=TERM", c.last_job().id)
        assert launcher.returncode != 0
        release(c)
        c.wait_for_empty_queue()
        expected = [path.name for path in paths]
        wait_for(lambda e=expected: names(copied(c, "stopped")) == e, "no stray file", seconds=30)


@case
def lock_holds_on_other_nodes_and_ends_with_its_merge(c):
    paths = inputs(c, "locked")
    with c.background(*srun("locked", *ALL, variables=held_at(c, "fsync"), where=["-wn1"])):
        wait_until_held(c)
        first = c.last_job()
        done = merge(c, "locked", *ALL, where=["-wn2"])
        assert done.returncode == 1 and "another merge" in done.stderr, done.stderr
        c.run("node", 1, "kill", "-KILL", (c.home / "held").read_text().split()[1])
    first.wait()
    assert [name for name in names(copied(c, "locked")) if name.endswith(".tmp")]
    assert merge(c, "locked", *ALL, where=["-wn3"]).returncode == 0
    folder = copied(c, "locked")
    is_concatenation(h5py.File(folder / "all.h5"), paths)
    assert not [name for name in names(folder) if name.startswith(".")]


@case
def lock_that_fails_on_nfs_is_a_refusal(c):
    paths = inputs(c, "lockless")
    variables = ["LD_PRELOAD=/srv/opt/staged.so", "STAGED_NO_LOCKS=1"]
    variables += ["STAGED_TYPE=6969"] * (KIND == "gluster")
    done = merge(c, "lockless", "--remove-inputs", *ALL, variables=variables)
    assert done.returncode == 1 and "No locks available" in done.stderr, done.stderr
    assert names(copied(c, "lockless")) == [path.name for path in paths]

    assert "merge on one node" in done.stderr
    assert merge(c, "lockless", *ALL, variables=variables, where=["-N1", "-n2"]).returncode == 0
    is_concatenation(h5py.File(copied(c, "lockless") / "all.h5"), paths)


@case
def writer_on_another_node_is_found(c):
    inputs(c, "open")
    hold = f"exec 3>>{NET}/open/rank4.h5; touch /srv/home/opened; read -r _"
    as_user = ["setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups"]
    with c.background("node", 3, *as_user, "sh", "-c", hold):
        c.wait_for_file("opened")
        done = merge(c, "open", *ALL)
    assert done.returncode == 1 and re.search(r"rank4.h5: process \d+ on n3", done.stderr), done


@case
def doctor_tries_the_file_system_from_all_nodes(c):
    c.run("user", "mkdir", f"{NET}/tried")
    done = merge(c, "tried", "doctor", "--output", ".", where=["-N3", "-n4"])
    assert done.returncode == 0 and done.stdout.count("ok ") == 4, done.stdout + done.stderr
    assert KIND[:3] in done.stdout and "from 3 nodes" in done.stdout

    odd = ["LOCAL_LOCKS", "WIDE_WRITES", "REPLACING"]
    variables = ["LD_PRELOAD=/srv/opt/staged.so", *(f"STAGED_{name}=1" for name in odd)]
    done = merge(c, "tried", "doctor", "--output", ".", variables=variables)
    assert done.returncode == 1, done
    assert re.findall(r"FAULT (\w+)", done.stdout) == ["locks", "writes", "rename"], done.stdout
    assert names(copied(c, "tried")) == []

    done = merge(c, "tried", "doctor", "--output", "/tmp")
    assert done.returncode == 1 and "n2 does not see" in done.stdout, done


def to(folder):
    return f"--h5-concat-output={NET}/{folder}/all.h5"


@case
def both_stages_write_to_it(c):
    for stage in c.both_stages():
        c.submit(to(stage)).ended("merged", stage=stage)
        folder = copied(c, stage)
        holds_ranks(folder / "all.h5")
        assert names(folder) == ["all.h5", "all.h5.json", "all.h5.undo"]


@case
def nodes_that_make_the_same_folders_at_once_all_use_them(c):
    """GlusterFS shows a folder to others before it is whole. Each level is one more race."""
    c.configure("stage=epilog")
    for attempt in range(4):
        folder = f"raced{attempt}" + "/d" * 30
        c.submit(to(folder)).ended("merged", stage="epilog")
        holds_ranks(copied(c, folder) / "all.h5")


def shared_buffer(c, name):
    c.run("user", "mkdir", "-m", "1777", f"{NET}/{name}")
    return f"buffer={NET}/{name}"


@case
def both_stages_empty_a_buffer_on_it(c):
    script = f"{WRITE}; srun -N1 -n1 -wn3 sh -c 'echo notes >$H5CONCAT_DIR/notes.txt'"
    for stage in c.both_stages(shared_buffer(c, "buffer")):
        job = c.submit("--h5-concat", script=script).ended("merged", "moved 1 file", stage=stage)
        holds_ranks(job.folder / "rank.h5")
        assert (job.folder / "notes.txt").read_text() == "notes\n"
        assert "stands in" not in job.said and names(copied(c, "buffer")) == [], job.said


@case
def rescue_goes_to_it_from_either_buffer(c):
    for name, settings in (("own", []), ("shared", [shared_buffer(c, "rescued")])):
        c.configure(*settings)
        job = c.submit(to(name), *REFUSED).ended("failed", "saved 3 files")
        holds_raw_files(copied(c, name) / "all.h5.parts")
        c.run("user", "sh", "-c", job.status["retry"].replace("'4'", "'3'"))
        holds_ranks(copied(c, name) / "all.h5")
    assert names(copied(c, "rescued")) == []


def held_engine(c):
    variables = " ".join(f"'{variable}'" for variable in held_at(c, "fsync"))
    return "engine=" + c.script("held", f'exec env {variables} /srv/opt/h5concat "$@"')


@case
def cancel_in_mid_merge(c):
    for name, settings in (("cancel", []), ("cancel2", [shared_buffer(c, "cancelled")])):
        c.configure(held_engine(c), *settings)
        job = c.submit(to(name))
        wait_until_held(c)
        c.run("user", "scancel", job.id)
        wait_for(lambda j=job: j.state() == "COMPLETING", "the cancel")
        wait_for(lambda: (c.home / "held").read_text().count(" wait ") == 2, "the epilog's merge")
        release(c)
        job.ended("partial", stage="epilog")
        folder = copied(c, name)
        holds_ranks(folder / "all.partial.h5")
        assert names(folder) == [f"all.partial.h5{end}" for end in ("", ".json", ".undo")]
    assert names(copied(c, "cancelled")) == []


def calls_to_file_system(c, node, seconds):
    """The calls that a node's helper makes on files, and so on the mailbox, in this long."""
    pid = c.run("node", node, "pgrep", "-o", "-x", "h5concat-job").stdout.strip()
    trace = ["strace", "-f", "-y", "-e", "trace=%file,%desc", "-p", pid]
    start = time.monotonic()
    done = c.run("node", node, "timeout", seconds, *trace, check=False)
    return done.stderr.count(NET) / (time.monotonic() - start)


@case
def waiting_node_makes_at_most_five_calls_a_second(c):
    c.configure("stage=epilog", held_engine(c))
    job = c.submit(to("waited"))
    wait_until_held(c)
    rate = calls_to_file_system(c, 2, 10)
    release(c)
    job.ended("merged")
    assert 1 < rate <= 5, rate


@case
def server_that_goes_away_in_mid_merge_loses_nothing(c):
    """NFS waits for its server, and GlusterFS fails, so either may come of it."""
    for stage in ("step", "epilog"):
        c.configure(f"stage={stage}", held_engine(c))
        job = c.submit(to(f"gone-{stage}"))
        wait_until_held(c)
        c.run("server", "stop")
        release(c)
        if KIND == "gluster":
            job.wait()
        c.run("server", "start")
        job.wait()
        wait_for(lambda: c.run("user", "touch", f"{NET}/back", check=False).returncode == 0, "it")

        folder = copied(c, f"gone-{stage}")
        if job.status["result"] == "merged":
            holds_ranks(folder / "all.h5")
            continue
        assert not (folder / "all.h5").exists()
        assert not (job.status["retry"] and job.status["files_left_in_buffer"]), job.said
        for rank in range(3):
            name = f"rank{rank}.h5"
            copies = [
                *c.home.glob(f"h5concat-{job.id}.*parts/{name}"),
                *folder.glob(f"all.h5.parts/{name}"),
            ]
            for copy in copies:
                equal(h5py.File(copy)["x"], [rank])
            assert copies or job.left_in_buffer(rank + 1, name), job.said
        c.empty_buffers()


def why_not():
    if KIND != "gluster":
        return None
    if not shutil.which("glusterd", path="/usr/sbin"):
        return "GlusterFS is not installed"
    if subprocess.run(["sh", "-c", ": <>/dev/fuse"], capture_output=True, check=False).returncode:
        return "GlusterFS needs FUSE, and /dev/fuse cannot be opened"
    return None


main(why_not=why_not(), env=LEAN_MPI, NETWORK_FS=KIND)
