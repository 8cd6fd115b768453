"""Job arrays that give one file."""

import json

import h5py

from cluster import main, wait_for
from harness import equal
from simulated_jobs import QUICK_REQUEUE, RUN, submit
from tap import case

OUTPUT = "--h5-concat-output=all-%A.h5"
TASK = "$SLURM_ARRAY_TASK_ID"
WRITE = f"cp /srv/in/rank{TASK}.h5 $H5CONCAT_DIR/result.h5"


def gate(name):
    return f"touch at{name}; until [ -e go{name} ]; do sleep 0.05; done"


def both_ways(c):
    """Yields what submits an array whose tasks run a script."""
    yield lambda script, *options: submit(c, script, OUTPUT, *options, nodes=1)
    c.run("user", "sh", "-c", "rm -rf ./*")
    yield lambda script, *options: submit(
        c, f"{RUN} -o all-%A.h5 -- sh -c '{script}'", *options, nodes=1
    )


def gives(c, array, rows, missing=()):
    c.wait_for_empty_queue()
    said = "".join(path.read_text() for path in c.home.glob("*.out"))
    assert [path.name for path in c.home.glob("h5concat-*")] == [f"h5concat-{array.id}.json"], said
    status = array.status
    assert status["result"] == ("partial" if missing else "merged"), said
    assert status["missing_tasks"] == list(missing), status
    equal(h5py.File(c.home / f"all-{array.id}{'.partial' * bool(missing)}.h5")["x"], rows)
    assert said.count("h5concat: wrote") == 1, said


def folder_of(c, array):
    return c.home / f"all-{array.id}.h5.tasks"


@case
def tasks_that_end_at_once(c):
    for start in both_ways(c):
        array = start(
            f"{WRITE}; touch at{TASK}; until [ -e go ]; do sleep 0.02; done", "--array=4-11"
        )
        wait_for(lambda: len(list(c.home.glob("at*"))) == 8, "all tasks")
        (c.home / "go").touch()
        gives(c, array, range(4, 12))
        assert not folder_of(c, array).exists()


@case
def tasks_of_several_nodes_that_end_backwards(c):
    copy = (
        f"cp /srv/in/rank$((3 * {TASK} + SLURM_PROCID)).h5 $H5CONCAT_DIR/t{TASK}.$SLURM_PROCID.h5"
    )
    pattern = "--h5-concat=t${SLURM_ARRAY_TASK_ID}.{rank}.h5"
    array = submit(c, f"srun sh -c '{copy}'; {gate(TASK)}", OUTPUT, pattern, "--array=0-2")
    for task in (2, 1):
        (c.home / f"go{task}").touch()
        wait_for((folder_of(c, array) / f"ended/{task}.0").exists, f"task {task}")
    done = c.run("user", "h5concat", "finish", folder_of(c, array).name, check=False)
    assert done.returncode == 1 and "still to end" in done.stderr
    (c.home / "go0").touch()
    gives(c, array, range(9))


@case
def tasks_that_fail_or_are_cancelled_before_they_start(c):
    for start in both_ways(c):
        array = start(f"{WRITE}; {gate('')}; [ {TASK} != 3 ]", "--array=1-9:2%1")
        c.wait_for_file("at")
        c.run("user", "scancel", f"{array.id}_7")
        (c.home / "go").touch()
        gives(c, array, [1, 5, 9], missing=[3, 7])
        folder = folder_of(c, array).name
        c.run("user", "mv", f"{folder}/failed/3", f"{folder}/done")
        c.run("user", "mkdir", f"{folder}/done/7")
        c.run("user", "cp", "/srv/in/rank7.h5", f"{folder}/done/7/result.h5")
        c.run("user", "sh", "-c", array.status["retry"])
        equal(h5py.File(c.home / f"all-{array.id}.h5")["x"], [1, 3, 5, 7, 9])
        assert not folder_of(c, array).exists()


@case
def a_failed_task_that_is_requeued_afterwards_completes_the_array(c):
    script = f'{WRITE}; [ {TASK} != 1 ] || [ "$SLURM_RESTART_COUNT" ]'
    array = submit(c, script, OUTPUT, "--array=0-2", "--requeue", nodes=1)
    gives(c, array, [0, 2], missing=[1])
    c.run("root", "scontrol", "requeue", f"{array.id}_1")
    c.wait_for_empty_queue()
    equal(h5py.File(c.home / f"all-{array.id}.h5")["x"], range(3))
    assert array.status["result"] == "merged"
    assert [path.name for path in folder_of(c, array).iterdir()] == ["failed"]


@case
def ranks_that_a_failed_step_lacks_make_it_partial(c):
    script = (
        f"srun sh -c '[ $SLURM_PROCID = 0 ] && cp /srv/in/rank{TASK}.h5 $H5CONCAT_DIR/r0.h5'; :"
    )
    array = submit(c, script, OUTPUT, "--h5-concat=r{rank}.h5", "--array=0-1", "-n2", nodes=1)
    c.wait_for_empty_queue()
    equal(h5py.File(c.home / f"all-{array.id}.partial.h5")["x"], range(2))


@case
def tasks_that_ask_for_different_merges_are_refused_before_they_work(c):
    run = f"{RUN} -o all-%A.h5"
    script = (
        f"{run} --where '/x!='{TASK} -- touch ran{TASK}; {run} --where '/x!='{TASK} -- touch again"
    )
    submit(c, script, "--array=0-1%1", nodes=1)
    c.wait_for_empty_queue()
    said = "".join(path.read_text() for path in c.home.glob("*.out"))
    assert "one merge serves them all" in said and "already" in said, said
    assert not (c.home / "ran1").exists() and not (c.home / "again").exists()


@case
def files_that_form_no_set_wait_for_a_pattern(c):
    script = f"cp /srv/in/rank{TASK}.h5 $H5CONCAT_DIR/seed{TASK}-r0.h5"
    array = submit(c, script, OUTPUT, "--array=0-1", nodes=1)
    c.wait_for_empty_queue()
    assert "pattern" in array.status["error"]
    c.run("user", "sh", "-c", f"{array.status['retry']} 'seed*-r{{rank}}.h5'")
    equal(h5py.File(c.home / f"all-{array.id}.h5")["x"], range(2))


@case
def finish_does_it_where_no_task_is_left(c):
    array = submit(c, f"{WRITE}; {gate('')}", OUTPUT, "--array=0,1,5,6%2", nodes=1)
    c.wait_for_file("at")
    for task in (5, 6):
        c.run("user", "scontrol", "hold", f"{array.id}_{task}")
    (c.home / "go").touch()
    wait_for(lambda: "R" not in c.run("root", "squeue", "-h", "-o", "%T").stdout, "the first two")
    wait_for(lambda: "CG" not in c.run("root", "squeue", "-h", "-o", "%t").stdout, "their epilogs")
    c.run("user", "scancel", array.id)
    done = c.run("user", "h5concat", "finish", folder_of(c, array).name, check=False)
    assert done.returncode == 1 and "lacks 2 tasks of the array: 5, 6" in done.stderr, done.stderr
    equal(h5py.File(c.home / f"all-{array.id}.partial.h5")["x"], [0, 1])
    assert "missing    task 5" in c.run("user", "h5concat", "status", array.id).stdout


@case
def a_task_that_is_requeued_comes_once(c):
    for start in both_ways(c):
        script = f'{WRITE}; [ {TASK} != 1 ] || [ "$SLURM_RESTART_COUNT" ] || {{ {gate("")}; }}'
        array = start(script, "--array=0-2", "--requeue", "--open-mode=append")
        c.wait_for_file("at")
        c.run("root", "scontrol", "requeue", f"{array.id}_1")
        gives(c, array, range(3))


@case
def a_refused_merge_keeps_all_and_finish_takes_options(c):
    options = ("--h5-concat=result.h5", "--h5-concat-options=--expect 2", "--array=0-2")
    array = submit(c, WRITE, OUTPUT, *options, nodes=1)
    c.wait_for_empty_queue()
    status = json.loads((c.home / f"h5concat-{array.id}.json").read_text())
    assert status["result"] == "failed" and "--expect" in status["error"]
    c.run("user", "sh", "-c", f"{status['retry']} --expect 1")
    equal(h5py.File(c.home / f"all-{array.id}.h5")["x"], range(3))
    assert array.status["result"] == "merged" and not folder_of(c, array).exists()


@case
def files_in_the_working_directory_and_namesakes_on_nodes(c):
    own = "--h5-concat=t${SLURM_ARRAY_TASK_ID}.h5"
    array = submit(c, f"cp /srv/in/rank{TASK}.h5 t{TASK}.h5", OUTPUT, own, "--array=0-1", nodes=1)
    gives(c, array, range(2))
    assert (c.home / "t0.h5").exists()
    c.run("user", "sh", "-c", "rm -rf ./*")
    copy = f"cp /srv/in/rank$((3 * {TASK} + SLURM_PROCID)).h5 $H5CONCAT_DIR/data.h5"
    gives(
        c, submit(c, f"srun sh -c '{copy}'", OUTPUT, "--h5-concat=data.h5", "--array=0-1"), range(6)
    )


@case
def with_append_each_task_adds_its_own(c):
    options = ("--h5-concat=result.h5", "--h5-concat-options=-a", "--array=1-2%1")
    start = "cp -n /srv/in/rank0.h5 all-$SLURM_ARRAY_JOB_ID.h5"
    array = submit(c, f"{start}; {WRITE}", OUTPUT, *options, nodes=1)
    c.wait_for_empty_queue()
    equal(h5py.File(c.home / f"all-{array.id}.h5")["x"], range(3))


main(f"KillWait=20\n{QUICK_REQUEUE}")
