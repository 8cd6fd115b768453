"""The engine's result records reach the helper whole, and their loss is never a success."""

from cluster import WRITE, holds_ranks, holds_raw_files, main
from harness import RANK
from tap import case

ENGINE = 'exec /srv/opt/h5concat "$@"'


@case
def an_error_is_reported_whatever_its_file_is_named(c):
    for name in ("interrupted.h5", "internal fault.h5"):
        (c.home / name).write_bytes(b"precious")
        job = c.submit(f"--h5-concat-output={name}").ended("failed", stage="step")
        assert job.status["error"].startswith(name) and "exists" in job.status["error"]
        holds_raw_files(c.home / f"{name}.parts")


@case
def a_report_of_more_than_a_mebibyte_is_passed_on(c):
    deep = "/".join(["d" * 250] * 12)
    script = f"""mkdir -p $H5CONCAT_DIR/{deep}; cd $H5CONCAT_DIR/{deep}; cp /srv/in/rank[012].h5 .
        for rank in {{3..402}}; do echo damaged >rank$rank.h5; done"""
    options = [f"--h5-concat={deep}/rank{{rank}}.h5", "--h5-concat-options=--skip-damaged"]
    job = c.submit(*options, "--h5-concat-output=all.h5", script=script, nodes=1)
    job.ended("merged", "wrote all.h5")
    assert len(job.said) > 1 << 20 and job.said.count("notice: skipped") == 400
    assert (job.status["outputs"], job.status["inputs_skipped"]) == (["/srv/home/all.h5"], 400)


@case
def what_else_a_rank_prints_does_not_count(c):
    noise = "echo 'h5concat: error: not ours'; yes noise | head -c 2000000"
    for _ in c.both_stages(
        "engine=" + c.script("engine", f"[[ {RANK} != 0 ]] || {{ {noise}; }}; {ENGINE}")
    ):
        job = c.submit("--h5-concat").ended("merged", "h5concat: wrote")
        assert "not ours" not in job.said and len(job.status["outputs"]) == 1


@case
def the_root_rank_may_be_on_another_node_than_the_helper(c):
    # With its standard output gone, only the file can bring the records.
    spy = f"[[ {RANK} != 0 ]] || hostname >~/root; exec >/dev/null; {ENGINE}"
    c.configure("stage=step", "engine=" + c.script("spy", spy))
    c.run("root", "scontrol", "update", "node=n2", "AvailableFeatures=batch")
    job = c.submit(
        "--h5-concat", "--constraint=[batch*1]", "--batch=batch", script=f"hostname; {WRITE}"
    )
    job.ended("merged", "h5concat: wrote")
    assert job.said.startswith("n2\n") and (c.home / "root").read_text() == "n1\n"


@case
def records_that_cannot_be_written_come_through_the_launcher(c):
    for place in ("/nowhere", "/dev/full"):
        for _ in c.both_stages(
            "engine=" + c.script("engine", f"H5CONCAT_RECORDS={place} {ENGINE}")
        ):
            job = c.submit("--h5-concat").ended("merged", "h5concat: wrote")
            holds_ranks(job.folder / "rank.h5")


@case
def launcher_that_fails_after_the_last_record_does_not_undo_the_merge(c):
    for stage in c.both_stages("engine=" + c.script("engine", '/srv/opt/h5concat "$@"; exit 1')):
        holds_ranks(c.submit("--h5-concat").ended("merged", stage=stage).folder / "rank.h5")


@case
def lost_records_are_a_failure_that_deletes_nothing(c):
    lossy = c.script("lossy", f"H5CONCAT_RECORDS=/dev/null {ENGINE}")
    c.configure("unclaimed=delete", f"engine={lossy}")
    job = c.submit("--h5-concat", script=f"{WRITE}; echo notes >$H5CONCAT_DIR/notes.txt")
    job.ended("failed", "its report is incomplete")
    holds_ranks(job.folder / "rank.h5")
    assert (job.parts / "notes.txt").exists()


main()
