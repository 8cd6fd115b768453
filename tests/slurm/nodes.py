"""Nodes as other sites have them: without users, with other MPIs and GPUs, and restarted."""

import contextlib
import os

import h5py
import numpy as np

from cluster import (
    REFUSED,
    UNTIL_GO,
    WRITE,
    WRITE_OWN,
    holds_ranks,
    holds_raw_files,
    main,
    wait_for,
)
from harness import MPI_FAMILY, SRUN_MPI, equal, write_file
from tap import case

ENGINE = 'exec /srv/opt/h5concat "$@"'
WRONG_MPI = "--mpi=pmi2" if MPI_FAMILY == "openmpi" else "--mpi=pmix"

# Slurm names a MIG instance by its UUID, and only for real cards.
EPILOG = """#!/bin/sh
export CUDA_VISIBLE_DEVICES=MIG-$SLURMD_NODENAME
exec /srv/opt/h5concat-epilog config=/srv/etc/h5concat.conf
"""


@contextlib.contextmanager
def mounted(c, nodes, *arguments):
    for node in nodes:
        c.run("node", node, "mount", *arguments)
    try:
        yield
    finally:
        for node in nodes:
            c.run("node", node, "umount", "-l", arguments[-1])


@case
def nodes_without_a_database_of_users(c):
    for name in ("passwd", "group"):
        lines = (c.root / "etc" / name).read_text().splitlines(keepends=True)
        (c.root / f"etc/{name}.bare").write_text("".join(x for x in lines if "tester" not in x))
    c.run("root", "install", "-d", "-m", "770", "-g", "project", "/srv/home/project")
    with (
        mounted(c, (1, 2, 3), "--bind", "/srv/etc/passwd.bare", "/etc/passwd"),
        mounted(c, (1, 2, 3), "--bind", "/srv/etc/group.bare", "/etc/group"),
    ):
        for stage in c.both_stages():
            c.submit(f"--h5-concat-output=project/%u-{stage}.h5").ended("merged", stage=stage)
            holds_ranks(c.home / f"project/tester-{stage}.h5")
        job = c.submit("--h5-concat-output=project/all.h5", *REFUSED)
        job.ended("failed", "saved 3 files")
        holds_raw_files(c.home / "project/all.h5.parts")
    assert c.run("node", 1, "ls", "/run/h5concat").stdout == ""


@case
def merge_has_the_jobs_groups_and_not_the_nodes(c):
    generous = (c.root / "etc/group").read_text() + "secret:x:4999:tester\n"
    (c.root / "etc/group.more").write_text(generous)
    spy = c.script("spy", f"id -G >>~/groups; {ENGINE}")
    with mounted(c, (1, 2, 3), "--bind", "/srv/etc/group.more", "/etc/group"):
        c.configure("stage=epilog", f"engine={spy}")
        c.submit("--h5-concat").ended("merged")
    assert set((c.home / "groups").read_text().splitlines()) == {"4242 4300"}


@case
def merge_outlasts_a_restart_of_slurmd(c):
    c.configure("stage=epilog", "engine=" + c.script("held", f"touch ~/held; {UNTIL_GO}; {ENGINE}"))
    job = c.submit("--h5-concat", script=f"{WRITE}; echo notes >$H5CONCAT_DIR/notes.txt")
    c.wait_for_file("held")
    # A slurmd that is asked to stop kills what it still waits for, so that is done here too.
    c.run("node", 1, "pkill", "-KILL", "-x", "slurmd|slurmstepd")
    c.run("node", 2, "pkill", "-KILL", "-x", "slurmd")
    for node in (1, 2):
        c.run("slurmd", node)
    (c.home / "go").touch()
    c.wait_for_file(f"h5concat-{job.id}.json")
    job.ended("merged", "moved 1 file")
    holds_ranks(job.folder / "rank.h5")
    wait_for(lambda: not c.buffered(1) + c.buffered(2), "empty buffers")


@case
def epilog_keeps_slurms_names_for_the_gpus(c):
    spy = c.script("spy", f'echo "$HOSTNAME:$CUDA_VISIBLE_DEVICES" >>~/gpus; {ENGINE}')
    c.configure("stage=epilog", "epilog=script", f"engine={spy}")
    for request, name in (("--gres=gpu:1", "MIG-n{}"), ("--gres=none", "")):
        c.submit("--h5-concat", request).ended("merged")
        seen = set((c.home / "gpus").read_text().splitlines())
        assert seen == {f"n{node}:{name.format(node)}" for node in (1, 2, 3)}, seen
        (c.home / "gpus").unlink()


@case
def ranks_are_the_first_to_go_when_memory_runs_out(c):
    spy = c.script("spy", f"cat /proc/self/oom_score_adj >>~/scores; {ENGINE}")
    for _ in c.both_stages(f"engine={spy}"):
        c.submit("--h5-concat").ended("merged")
    assert set((c.home / "scores").read_text().split()) == {"1000"}


@case
def srun_gets_the_mpi_type_that_joins_the_ranks(c):
    spy = c.script("spy", 'echo "$1" >>~/types; exec /usr/bin/srun "$@"')
    other = "mpich" if MPI_FAMILY == "openmpi" else "openmpi"
    for settings, first in (([], SRUN_MPI), ([f"mpi={other}"], WRONG_MPI)):
        c.configure("stage=step", f"srun={spy}", *settings)
        job = c.submit("--h5-concat").ended("merged")
        holds_ranks(job.folder / "rank.h5")
        tried = (c.home / "types").read_text().split()
        assert (tried[0], tried[-1]) == (first, SRUN_MPI) and "error" not in job.said, tried
        (c.home / "types").unlink()


@case
def ranks_that_start_as_singletons_merge_nothing(c):
    for choice in (WRONG_MPI, "--mpi=none"):
        c.configure("stage=step", f"srun_options={choice}")
        job = c.submit("-n6", "--h5-concat-options=--force").ended("failed", "could not run")
        holds_raw_files(job.parts, range(6))
        assert not job.folder.exists()


@case
def mpi_without_a_launcher_for_the_epilog(c):
    c.configure("mpi=cray", f"srun_options={SRUN_MPI}")
    holds_ranks(c.submit("--h5-concat").ended("merged", stage="step").folder / "rank.h5")
    assert "epilog has no launcher" in c.doctor().stdout

    c.run("user", "srun", "-N3", "--h5-concat", "sh", "-c", WRITE_OWN)
    job = c.last_job().ended("failed", "Cray MPICH has no launcher", "saved 3 files")
    c.run("user", "sh", "-c", job.status["retry"])
    holds_ranks(job.folder / "rank.h5")

    c.run("user", "srun", "-N1", "-n3", "--h5-concat", "sh", "-c", WRITE_OWN)
    holds_ranks(c.last_job().ended("merged", stage="epilog").folder / "rank.h5")


@case
def engine_without_mpi_merges_the_jobs_of_one_node(c):
    for stage in c.both_stages("mpi=none", "mpiexec=/nowhere"):
        job = c.submit("-n3", "--h5-concat", nodes=1).ended("merged", stage=stage)
        holds_ranks(job.folder / "rank.h5")
        holds_raw_files(c.submit("--h5-concat").ended("failed", "without MPI").parts)


@case
def namesakes_on_private_file_systems_of_an_unknown_kind(c):
    """Their inodes, sizes, times and first pages are all equal."""
    for rank in range(3):
        path = c.root / f"in/alike{rank}.h5"
        write_file(path, {"x": np.r_[np.zeros(2000), rank]})
        os.utime(path, (0, 0))
    staged = ["LD_PRELOAD=/srv/opt/staged.so", "STAGED_TYPE=12345", "STAGED_INODE=12"]
    c.configure("engine=" + c.script("odd", f"{' '.join(staged)} {ENGINE}"))
    script = "srun sh -c 'cp -p /srv/in/alike$SLURM_PROCID.h5 $H5CONCAT_DIR/data.h5'"
    job = c.submit("--h5-concat=data.h5", script=script).ended("merged", "3 files")
    equal(h5py.File(job.folder / "data.h5")["x"][2000::2001], range(3))


@case
def shared_file_that_nodes_mount_in_different_ways_is_merged_once(c):
    odd = "[[ $HOSTNAME == n1 ]] || export LD_PRELOAD=/srv/opt/staged.so STAGED_TYPE=12345"
    c.configure("engine=" + c.script("odd", f"{odd}; {ENGINE}"))
    options = ["--h5-concat=/srv/home/d/*.h5", "--h5-concat-output=all.h5"]
    c.submit(*options, script="mkdir d; cp /srv/in/rank[012].h5 d").ended("merged")
    holds_ranks(c.home / "all.h5")


@case
def launch_that_fails_in_the_last_step_does_not_make_the_set_partial(c):
    c.configure("engine=" + c.script("odd", f"[[ $SLURM_STEP_ID ]] && exit 1; {ENGINE}"))
    job = c.submit("--h5-concat", "-n6", script=WRITE.replace("srun", "srun -N3 -n3"))
    holds_ranks(job.ended("merged", stage="epilog").folder / "rank.h5")


@case
def doctor_wants_the_mpi_type_that_the_library_is_likely_built_for(c):
    other = WRONG_MPI.removeprefix("--mpi=")
    srun = c.script("poor", f'[[ $1 == --mpi=list ]] && echo {other} || exec /usr/bin/srun "$@"')
    c.configure(f"srun={srun}")
    assert f"has no {SRUN_MPI}" in c.doctor().stdout
    c.configure(f"srun={srun}", f"srun_options={WRONG_MPI}")
    assert c.doctor().returncode == 0


@case
def stand_in_that_only_its_node_sees_costs_no_file(c):
    options = ["--h5-concat=rank{rank}.h5", "--chdir=/tmp", "-o", "/srv/home/said"]
    with mounted(c, [3], "-t", "tmpfs", "-o", "ro", "broken", "/mnt/bb"):
        c.submit(*options, "--h5-concat-output=/srv/home/all.h5").wait()
    assert "in two places" in (c.home / "said").read_text() and not (c.home / "all.h5").exists()
    holds_raw_files(c.home / "all.h5.parts")
    assert c.run("node", 3, "find", "/tmp", "-name", "*.buffer").stdout == ""


@case
def node_whose_buffer_is_out_of_order_costs_no_file(c):
    for _ in c.both_stages():
        with mounted(c, [2], "-t", "tmpfs", "-o", "ro", "broken", "/mnt/bb"):
            job = c.submit("--h5-concat").ended("failed", "in two places", "saved 3 files")
        holds_raw_files(job.parts)
        c.run("user", "sh", "-c", job.status["retry"])
        holds_ranks(job.folder / "rank.h5")
        assert not list(c.home.glob("*.buffer"))


@case
def task_in_a_container_without_the_buffer_costs_no_file(c):
    """The batch script sees the buffer, and a step on the same node does not."""
    job = c.submit("--h5-concat", "-n3", script=f"touch ready; {UNTIL_GO}; {WRITE}", nodes=1)
    c.wait_for_file("ready")
    step = [f"SLURM_JOB_ID={job.id}", "srun", "--overlap", "-n1"]
    write = 'cp /srv/in/rank3.h5 "$H5CONCAT_DIR"'
    with mounted(c, [1], "-t", "tmpfs", "-o", "ro", "empty", "/mnt/bb"):
        c.run("user", "env", "SLURM_SPANK_H5CONCAT=on", *step, "sh", "-c", write)
    (c.home / "go").touch()
    holds_raw_files(job.ended("failed", "in two places", "saved 4 files").parts, range(4))
    assert not list(c.home.glob("*.buffer"))


@case
def salloc_gives_its_shell_the_folder_and_says_that_a_command_has_none(c):
    shell = 'cp /srv/in/rank[012].h5 "$H5CONCAT_DIR"; exit\n'
    salloc = "salloc -N1 --h5-concat='rank{rank}.h5' --h5-concat-options '--expect 3'"
    done = c.run("user", "script", "-qec", salloc, "/dev/null", stdin=shell)
    assert "notice" not in done.stdout, done.stdout
    holds_ranks(c.last_job().ended("merged").folder / "rank.h5")

    done = c.run("user", "salloc", "--h5-concat", "true")
    assert "$H5CONCAT_DIR is set in the tasks of srun" in done.stderr
    assert "H5CONCAT_DIR" not in c.run("user", "salloc", "true").stderr


main("Epilog=/srv/etc/epilog\nLaunchParameters=use_interactive_step", {"epilog": EPILOG})
