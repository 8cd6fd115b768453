"""With job_container/tmpfs, and with the epilog run as a script, as PrologFlags=RunInJob needs."""

import os

import h5py

from cluster import REFUSED, WRITE, WRITE_OWN, holds_ranks, holds_raw_files, main
from harness import equal, write_file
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


ENTRY = "epilog=script" if RUN_IN_JOB else "epilog=spank"
HIDDEN = ("buffer=/tmp", "buffer=/dev/shm")


def is_tidy(c):
    """No stand-in is left, nor a job's folder where the hidden buffers are."""
    left = c.run("node", 2, "find", "/tmp", "/dev/shm", "-name", "h5concat-*").stdout
    assert not left and not list(c.home.rglob("*.buffer")), left


@case
def hidden_buffer_has_a_stand_in_that_is_merged(c):
    c.run("user", "mkdir", "run")
    elsewhere = f"cd /; {WRITE.replace('srun', 'srun --export=NONE --chdir=/tmp')}"
    elsewhere = elsewhere.replace("sh -c 'cp", "/bin/sh -c '/bin/cp")
    for buffer in HIDDEN:
        for stage in c.both_stages(ENTRY, buffer):
            options = ["--chdir=run", f"--h5-concat-output={stage}.h5", "-o", "/srv/home/said"]
            job = c.submit(*options, "--h5-concat-options=--force", script=elsewhere).wait()
            said = (c.home / "said").read_text()
            parent = "home" if RUN_IN_JOB else "run"  # only a prolog learns the working directory
            assert said.count(f"{parent}/h5concat-{job.id}.buffer stands in") == 1, said
            assert f'"stage": "{stage}"' in (c.home / f"run/h5concat-{job.id}.json").read_text()
            holds_ranks(c.home / f"run/{stage}.h5")
            is_tidy(c)


@case
def stand_in_keeps_the_nodes_namesakes_apart(c):
    """However the tasks learn the folder, and though their files differ only far from the head."""
    for rank in range(3):
        write_file(c.root / f"in/alike{rank}.h5", {"x": [0] * 2000 + [rank]})
        os.utime(c.root / f"in/alike{rank}.h5", (0, 0))
    copy = "cp -p /srv/in/alike$SLURM_PROCID.h5"
    scripts = (
        f"srun sh -c '{copy} $H5CONCAT_DIR/data.h5'",
        f"srun sh -c '{copy} $0/data.h5' $H5CONCAT_DIR",
        f"cd $H5CONCAT_DIR; srun sh -c '{copy} data.h5'",
    )
    on_lustre = 'LD_PRELOAD=/srv/opt/staged.so STAGED_TYPE=bd00bd0 exec /srv/opt/h5concat "$@"'
    for stage in c.both_stages(ENTRY, HIDDEN[1], "engine=" + c.script("odd", on_lustre)):
        for script in scripts:
            job = c.submit("--h5-concat=data.h5", script=script).ended("merged", stage=stage)
            equal(h5py.File(job.folder / "data.h5")["x"][2000::2001], range(3))
            assert job.status["files_copied"] == 0, job.said
    job = c.submit("--h5-concat=data.h5", REFUSED[1], script=scripts[1]).ended("failed")
    assert sorted(path.parent.name for path in job.parts.rglob("data.h5")) == ["n1", "n2", "n3"]
    is_tidy(c)


@case
def hidden_buffer_under_srun_policy_and_a_refused_merge(c):
    c.configure(ENTRY, HIDDEN[0], "auto=q")
    c.run("user", "srun", "-N3", "--h5-concat", "sh", "-c", WRITE_OWN)
    holds_ranks(c.last_job().ended("merged").folder / "rank.h5")
    holds_ranks(c.submit("-pq").ended("merged").folder / "rank.h5")
    c.submit("-pq", script="srun true").wait()
    job = c.submit(*REFUSED)
    holds_raw_files(job.ended("failed").parts)
    is_tidy(c)


@case
def working_directory_that_is_private_too_does_not_stand_in(c):
    c.configure(ENTRY, HIDDEN[1])
    options = ["--chdir=/tmp", "--h5-concat-output=/srv/home/all.h5", "-o", "/srv/home/said"]
    job = c.submit(*options, prefix=["env", "-C", "/tmp"]).wait()
    assert f"/srv/home/h5concat-{job.id}.buffer stands in" in (c.home / "said").read_text()
    holds_ranks(c.home / "all.h5")
    is_tidy(c)


@case
def with_no_folder_that_outlives_the_job_writing_fails(c):
    c.configure(ENTRY, HIDDEN[1])
    c.run("root", "install", "-m", "666", "/dev/null", "/srv/home/said")
    options = ["--h5-concat", "--chdir=/tmp", "-o", "/srv/home/said"]
    job = c.submit(*options, user="other").wait()  # whose home is not writable
    said = (c.home / "said").read_text()
    assert job.state() == "FAILED" and "nothing can be written to $H5CONCAT_DIR" in said, said


@case
def doctor_finds_a_buffer_in_any_private_folder(c):
    def is_hidden(buffer, *variables):
        c.configure(ENTRY, f"buffer={buffer}")
        return "which hides" in c.doctor(*variables).stdout

    c.run("node", 1, "ln", "-sfn", "/dev/shm", "/srv/link")
    assert all(map(is_hidden, ["/tmp", "/dev/shm/", "/srv/link"]))
    assert not is_hidden("/mnt/bb") and not is_hidden("/var/tmp")

    # Newer releases let a site choose the folders.
    newer = c.root / "newer"
    newer.mkdir()
    (newer / "slurm.conf").write_text((c.root / "etc/slurm.conf").read_text())
    (newer / "job_container.conf").write_text("BasePath=/mnt dirs=/tmp,/var/tmp # both\r\n")
    assert is_hidden("/var/tmp", "SLURM_CONF=/srv/newer/slurm.conf")
    assert not is_hidden("/dev/shm", "SLURM_CONF=/srv/newer/slurm.conf")


main(
    "JobContainerType=job_container/tmpfs\nEpilog=/srv/etc/epilog\nPrologFlags=Contain"
    + ",RunInJob" * RUN_IN_JOB,
    {"epilog": EPILOG},
)
