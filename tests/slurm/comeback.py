"""Slurm runs a job's epilog on a node that comes back, or that the job gives up, while it runs."""

from cluster import UNTIL_GO, WRITE, holds_ranks, main, wait_for
from tap import case

PATTERN = "--h5-concat=rank{rank}.h5"
FIRST_RUN = "cp /srv/in/rank7.h5 $H5CONCAT_DIR; touch first; sleep 600"
SECOND_RUN = f"""cp /srv/in/rank0.h5 $H5CONCAT_DIR; touch second; {UNTIL_GO}
cp /srv/in/rank[12].h5 $H5CONCAT_DIR"""


def wait_for_epilog(c, job, node):
    wait_for((c.root / f"log/epilog-{job.id}-n{node}").exists, f"the epilog on n{node}")


def configure(c, buffer):
    (c.root / "shared").mkdir(exist_ok=True)
    c.configure(f"buffer={buffer}", "epilog=script", "wait_seconds=3")


def fail_and_come_back(c):
    """Returns the job, which has been requeued and is held in its second run."""
    script = f"if [[ $SLURM_RESTART_COUNT ]]; then {SECOND_RUN}; else {FIRST_RUN}; fi"
    job = c.submit(PATTERN, "--requeue", "--open-mode=append", script=script, nodes=1)
    c.wait_for_file("first")
    c.run("kill", 1)
    c.run("root", "scontrol", "update", "nodename=n1", "state=down", "reason=test")
    wait_for(lambda: job.state() == "PENDING", "the requeue")
    # A late reply of the dead node can put it back into service.
    c.run("root", "scontrol", "update", f"jobid={job.id}", "excnodelist=n1", "starttime=now")
    c.wait_for_file("second")
    c.run("start", 1)
    wait_for_epilog(c, job, 1)
    (c.home / "go").touch()
    holds_ranks(job.ended("merged").folder / "rank.h5")
    return job


@case
def node_that_comes_back_takes_only_its_own_run_from_a_shared_buffer(c):
    configure(c, "/srv/shared")
    job = fail_and_come_back(c)
    assert (job.folder / "rank.partial.h5").exists() and not list((c.root / "shared").iterdir())


@case
def stand_in_of_a_node_that_failed_is_kept_and_named(c):
    configure(c, "/nowhere")
    job = fail_and_come_back(c)
    assert f"h5concat-{job.id}.buffer still has" in job.said, job.said
    assert (c.home / f"h5concat-{job.id}.buffer/n1/files/rank7.h5").exists()


@case
def node_that_the_job_gives_up_leaves_a_shared_buffer_alone(c):
    configure(c, "/srv/shared")
    job = c.submit(PATTERN, script=f"{WRITE}; touch written; {UNTIL_GO}")
    c.wait_for_file("written")
    c.run("root", "scontrol", "update", f"jobid={job.id}", "nodelist=n[1-2]")
    wait_for_epilog(c, job, 3)
    assert len(list((c.root / "shared").rglob("rank*.h5"))) == 3 and not job.parts.exists()
    (c.home / "go").touch()
    holds_ranks(job.ended("merged").folder / "rank.h5")
    assert not list((c.root / "shared").iterdir())


EPILOG = """#!/bin/sh
/srv/opt/h5concat-epilog config=/srv/etc/h5concat.conf
touch /srv/log/epilog-$SLURM_JOB_ID-$SLURMD_NODENAME
"""

main("Epilog=/srv/etc/epilog", {"epilog": EPILOG})
