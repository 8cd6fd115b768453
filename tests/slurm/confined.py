"""With job_container/tmpfs, and with the epilog run as a script, as PrologFlags=RunInJob needs."""

import os

from cluster import WRITE, holds_ranks, main
from tap import case

EPILOG = "#!/bin/sh\nexec /srv/opt/h5concat-epilog config=/srv/etc/h5concat.conf\n"
# Set this where Slurm is new enough to have the flag.
RUN_IN_JOB = bool(os.environ.get("H5CONCAT_TEST_RUN_IN_JOB"))


@case
def buffer_outside_the_private_tmp(c):
    for stage in ("step", "epilog"):
        for entry in ("script",) if RUN_IN_JOB else ("spank", "script"):
            c.configure(f"stage={stage}", f"epilog={entry}")
            job = c.submit("--h5-concat").ended("merged", stage=stage)
            holds_ranks(job.folder / "rank.h5")
            assert job.said.count("h5concat:") == 1 and len(c.syslog.take()) == 1, job.said


@case
def files_in_the_private_tmp_are_merged_while_it_exists(c):
    c.configure("epilog=script")
    job = c.submit("--h5-concat=/tmp/rank{rank}.h5", script=WRITE.replace("$H5CONCAT_DIR", "/tmp"))
    holds_ranks(job.ended("merged", stage="step").folder / "rank.h5")
    assert c.run("node", 2, "find", "/tmp", "-name", "rank*").stdout == ""


main(
    "JobContainerType=job_container/tmpfs\nEpilog=/srv/etc/epilog\nPrologFlags=Contain"
    + ",RunInJob" * RUN_IN_JOB,
    {"epilog": EPILOG},
)
