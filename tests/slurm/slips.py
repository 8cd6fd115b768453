"""A job's merge takes only that job's files, and says so to Slurm when it is required."""

import h5py

from cluster import WRITE, WRITE_OWN, Job, holds_ranks, holds_raw_files, main, until_exists
from harness import SRUN_MPI, equal
from tap import case

PATTERN = "--h5-concat=rank{rank}.h5"
REFUSED = "--h5-concat-options=--expect=4"


def tasks_of(c, array):
    c.wait_for_empty_queue()
    listed = c.run("root", "squeue", "-h", "-t", "all", "-o", "%F %K %A").stdout.splitlines()
    return [Job(c, job) for of, _, job in sorted(map(str.split, listed)) if of == array.id]


@case
def tasks_of_an_array_do_not_replace_each_others_output(c):
    script = 'cp /srv/in/rank$SLURM_ARRAY_TASK_ID.h5 "$H5CONCAT_DIR"'
    options = ["--array=0-1%1", PATTERN, "--h5-concat-output=all.h5", "--h5-concat-options=--force"]
    first, second = tasks_of(c, c.submit(*options, script=script, nodes=1))
    assert (first.status["result"], second.status["result"]) == ("merged", "failed")
    assert "%a" in second.status["error"]
    holds_raw_files(c.home / "all.h5.parts", [1])
    assert c.run("user", "sh", "-c", second.status["retry"], check=False).returncode == 1
    holds_ranks(c.home / "all.h5", 1)


@case
def tasks_of_an_array_do_not_take_each_others_files(c):
    script = "cp /srv/in/rank$SLURM_ARRAY_TASK_ID.h5 t$SLURM_ARRAY_TASK_ID.0.h5"
    options = ["--array=0-1", "--h5-concat-output=all%a.h5"]
    for task in tasks_of(c, c.submit(*options, "--h5-concat=t*.{rank}.h5", script=script, nodes=1)):
        assert "${SLURM_ARRAY_TASK_ID}" in task.status["error"]
    own = "--h5-concat=t${SLURM_ARRAY_TASK_ID}.{rank}.h5"
    for number, _ in enumerate(tasks_of(c, c.submit(*options, own, script=script, nodes=1))):
        equal(h5py.File(c.home / f"all{number}.h5")["x"], [number])


@case
def a_stale_file_of_an_earlier_step_is_not_merged(c):
    trial_run = 'srun -N1 -n1 -w n3 cp /srv/in/rank9.h5 "$H5CONCAT_DIR/rank0.h5"'
    job = c.submit(PATTERN, script=f"{trial_run}; {WRITE}")
    job.ended("failed", "rank0.h5 on n3 is older than")
    retry = c.run("user", "sh", "-c", job.status["retry"], check=False)
    assert "n3/rank0.h5 is older than" in retry.stderr, retry
    (job.parts / "n3/rank0.h5").unlink()
    c.run("user", "sh", "-c", job.status["retry"])
    holds_ranks(job.folder / "rank.h5")


@case
def files_numbered_by_local_rank_are_not_stale(c):
    script = "srun -O -n6 sh -c 'cp /srv/in/rank$SLURM_PROCID.h5 $H5CONCAT_DIR/r$SLURM_LOCALID.h5'"
    job = c.submit("--h5-concat=r{rank}.h5", script=script).ended("merged")
    assert sorted(h5py.File(job.folder / "r.h5")["x"]) == list(range(6))


@case
def one_process_writes_as_many_steps_as_the_job_has_tasks(c):
    for nodes, name, reason in (
        (3, "out$i", "all on one of the job's nodes"),
        (1, "step_$i", "time steps"),
        (1, "out${i}00", "not numbered as ranks"),
    ):
        script = f"for i in 1 2 3; do cp /srv/in/rank$i.h5 $H5CONCAT_DIR/{name}.h5; done"
        job = c.submit("--h5-concat", "-O", "-n3", script=script, nodes=nodes)
        job.ended("nothing", reason)
        assert len(list(job.folder.iterdir())) == 3
    job = c.submit("--h5-concat", "-O", "-n3", nodes=1).ended("merged")
    holds_ranks(job.folder / "rank.h5")


@case
def a_last_rank_that_crashed_before_writing_makes_the_set_partial(c):
    script = f"srun sh -c '[ $SLURM_PROCID != 2 ] && {WRITE_OWN}'; true"
    for stage in c.both_stages():
        job = c.submit(PATTERN, script=script).ended("partial", "a step of the job", stage=stage)
        holds_ranks(job.folder / "rank.partial.h5", 2)
    holds_ranks(c.submit(PATTERN, script=f"srun false; {WRITE}").ended("merged").folder / "rank.h5")


@case
def a_plain_merge_in_a_job_of_several_nodes_says_what_it_misses(c):
    merge = '/srv/opt/h5concat "$H5CONCAT_DIR/rank{rank}.h5" -o'
    script = f"{WRITE}; {merge} one.h5; echo then; srun {SRUN_MPI} {merge} all.h5 --strict"
    job = c.submit("--h5-concat", script=script).ended("merged", "1 of the job's 3 nodes")
    assert "of the job's" not in job.said.split("then")[1]
    holds_ranks(c.home / "all.h5")


@case
def a_required_merge_that_fails_fails_the_job(c):
    job = c.submit(PATTERN, "--h5-concat-required", REFUSED)
    after = c.submit(f"--dependency=afterok:{job.id}", "--kill-on-invalid-dep=yes", script="true")
    job.ended("failed", "--h5-concat-required fails the job, since the merge failed")
    assert (job.state(), after.wait().state()) == ("FAILED", "CANCELLED")
    holds_raw_files(job.parts)
    c.run("user", "sh", "-c", job.status["retry"].replace("=4", "=3"))
    holds_ranks(job.folder / "rank.h5")


@case
def sbatch_wait_sees_a_required_merge(c):
    def status(*options, script=WRITE):
        words = ["sbatch", "--wait", "-N3", "--h5-concat-required", *options]
        return c.run("user", *words, stdin=f"#!/bin/bash\n{script}\n", check=False).returncode

    assert status() == 0
    assert status(REFUSED) == 1
    assert status(script="true") == 1
    assert status(script=f"{WRITE}; exit 3") == 3
    step_runs_on = f"srun -N1 -n1 sh -c 'touch up; sleep 600' & {until_exists('up')}"
    assert status(script=f"{WRITE}; {step_runs_on}") == 1
    holds_ranks(c.last_job().ended("merged", "left to the epilog").folder / "rank.h5")


@case
def notices_at_submission(c):
    def said(*words):
        return c.run("user", *words, stdin="#!/bin/bash\ntrue\n").stderr

    assert "--h5-concat=a{rank}.h5 has no effect" in said(
        "sbatch", "--h5-concat=a{rank}.h5", "--h5-concat=b{rank}.h5"
    )
    assert "my.rules does not exist" in said("sbatch", "--h5-concat-options=--rules my.rules")
    assert "cannot fail a job" in said("salloc", "--h5-concat-required", "true")
    assert not said("sbatch", PATTERN, PATTERN, "--h5-concat-required")


@case
def a_users_own_presets_reach_the_merge(c):
    c.run("user", "sh", "-c", "mkdir mine && echo /x=sum > mine/total.rules")
    for stage in c.both_stages():
        prefix = ["env", "H5CONCAT_PRESET_PATH=mine"]
        job = c.submit("--h5-concat-options=--rules total", prefix=prefix)
        equal(h5py.File(job.ended("merged", stage=stage).folder / "rank.h5")["x"], [3])


main()
