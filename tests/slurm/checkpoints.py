"""A long simulation: jobs that are cancelled in a checkpoint, and those that go on from one."""

import re
import shutil

from cluster import main, wait_for
from harness import MPI_FAMILY, SOURCE
from simulated_jobs import PLUGIN_MERGE, PREFIX, QUICK_REQUEUE, RUN, submit, wait_until_held
from snapshots import (
    CHECKPOINTS,
    RESTARTABLE,
    SNAPSHOTS,
    equals_unbroken_run,
    found_by,
    stored_checkpoints,
)
from tap import Skip, case

PLUGIN = (*PLUGIN_MERGE, f"--h5-concat-checkpoint={CHECKPOINTS}")
WITHOUT_PLUGIN = f"{RUN} -o out/ '{SNAPSHOTS}' --checkpoint='{CHECKPOINTS}'"


def program(c, *options):
    shutil.copy(RESTARTABLE, c.root / "opt")
    return f"python3 /srv/opt/restartable.py {' '.join(options)}"


def cancel_when_held(c, job, ranks):
    wait_until_held(c, ranks)
    c.run("user", "scancel", job.id)
    job.wait()
    c.run("user", "sh", "-c", "rm held* found*")


def nodes_had_only(c, step, *ranks_by_node):
    """A task may start before its neighbours have their files, and after they have written more."""
    for ranks in ranks_by_node:
        allowed = {f"ckpt_{step}.{rank}.h5" for rank in ranks}
        for rank in ranks:
            found = {name for name in found_by(c.home, rank) if name.startswith(f"ckpt_{step}.")}
            assert f"ckpt_{step}.{rank}.h5" in found and found <= allowed, (rank, found)


@case
def the_plugin_resumes_on_other_nodes_under_another_distribution(c):
    start = f"srun {program(c, '$H5CONCAT_DIR --hold=4')}"
    cancel_when_held(c, submit(c, start, *PLUGIN, "-n4", "-w", "n[1-2]", nodes=2), 4)
    assert stored_checkpoints(c.home / "ckpt") == ["2", "4.partial"]
    prepare = "SLURM_H5CONCAT_RESTORE=no srun -N1 -n1 /bin/true"
    resume = f"{prepare}; srun --export=ALL -m cyclic {program(c, '$H5CONCAT_DIR')}"
    job = submit(c, resume, *PLUGIN, "-n4", "--export=NONE", "--h5-concat-checkpoint-keep=2")
    job.ended(
        "merged", "ckpt_4.partial.h5 is passed over", "from the checkpoint /srv/home/ckpt/ckpt_2"
    )
    nodes_had_only(c, 2, (0, 3), (1,), (2,))
    equals_unbroken_run(c.home / "out", 4, 6)
    assert stored_checkpoints(c.home / "ckpt") == ["4", "6"]


@case
def run_resumes_likewise_and_keeps_the_users_task_prolog(c):
    start = f"{WITHOUT_PLUGIN} -- srun {program(c, '{dir} --hold=4')}"
    cancel_when_held(c, submit(c, start, "-n4", "-w", "n[2-3]", nodes=2), 4)
    assert stored_checkpoints(c.home / "ckpt") == ["2", "4.partial"]
    prolog = c.script("prolog", "echo print the prolog of $SLURM_PROCID")
    resume = f"SLURM_TASK_PROLOG={prolog} {WITHOUT_PLUGIN} -- srun -m cyclic {program(c, '{dir}')}"
    job = submit(c, resume, "-n4").ended("merged", "the prolog of 3", "is passed over")
    assert job.state() == "COMPLETED"
    nodes_had_only(c, 2, (0, 3), (1,), (2,))
    equals_unbroken_run(c.home / "out", 4, 6)


@case
def a_requeued_job_goes_on_from_what_its_live_merge_has_published(c):
    script = f"srun {program(c, '$H5CONCAT_DIR --steps=8 --hold=6')}"
    job = submit(c, script, *PLUGIN, "-n3", "--h5-concat-live", "--open-mode=append")
    wait_until_held(c)
    c.wait_for_file("ckpt/ckpt_4.h5.json")
    c.run("root", "scontrol", "requeue", job.id)
    wait_for(lambda: job.state() == "PENDING", "the requeue")
    (c.home / "go").touch()
    c.run("root", "scontrol", "update", f"job={job.id}", "starttime=now")
    job.ended("merged", "from the checkpoint /srv/home/ckpt/ckpt_4.h5")
    nodes_had_only(c, 4, (0,), (1,), (2,))
    equals_unbroken_run(c.home / "out", 3, 8)


@case
def a_task_that_fails_in_a_requeued_job_whose_script_succeeds(c):
    requeue = "[[ $SLURM_RESTART_COUNT ]] || { scontrol requeue $SLURM_JOB_ID; sleep 100; }"
    script = f"{requeue}; srun {program(c, '$H5CONCAT_DIR --fail=4')}; true"
    job = submit(c, script, *PLUGIN, "-n3")
    wait_for(lambda: job.state() == "PENDING" and "CANCELLED" in job.said, "the requeue")
    c.run("root", "scontrol", "update", f"job={job.id}", "starttime=now")
    job.ended("partial")
    assert stored_checkpoints(c.home / "ckpt") == ["2", "4.partial"]


@case
def another_number_of_ranks_starts_no_program(c):
    first = f"srun {program(c, '$H5CONCAT_DIR --steps=2')}"
    submit(c, first, *PLUGIN, "-n3").ended("merged")
    for script, options, words in (
        ("touch ran", [*PLUGIN, "-n4"], "3 ranks, and this job has 4"),
        ("srun -N2 -n2 touch ran", [*PLUGIN, "-n3"], "3 ranks, and this step has 2 tasks"),
        (f"{WITHOUT_PLUGIN} -- touch ran", ["-n4"], "3 ranks, and this job has 4"),
        (f"{WITHOUT_PLUGIN} -- srun -N2 -n2 touch ran", ["-n3"], "this step has 2 tasks"),
        (f"{WITHOUT_PLUGIN} -- srun --task-prolog=/bin/true touch ran", [], "SLURM_TASK_PROLOG"),
        ("touch ran", [*PLUGIN, "--array=0-1", "-n3"], None),
    ):
        job = submit(c, script, *options)
        c.wait_for_empty_queue()
        assert not (c.home / "ran").exists(), job.said
        if words:
            assert job.state() == "FAILED" and words in job.said, job.said
    assert "put %a in the folder's name" in next(c.home.glob("slurm-*_1.out")).read_text()


@case
def jobs_of_srun_and_salloc_resume_too(c):
    for launcher, last in ((["srun"], 2), (["salloc"], 4), (["srun"], 6)):
        task = ["sh", "-c", program(c, f"$H5CONCAT_DIR --steps={last}")]
        inner = ["srun"] * (launcher == ["salloc"])
        c.run("user", *PREFIX, *launcher, "-N3", "-n3", *PLUGIN, *inner, *task)
        c.last_job().ended("merged")
    nodes_had_only(c, 4, (0,), (1,), (2,))
    equals_unbroken_run(c.home / "out", 3, 6)
    for path in c.home.glob("ckpt/*.undo"):
        path.unlink()
    refused = c.run("user", *PREFIX, "srun", "-N3", *PLUGIN, "touch", "ran", check=False)
    assert refused.returncode and "is sound" in refused.stderr and not (c.home / "ran").exists()


@case
def mpirun_and_the_job_that_a_job_submits(c):
    if MPI_FAMILY != "openmpi":
        raise Skip("the options of mpirun are Open MPI's")
    wrapped = f"/srv/opt/h5concat restore -- {program(c, '$H5CONCAT_DIR --steps=4')}"
    resume = f"SLURM_H5CONCAT_RESTORE=no mpirun --oversubscribe -n 3 --map-by node {wrapped}"
    (c.home / "next").write_text(f"#!/bin/bash\n{resume}\n")
    chain = f"sbatch -N3 -n3 -d afterany:$SLURM_JOB_ID {' '.join(map(repr, PLUGIN))} next"
    submit(c, f"{chain}; srun {program(c, '$H5CONCAT_DIR --steps=2')}", *PLUGIN, "-n3").wait()
    c.last_job().ended("merged", "from the checkpoint /srv/home/ckpt/ckpt_2.h5")
    nodes_had_only(c, 2, (0,), (1,), (2,))
    equals_unbroken_run(c.home / "out", 3, 4)


@case
def the_long_simulation_of_the_manual(c):
    page = (SOURCE / "docs/long-simulation.md").read_text()
    plugin, run, _, split = re.findall(r"(?s)```sh\n(.*?)```", page)
    c.run("user", "ln", "-s", c.script("simulate", program(c, "$2 $HOW")), ".")
    exported = "--export=ALL,TMPDIR=/mnt/bb,HOW="
    for script in (plugin, run):
        (c.home / "long.sh").write_text(script)
        start = ["user", *PREFIX, "sbatch", "-N3", "-n3", "--dependency=singleton"]
        c.run(*start, f"{exported}--hold=4", "long.sh")
        cancel_when_held(c, c.last_job(), 3)
        c.run(*start, exported, "long.sh")
        c.last_job().ended("merged", "ckpt_4.partial.h5 is passed over", "checkpoints/ckpt_2.h5")
        equals_unbroken_run(c.home / "results", 3, 6)
        assert stored_checkpoints(c.home / "checkpoints") == ["4", "6"]
        c.run("user", "sh", "-ec", f"{split}test -s restart/ckpt_6.2.h5")
        c.run("user", "rm", "-r", "results", "checkpoints", "restart")


# Under run, what a cancelled job has left is merged only if Slurm waits for that.
main(f"KillWait=20\n{QUICK_REQUEUE}")
