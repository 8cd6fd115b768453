"""--h5-concat-live, and the names of finished sets."""

from cluster import main, wait_for
from simulated_jobs import (
    PLUGIN_MERGE,
    QUICK_REQUEUE,
    RUN_MERGE,
    simulate,
    status_shows,
    submit,
    wait_until_held,
)
from snapshots import holds_snapshots, holds_step
from tap import case

LIVE = (*PLUGIN_MERGE, "--h5-concat-live")


def held_in_step_3(c, *options, ranks=3, **how):
    job = submit(c, simulate(c, "$H5CONCAT_DIR --steps=4 --hold=3"), *options, **how)
    wait_until_held(c, ranks)
    return job


def buffered_snapshots(c):
    return sorted(path[-11:] for n in (1, 2, 3) for path in c.buffered(n) if path.endswith(".h5"))


@case
def sets_appear_while_the_job_holds_all_its_cores_gpus_and_memory(c):
    for stage in c.both_stages():
        job = held_in_step_3(c, *LIVE, "--ntasks=12", "--gres=gpu:2", "--mem=1000", ranks=12)
        status_shows(c, job, "live; 2 published, 1 waiting", "/srv/home/out/snap_3.h5")
        wait_for(lambda: len(buffered_snapshots(c)) == 12, "the finished sets to be freed")
        assert c.running(2).count("--job-live") == 1 and job.said.count("h5concat: wrote") == 2
        (c.home / "go").touch()
        assert len(job.ended("merged", stage=stage).status["outputs"]) == 4
        holds_snapshots(c.home / "out", range(1, 5), 12)
        status_shows(c, job, "merged; 4 published, 0 waiting, 0 failed; 0 B")
        c.run("user", "sh", "-c", "rm -r out go held*")


@case
def finished_sets_have_plain_names_after_a_cancel(c):
    for options, nodes in (
        (PLUGIN_MERGE, 3),
        (LIVE, 3),
        ((*PLUGIN_MERGE, "--h5-concat-live=2"), 1),
    ):
        job = held_in_step_3(c, *options, ranks=nodes, nodes=nodes)
        status_shows(c, job, "no live merge" if options == PLUGIN_MERGE else "2 published")
        c.run("user", "scancel", job.id)
        assert len(job.ended("partial").status["outputs"]) == 3
        holds_snapshots(c.home / "out", (1, 2), nodes, partial=[3])
        c.run("user", "sh", "-c", "rm -r out held*")


@case
def the_death_of_a_rank_leaves_the_job_running(c):
    job = held_in_step_3(c, *LIVE)
    status_shows(c, job, "2 published")
    (rank,) = (line.split()[0] for line in c.running(2).splitlines() if "--job-live" in line)
    c.run("node", 2, "kill", "-KILL", rank)
    wait_for(lambda: "now wait for the end of the job" in job.said, "the notice")
    (c.home / "go").touch()
    assert job.ended("merged").state() == "COMPLETED"
    holds_snapshots(c.home / "out", range(1, 5), 3)


@case
def a_requeued_job_writes_beside_its_earlier_outputs(c):
    steps = (
        '$H5CONCAT_DIR $([ "$SLURM_RESTART_COUNT" ] && echo --first=2 --steps=4 || echo --hold=3)'
    )
    job = submit(c, simulate(c, steps), *LIVE, "--requeue", "--open-mode=append")
    status_shows(c, job, "2 published")
    c.run("root", "scontrol", "requeue", job.id)
    job.ended("merged", "so this run's is out/snap_2.restart-1.h5")
    for name, step in (("1", 1), ("2", 2), ("2.restart-1", 2), ("3", 3), ("4", 4)):
        holds_step(c.home / f"out/snap_{name}.h5", step, 3)


@case
def jobs_of_srun_and_salloc(c):
    task = simulate(c, '"$H5CONCAT_DIR" --hold=3')[5:]
    for start in (["srun", "--nodes=3", *LIVE], ["salloc", "--nodes=3", *LIVE, "srun"]):
        with c.background("user", *start, "sh", "-c", task) as process:
            try:
                wait_until_held(c)
                job = c.last_job()
                status_shows(c, job, "2 published")
            finally:
                (c.home / "go").touch()
        assert process.returncode == 0 and len(job.ended("merged").status["outputs"]) == 3
        holds_snapshots(c.home / "out", (1, 2, 3), 3)
        c.run("user", "sh", "-c", "rm -r out go held*")


@case
def a_buffer_that_all_nodes_share(c):
    c.run("root", "mkdir", "-p", "-m", "1777", "/srv/shared")
    c.configure("buffer=/srv/shared")
    job = held_in_step_3(c, *LIVE)
    status_shows(c, job, "2 published")
    wait_for(lambda: len(list((c.root / "shared").rglob("*.h5"))) == 3, "the sets to be freed")
    size = sum(path.stat().st_size for path in (c.root / "shared").rglob("*.h5"))
    status_shows(c, job, f"{size / 1000:.1f} kB")
    (c.home / "go").touch()
    job.ended("merged")
    holds_snapshots(c.home / "out", range(1, 5), 3)
    assert not list((c.root / "shared").iterdir())


@case
def fewer_files_than_tasks_need_a_count(c):
    script = simulate(c, "$H5CONCAT_DIR --hold=3").replace("srun", "srun --ntasks=3")
    job = submit(c, script, *LIVE, "--ntasks=6")
    wait_for(lambda: "give --expect the number of files" in job.said, "the advice")
    assert not (c.home / "out").exists()
    (c.home / "go").touch()
    job.ended("merged")
    c.run("user", "rm", "-r", "out", "go")
    advised = submit(c, script, *LIVE, "--h5-concat-options=--expect 3", "--ntasks=6")
    status_shows(c, advised, "2 published")
    (c.home / "go").touch()
    advised.ended("merged")


@case
def run_keeps_its_own_folder_where_the_site_merges_unasked(c):
    c.configure("auto=p")
    task = simulate(c, '"$H5CONCAT_DIR"')[5:]
    submit(c, f"{RUN_MERGE} -- srun sh -c '{task}'").ended("merged")
    holds_snapshots(c.home / "out", (1, 2, 3), 3)


@case
def a_bad_count_is_refused_at_submission(c):
    done = c.run("user", "sbatch", "--h5-concat-live=all", "--wrap=true", check=False)
    assert done.returncode and "number of sets to keep" in done.stderr


main(QUICK_REQUEUE)
