"""However a job ends, it is merged once, and no node comes to harm."""

import re

import h5py

from cluster import (
    UNTIL_GO,
    WRITE,
    WRITE_OWN,
    Job,
    holds_ranks,
    holds_raw_files,
    main,
    until_exists,
    wait_for,
)
from harness import equal
from tap import case

THEN_HANG = f"{WRITE}; touch written; sleep 600"


def merged_once(job, result, name, count=3, stage=None):
    job.ended(result, stage=stage)
    assert job.said.count("h5concat: wrote") == 1, job.said
    names = sorted(path.name for path in job.folder.iterdir())
    ends = ("", ".json", ".undo") if "undo it with" in job.said else ("", ".json")
    assert names == [name + end for end in ends], names
    holds_ranks(job.folder / name, count)


@case
def success(c):
    merged_once(c.submit("--h5-concat"), "merged", "rank.h5", stage="step")


@case
def sbatch_wait_returns_after_the_merge(c):
    job = c.submit("--wait", "--h5-concat")
    holds_ranks(job.folder / "rank.h5")
    job.wait()


@case
def non_zero_exit(c):
    for stage in c.both_stages():
        job = c.submit("--h5-concat", script=f"{WRITE}; exit 3")
        merged_once(job, "partial", "rank.partial.h5", stage=stage)


@case
def scancel_of_a_script_that_traps_it_and_exits_with_0(c):
    job = c.submit("--h5-concat", script=f"trap 'exit 0' TERM; {THEN_HANG} & wait")
    c.wait_for_file("written")
    c.run("user", "scancel", job.id)
    merged_once(job, "partial", "rank.partial.h5", stage="epilog")


@case
def scancel_during_the_merge(c):
    slow = c.script(
        "slow",
        '[[ -z $SLURM_STEP_ID ]] || { touch ~/merging; sleep 600; }; exec /srv/opt/h5concat "$@"',
    )
    c.configure(f"engine={slow}")
    job = c.submit("--h5-concat")
    c.wait_for_file("merging")
    c.run("user", "scancel", job.id)
    merged_once(job, "partial", "rank.partial.h5", stage="epilog")


@case
def scancel_while_the_last_step_stalls_beyond_slurms_signals(c):
    deaf = "trap '' TERM; touch ~/merging; exec sleep 600"
    c.configure("srun=" + c.script("stalled", deaf))
    job = c.submit("--h5-concat")
    c.wait_for_file("merging")
    c.run("user", "scancel", job.id)
    merged_once(job, "partial", "rank.partial.h5", stage="epilog")


@case
def node_whose_task_ignores_sigterm_is_waited_for(c):
    c.configure("wait_seconds=4")  # less than KillWait
    deaf = c.script("deaf", "trap '' TERM; touch written; exec sleep 600")
    job = c.submit("--h5-concat", script=f"{WRITE}; srun -N1 -n1 -w n3 {deaf}")
    c.wait_for_file("written")
    c.run("user", "scancel", job.id)
    merged_once(job, "partial", "rank.partial.h5")


@case
def time_limit(c):
    job = c.submit("--h5-concat", "--time=5", script=THEN_HANG)
    c.wait_for_file("written")
    c.run("root", "scontrol", "update", f"job={job.id}", "EndTime=now+5")
    merged_once(job, "partial", "rank.partial.h5", stage="epilog")
    assert job.state() == "TIMEOUT"


def requeued(c, job):
    """Slurm's delay is left as it is: a node refuses a job in the second in which it was killed."""
    c.wait_for_file("written")
    c.run("root", "scontrol", "requeue", job.id)
    return job


@case
def requeue(c):
    script = f"{WRITE}; [[ $SLURM_RESTART_COUNT ]] || {{ touch written; sleep 600; }}"
    job = c.submit("--h5-concat", "--requeue", "--open-mode=append", script=script)
    requeued(c, job).ended("merged")
    holds_ranks(job.folder / "rank.partial.h5")
    holds_ranks(job.folder / "rank.h5")


@case
def requeue_does_not_mix_in_what_an_earlier_run_left(c):
    c.configure("after_failure=leave")
    first = "cp /srv/in/rank3.h5 $H5CONCAT_DIR; touch written; sleep 600"
    script = f"[[ $SLURM_RESTART_COUNT ]] || {{ {first}; }}; {WRITE}"
    job = requeued(c, c.submit("--h5-concat=rank{rank}.h5", "--requeue", script=script))
    holds_ranks(job.ended("merged").folder / "rank.h5")
    assert job.left_in_buffer(1, "rank3.h5")
    c.empty_buffers()


@case
def node_that_the_later_run_did_not_use_keeps_the_earlier_runs_files_apart(c):
    c.configure("after_failure=leave", "stage=epilog")
    script = f"[[ $SLURM_RESTART_COUNT ]] || {{ {THEN_HANG}; }}; cp /srv/in/rank0.h5 $H5CONCAT_DIR"
    refused = "--h5-concat-options=--expect 3"
    job = requeued(c, c.submit("--h5-concat=rank{rank}.h5", refused, "--requeue", script=script))
    job.ended("failed", "--expect")
    holds_raw_files(job.parts, [0])
    assert "an earlier run" in job.said
    assert job.left_in_buffer(2, "rank1.h5")
    c.empty_buffers()


@case
def job_array_with_several_tasks_on_each_node(c):
    script = "srun sh -c 'cp /srv/in/rank$SLURM_ARRAY_TASK_ID.h5 $H5CONCAT_DIR/r$SLURM_PROCID.h5'"
    for _ in c.both_stages():
        array = c.submit("--array=4-6", "--h5-concat-output=%A_%a.h5", script=script)
        c.wait_for_empty_queue()
        for task in (4, 5, 6):
            equal(h5py.File(c.home / f"{array.id}_{task}.h5")["x"], [task] * 3)


@case
def salloc(c):
    c.run("user", "salloc", "-N3", "--h5-concat", "srun", "sh", "-c", WRITE_OWN)
    merged_once(c.last_job(), "merged", "rank.h5", stage="epilog")


@case
def shell_of_salloc_is_told_that_only_tasks_have_the_folder(c):
    done = c.run("user", "salloc", "-N3", "--h5-concat", stdin=f"{WRITE}; exit\n")
    assert "$H5CONCAT_DIR is set in the tasks of srun" in done.stderr, done.stderr
    merged_once(c.last_job(), "merged", "rank.h5", stage="epilog")


@case
def bare_srun(c):
    c.run("user", "srun", "-N3", "--h5-concat=rank{rank}.h5", "sh", "-c", WRITE_OWN)
    merged_once(c.last_job(), "merged", "rank.h5", stage="epilog")
    c.run("user", "srun", "-N3", "--h5-concat", "sh", "-c", f"{WRITE_OWN}; false", check=False)
    merged_once(c.last_job(), "partial", "rank.partial.h5")


@case
def export_none(c):
    script = "srun /bin/sh -c '/bin/cp /srv/in/rank$SLURM_PROCID.h5 $H5CONCAT_DIR'"
    job = c.submit("--export=NONE", "--h5-concat=rank{rank}.h5", script=script)
    merged_once(job, "merged", "rank.h5", stage="step")


@case
def nested_sbatch_has_its_own_request(c):
    child = c.script("child", WRITE)
    parent = c.submit("--no-h5-concat", script=f"sbatch --parsable -N3 --h5-concat {child}")
    merged_once(Job(c, parent.wait().said.strip()), "merged", "rank.h5")

    script = "sbatch --parsable --wrap 'echo [$H5CONCAT_DIR]' >child; " + WRITE
    c.submit("--h5-concat-output=parent.h5", script=script).ended("merged")
    assert Job(c, (c.home / "child").read_text().strip()).wait().said == "[]\n"


@case
def a_step_cannot_ask_for_a_merge(c):
    job = c.submit(script="srun --h5-concat true || echo refused").wait()
    assert "give it to sbatch" in job.said and "refused" in job.said


@case
def heterogeneous_jobs_are_refused(c):
    for words in (["--h5-concat", "-N1", ":", "-N1"], ["-N1", ":", "-N1", "--h5-concat"]):
        done = c.run("user", "sbatch", *words, "--wrap=true", check=False)
        assert done.returncode != 0 and "heterogeneous" in done.stderr


@case
def step_that_is_just_ending_does_not_cost_the_job_its_last_step(c):
    c.configure("helper=" + c.script("spy", 'touch ~/go; exec /srv/opt/h5concat-job "$@"'))
    ending = c.script("ending", f"touch ready; {UNTIL_GO}; sleep 0.2")
    script = f"{WRITE}; srun -N1 -n1 -w n3 {ending} & {until_exists('ready')}"
    merged_once(c.submit("--h5-concat", script=script), "merged", "rank.h5", stage="step")


@case
def background_step_is_over_before_the_merge(c):
    late = f"trap '{WRITE_OWN}; exit' TERM; touch ready$SLURM_PROCID; sleep 600 & wait"
    script = f"""srun {c.script("late", late)} &
        {until_exists("ready0", "ready1", "ready2")}"""
    merged_once(c.submit("--h5-concat", script=script), "merged", "rank.h5", stage="epilog")


@case
def background_writer_that_is_killed_with_its_file_open(c):
    writer = c.script(
        "writer",
        "exec python3 -c \"import h5py, os, time; f = h5py.File('$H5CONCAT_DIR/rank3.h5', 'w');"
        "f['x'] = [3]; f.flush(); open('written', 'w'); time.sleep(600)\"",
    )
    script = f"{WRITE}; srun -N1 -n1 {writer} & {until_exists('written')}"
    job = c.submit("--h5-concat=rank{rank}.h5", script=script)
    job.ended("failed", "rank3.h5", "--allow-unclosed", "saved 4 files")
    holds_raw_files(job.parts, range(4))


@case
def nodes_with_no_files_and_no_step(c):
    for stage in c.both_stages():
        job = c.submit("--h5-concat=rank{rank}.h5", script="cp /srv/in/rank[01].h5 $H5CONCAT_DIR")
        merged_once(job, "merged", "rank.h5", count=2, stage=stage)
    only_last = ["srun", "-N1", "-n2", "-w", "n3", "-O", "sh", "-c", WRITE_OWN]
    c.run("user", "salloc", "-N3", "--h5-concat=rank{rank}.h5", *only_last)
    merged_once(c.last_job(), "merged", "rank.h5", count=2)


@case
def one_node(c):
    for stage in c.both_stages():
        merged_once(c.submit("-n3", "--h5-concat", nodes=1), "merged", "rank.h5", stage=stage)


@case
def no_files_at_all(c):
    c.submit("--h5-concat", script="true").ended("nothing", "nothing to merge")
    c.submit("--h5-concat=x{rank}.h5", script="true").ended("failed", "no file matches x{rank}.h5")


def loses_node(c, node, survivors):
    c.configure("wait_seconds=3")
    job = c.submit("--h5-concat=rank{rank}.h5", "--no-requeue", script=THEN_HANG)
    c.wait_for_file("written")
    # The other nodes would wait a minute for this one's part of a step that is just ending.
    wait_for(lambda: f"{job.id}.0" not in c.run("root", "squeue", "-s").stdout, "the step's end")
    c.run("kill", node)
    try:
        c.run("root", "scontrol", "update", f"node=n{node}", "state=down", "reason=test")
        job.ended("failed", f"n{node} did not come")
        holds_raw_files(job.parts, survivors)
    finally:
        # Back too soon, it would get the request to end the job, and run an epilog of its own.
        no_requests = r"Agent queue size: +0\nAgent count: +0\n"
        wait_for(lambda: re.search(no_requests, c.run("root", "sdiag").stdout), "the controller")
        c.run("start", node)
        c.run("root", "scontrol", "update", f"node=n{node}", "state=resume", check=False)
        idle = ["root", "sinfo", "-h", "-n", f"n{node}", "-o", "%T"]
        wait_for(lambda: c.run(*idle).stdout == "idle\n", "the node's return")
    assert f"n{node} did not come" in job.status["error"]


@case
def dead_node(c):
    loses_node(c, 2, [0, 2])


@case
def dead_first_node(c):
    loses_node(c, 1, [1, 2])


# Slurm holds a requeued job back for as long as its credential lasts.
# Tracking by process group misses the helper, as tracking by cgroup may.
main("AuthInfo=socket=/srv/munge/socket,cred_expire=5\nProctrackType=proctrack/pgid")
