"""h5concat run on a cluster that has no plugin, however the job ends."""

import re
import time

from cluster import holds_ranks, main, wait_for
from harness import SOURCE
from simulated_jobs import (
    PREFIX,
    QUICK_REQUEUE,
    RUN,
    RUN_MERGE,
    exit_code,
    simulate,
    status_shows,
    submit,
    wait_until_held,
)
from snapshots import holds_snapshots, holds_step
from tap import case


def held_in_step_3(c, *options, run_options="", before=""):
    script = f"{before}{RUN_MERGE} {run_options} -- {simulate(c, '{dir} --steps=4 --hold=3')}"
    job = submit(c, script, *options)
    wait_until_held(c)
    return job


def set_end_time(c, job, seconds):
    end = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(time.time() + seconds))
    c.run("root", "scontrol", "update", f"jobid={job.id}", f"endtime={end}")


@case
def success_and_failure(c):
    job = submit(c, f"{RUN_MERGE} -- {simulate(c, '{dir}')}", "--ntasks=6").ended("merged")
    assert job.state() == "COMPLETED" and job.status["stage"] == "step"
    holds_snapshots(c.home / "out", (1, 2, 3), 6)
    script = f"{RUN} -o failed/ --no-reversible -- {simulate(c, '{dir} --fail=2')}"
    job = submit(c, script, nodes=1).ended("partial")
    assert exit_code(c, job) == "3:0"
    holds_snapshots(c.home / "failed", [1], 1, partial=[2])


@case
def the_first_examples_of_the_manual(c):
    program = c.script("simulate", f"{simulate(c, '$2')[5:]}")
    c.run("user", "ln", "-s", program, ".")
    for page in ("README.md", "docs/jobs.md"):
        script = re.search(r"(?s)```sh\n(.*?)```", (SOURCE / page).read_text())[1]
        job = submit(c, script, "--export=ALL,TMPDIR=/mnt/bb").ended("merged")
        holds_snapshots(c.home / f"results/{job.id}", (1, 2, 3), 3)


@case
def cancel(c):
    for before in ("", "trap : TERM; "):
        job = held_in_step_3(c, run_options="--live=2" if before else "", before=before)
        if before:
            status_shows(c, job, "2 published")
        c.run("user", "scancel", job.id)
        job.ended("partial", "wrote out/snap_3.partial.h5")
        holds_snapshots(c.home / "out", (1, 2), 3, partial=[3])
        assert len(job.status["outputs"]) == 3 and not (c.home / "out.parts").exists()
        c.run("user", "rm", "-r", "out", "held0", "held1", "held2")


@case
def time_limit(c):
    job = held_in_step_3(c, "--time=10")
    set_end_time(c, job, 2)
    assert job.ended("partial").state() == "TIMEOUT"
    holds_snapshots(c.home / "out", (1, 2), 3, partial=[3])


@case
def reserve_stops_the_command_in_time(c):
    job = held_in_step_3(c, "--time=5", run_options="--reserve=285")
    assert job.ended("partial", "the command is stopped now", stage="step").state() == "FAILED"
    holds_snapshots(c.home / "out", (1, 2), 3, partial=[3])
    job = submit(c, f"{RUN} --reserve=600 -- touch started", "--time=5").wait()
    assert "leaves the command no time" in job.said and not (c.home / "started").exists()


@case
def reserve_warns_the_tasks_of_srun(c):
    task = c.script(
        "warned", "trap 'cp /srv/in/rank$SLURM_PROCID.h5 $1; exit' TERM; sleep 600 & wait"
    )
    for name, command in (("a", f"srun {task} {{dir}}"), ("b", f"sh -c 'srun {task} {{dir}}; :'")):
        submit(c, f"{RUN} --reserve=292 -o {name}.h5 -- {command}", "--time=5").ended("partial")
        holds_ranks(c.home / f"{name}.partial.h5")


@case
def the_status_has_the_sets_of_every_run(c):
    program = simulate(c, "{dir} --steps=1")
    job = submit(c, f"{RUN_MERGE} --expect=9 -- {program}; {RUN} -o b/ -- {program}").wait()
    status_shows(c, job, "1 published, 0 waiting, 1 failed", "out/snap_1.h5: ")


@case
def requeue(c):
    steps = '{dir} $([ "$SLURM_RESTART_COUNT" ] && echo --first=2 || echo --hold=3)'
    job = submit(c, f"{RUN_MERGE} -- {simulate(c, steps)}", "--requeue", "--open-mode=append")
    wait_until_held(c)
    c.run("root", "scontrol", "requeue", job.id)
    job.ended("merged", "so this run's is out/snap_2.restart-1.h5")
    for name, step in (("1", 1), ("2", 2), ("2.restart-1", 2), ("3", 3)):
        holds_step(c.home / f"out/snap_{name}.h5", step, 3)


@case
def warnings_to_all_steps_and_a_cancel_of_the_keepers_do_no_harm(c):
    script = f"srun sh -c 'trap \"\" USR1 TERM; exec {simulate(c, '{dir} --hold=3')[5:]}'"
    job = submit(c, f"{RUN_MERGE} --live -- {script}")
    wait_until_held(c)
    status_shows(c, job, "2 published")
    for name in ("USR1", "TERM"):
        c.run("user", "scancel", f"--signal={name}", job.id)
    wait_for(lambda: "the live merge was ended" in job.said, "the end of the live merge")
    assert any("snap_3.1.h5" in path for path in c.buffered(2))
    c.run("user", "scancel", f"{job.id}.0")
    wait_for(lambda: not any("keeper" in c.running(node) for node in (1, 2, 3)), "no keepers")
    (c.home / "go").touch()
    assert job.ended("merged").state() == "COMPLETED"
    holds_snapshots(c.home / "out", (1, 2, 3), 3)


@case
def a_buffer_that_one_node_lacks_or_has_filled(c):
    c.run("node", 1, "mkdir", "-m", "1777", "/tmp/own")
    c.run("node", 2, "mount", "-t", "tmpfs", "-o", "size=64k", "full", "/mnt/bb")
    try:
        for option, words in (
            ("--buffer-dir=/tmp/own", "is missing"),
            ("", "n2: the buffer /mnt/bb is full"),
        ):
            job = submit(c, f"{RUN} {option} -- touch started").wait()
            assert job.state() == "FAILED" and words in job.said, job.said
    finally:
        c.run("node", 2, "umount", "/mnt/bb")
    c.run("node", 1, "rmdir", "/tmp/own")
    assert not (c.home / "started").exists()


@case
def the_keepers_merge_where_srun_cannot_start_mpi(c):
    c.script("srun", '[[ $* != *--mpi=pmi* ]] && exec /usr/bin/srun "$@"')
    try:
        job = submit(c, f"{RUN_MERGE} --live -- {simulate(c, '{dir}')}")
        assert job.ended("merged", stage="epilog").state() == "COMPLETED"
    finally:
        (c.root / "opt/srun").unlink()
    holds_snapshots(c.home / "out", (1, 2, 3), 3)


@case
def from_the_login_node_under_salloc(c):
    copy = "cp /srv/in/rank$SLURM_PROCID.h5 {dir}"
    words = [*RUN.split(), "-o", "all.h5", "--", "srun", "sh", "-c", copy]
    c.run("user", *PREFIX, "salloc", "--nodes=3", *words)
    holds_ranks(c.home / "all.h5")


main(f"KillWait=20\n{QUICK_REQUEUE}", files={"plugstack.conf": ""})
