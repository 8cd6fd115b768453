"""A merge that is refused, fails or overruns loses no file, and drains no node."""

import h5py

from cluster import UNTIL_GO, USER_ID, WRITE, WRITE_NAMESAKES, holds_ranks, holds_raw_files, main
from harness import equal
from tap import case

EPILOG_TIMEOUT = 20


def each_node_kept_its_file(c, job):
    assert all(job.left_in_buffer(rank + 1, f"rank{rank}.h5") for rank in range(3))
    c.empty_buffers()


@case
def refused_merge_is_rescued_with_a_command_that_works(c):
    for stage in c.both_stages():
        output = c.home / f"it's {stage}.h5"
        output.write_bytes(b"precious")
        job = c.submit("--h5-concat=rank{rank}.h5", f"--h5-concat-output={output.name}")
        job.ended("failed", "exists", "saved 3 files", "to try again", stage=stage)
        assert job.said.count("h5concat: error") == 1 and output.read_bytes() == b"precious"
        holds_raw_files(c.home / f"{output.name}.parts")

        output.unlink()
        c.run("user", "sh", "-c", job.status["retry"])
        holds_ranks(output)


@case
def files_of_one_name_are_rescued_apart(c):
    job = c.submit("--h5-concat=data.h5", "--h5-concat-options=--expect 4", script=WRITE_NAMESAKES)
    job.ended("failed", "--expect")
    for rank in range(3):
        equal(h5py.File(job.parts / f"n{rank + 1}/data.h5")["x"], [rank])
    c.run("user", "sh", "-c", job.status["retry"].replace("'4'", "'3'"))
    holds_ranks(job.folder / "data.h5")


@case
def a_skipped_input_is_saved_whatever_the_policy(c):
    c.configure("unclaimed=delete")
    script = f"{WRITE}; echo damaged >$H5CONCAT_DIR/rank3.h5"
    job = c.submit("--h5-concat=rank{rank}.h5", "--h5-concat-options=--skip-damaged", script=script)
    job.ended("merged", "skipped")
    holds_ranks(job.folder / "rank.h5")
    assert (job.folder / "rank3.h5").read_text() == "damaged\n"


@case
def engine_that_is_missing_or_crashes(c):
    for engine in ("/srv/opt/missing", c.script("crash", "kill -SEGV $$")):
        c.configure(f"engine={engine}", "env=OMPI_MCA_odls_base_sigkill_timeout=0")
        job = c.submit("--h5-concat").ended("failed", "could not run the merge", stage="epilog")
        holds_raw_files(job.parts)


@case
def engine_that_crashes_as_it_starts_is_launched_again(c):
    once = c.script("once", 'mkdir ~/crashed 2>&- && kill -SEGV $$; exec /srv/opt/h5concat "$@"')
    for _ in c.both_stages(f"engine={once}"):
        holds_ranks(c.submit("--h5-concat").ended("merged").folder / "rank.h5")
        (c.home / "crashed").rmdir()


@case
def step_that_cannot_start_leaves_the_merge_to_the_epilog(c):
    c.configure("srun_options=--mpi=no-such-kind")
    job = c.submit("--h5-concat").ended("merged", stage="epilog")
    assert "error" not in job.said and job.status["error"] is None
    holds_ranks(job.folder / "rank.h5")


@case
def merge_that_hangs_is_stopped_within_the_epilogs_timeout(c):
    c.configure("stage=epilog", "engine=" + c.script("hang", "trap '' TERM; setsid sleep 600"))
    job = c.submit("--h5-concat").ended("failed", "its time was up")
    holds_raw_files(job.parts)


@case
def helper_that_hangs_or_is_missing_leaves_the_files_in_the_buffer(c):
    for helper in (c.script("stuck", "trap '' TERM; exec sleep 600"), "/srv/opt/missing"):
        c.configure("stage=epilog", "max_seconds=5", f"helper={helper}")
        job = c.submit("--h5-concat").wait()
        assert f"still in /mnt/bb/h5concat-{job.id}" in c.daemon_log("n2")
        each_node_kept_its_file(c, job)


@case
def closed_output_folder_sends_the_files_to_the_working_directory(c):
    c.run("user", "mkdir", "-m", "500", "closed")
    job = c.submit("--h5-concat-output=closed/all.h5").ended("failed", "Permission denied")
    holds_raw_files(job.parts)


@case
def files_stay_in_the_buffer_when_there_is_nowhere_to_put_them(c):
    c.run("user", "mkdir", "-m", "500", "closed")
    job = c.submit("--h5-concat", "--chdir=closed", "--output=/srv/home/slurm-%j.out").wait()
    assert all(f"n{node} still has 1 file" in job.said for node in (1, 2, 3)), job.said
    each_node_kept_its_file(c, job)


@case
def files_are_not_rescued_to_a_nodes_own_disk(c):
    job = c.submit("--export=ALL,PLACE=/tmp", "--h5-concat-output=$PLACE/all.h5")
    job.ended("failed", "all nodes share")
    holds_raw_files(job.parts)


@case
def output_folder_that_the_nodes_do_not_share(c):
    c.configure("stage=epilog")
    job = c.submit("--h5-concat-output=/tmp/private/all.h5").ended("failed", "does not share")
    each_node_kept_its_file(c, job)


@case
def file_that_is_still_open_for_writing_is_copied_and_kept(c):
    c.configure("stage=epilog")
    job = c.submit("--h5-concat", script=f"{WRITE}; touch started; {UNTIL_GO}")
    c.wait_for_file("started")
    log = f"/mnt/bb/h5concat-{job.id}/files/log.txt"
    hold = f"exec 3>{log}; echo one >&3; touch /srv/home/go; read -r _; echo two >&3"
    with c.background("node", 1, "setpriv", f"--reuid={USER_ID}", "sh", "-c", hold):
        job.ended("merged", "still being written")
    assert (job.folder / "log.txt").read_text() == "one\n"
    assert c.run("node", 1, "cat", log).stdout == "one\ntwo\n"
    c.empty_buffers()


main("include more.conf", {"more.conf": f"prologepilogtimeout = {EPILOG_TIMEOUT} # seconds\n"})
