"""What a site decides in h5concat.conf, and what h5concat doctor says of it."""

import h5py

from cluster import WRITE, WRITE_OWN, holds_ranks, holds_raw_files, main
from harness import RANK
from tap import case

SHOW_FOLDER = 'echo "[$H5CONCAT_DIR]"'
WITH_NOTES = f"{WRITE}; echo notes >$H5CONCAT_DIR/notes.txt"


@case
def jobs_that_do_not_ask_are_left_alone(c):
    c.configure("helper=" + c.script("spy", "touch ~/launched"))
    job = c.submit(script=SHOW_FOLDER).wait()
    assert job.said == "[]\n" and [p.name for p in c.home.iterdir()] == [f"slurm-{job.id}.out"]
    assert c.syslog.take() == []


@case
def broken_config_names_its_line_and_stops_only_those_who_ask(c):
    line = c.base_settings.count("\n") + 2
    for mistake, named in (("bufer=/x", "bufer"), ("stage=later", "auto|step|epilog")):
        c.configure("", mistake)
        done = c.run("user", "sbatch", "--h5-concat", "--wrap=true", check=False)
        assert done.returncode != 0 and f"h5concat.conf:{line}" in done.stderr
        assert named in done.stderr
        assert c.submit(script="srun echo ran").wait().said == "ran\n" * 3


@case
def automatic_by_partition_or_account(c):
    c.configure("auto=r, q", "auto_accounts=physics")
    for option in ("--partition=q", "--account=physics"):
        holds_ranks(c.submit(option).ended("merged").folder / "rank.h5")
    assert c.submit(script=SHOW_FOLDER).wait().said == "[]\n"
    assert c.submit("-pq", "--no-h5-concat", script=SHOW_FOLDER).wait().said == "[]\n"

    c.configure("auto=p,q")
    c.run("user", "srun", "-N3", "-p", "q,p", "sh", "-c", WRITE_OWN)
    holds_ranks(c.last_job().ended("merged").folder / "rank.h5")


@case
def automatic_job_with_no_files_launches_and_leaves_nothing(c):
    c.configure("auto=p", "engine=" + c.script("spy", "touch ~/launched"))
    job = c.submit(script="srun true").wait()
    assert job.said == "" and [p.name for p in c.home.iterdir()] == [f"slurm-{job.id}.out"]


@case
def partition_has_its_own_buffer_and_options(c):
    c.configure("options=-z 0", "[partition q]", "buffer=/dev/shm  # fast", "options=-z 7")
    for partition, place, level in (("p", "/mnt/bb", None), ("q", "/dev/shm", 7)):
        job = c.submit("-p", partition, "--h5-concat", script=f"{WRITE}; {SHOW_FOLDER}")
        job.ended("merged", f"[{place}/h5concat-{job.id}/files]")
        assert h5py.File(job.folder / "rank.h5")["x"].compression_opts == level
    job = c.submit("-pq", "--h5-concat-options=-z 2").ended("merged")
    assert h5py.File(job.folder / "rank.h5")["x"].compression_opts == 2


@case
def plugstack_arguments_override_the_file(c):
    plugstack = c.root / "etc/plugstack.conf"
    original = plugstack.read_text()
    c.configure("stage=step")
    plugstack.write_text(original.strip() + " stage=epilog buffer=/dev/shm\n")
    try:
        job = c.submit("--h5-concat", script=f"{WRITE}; {SHOW_FOLDER}")
        job.ended("merged", "[/dev/shm/", stage="epilog")
    finally:
        plugstack.write_text(original)


@case
def caps_and_environment_reach_each_rank(c):
    # A file for each rank, so that a second launch does not count.
    report = f"""echo "$(ulimit -d) $FROM_SITE $FROM_JOB ${{*: -9}}" >~/{RANK}.rank
        exec /srv/opt/h5concat "$@" """
    limits = ["max_ranks=2", "max_memory_mib=134217728", "env=FROM_SITE=a b"]
    for _ in c.both_stages("engine=" + c.script("spy", report), *limits):
        options = ["-c4", "--export=ALL,FROM_JOB=x", "--h5-concat-options=--threads 9 -b 99999999"]
        c.submit(*options).ended("merged")
        ranks = [path.read_text() for path in c.home.glob("*.rank")]
        assert len(ranks) == 6 and all(r.startswith(f"{1 << 36} a b  ") for r in ranks), ranks
        assert all(f"--threads=2 --buffer={1 << 24} " in rank for rank in ranks), ranks
        c.run("user", "sh", "-c", "rm *.rank")


@case
def after_a_failed_job(c):
    c.configure("after_failure=rescue")
    job = c.submit("--h5-concat", script=f"{WRITE}; exit 1").ended("skipped", "to try again")
    holds_raw_files(job.parts)
    c.run("user", "sh", "-c", job.status["retry"])
    holds_ranks(job.folder / "rank.partial.h5")

    c.configure("after_failure=leave")
    job = c.submit("--h5-concat", script=f"{WRITE}; exit 1").ended("skipped", "n3 still has")
    assert job.status["files_left_in_buffer"] == 3
    c.empty_buffers()


@case
def unclaimed_files(c):
    c.configure("unclaimed=delete")
    job = c.submit("--h5-concat", script=WITH_NOTES).ended("merged")
    assert not (job.folder / "notes.txt").exists() and "deleted 1 file" in job.said

    # Neither data files nor the files of a job that was not merged are ever deleted.
    job = c.submit("--h5-concat", script=f"{WRITE}; cp /srv/in/rank0.h5 $H5CONCAT_DIR/index.h5")
    assert (job.ended("merged", "no longer finds them").folder / "index.h5").exists()
    classic = r"printf 'CDF\1' >$H5CONCAT_DIR/grid.nc"
    job = c.submit("--h5-concat", script=f"{WRITE}; {classic}").ended("merged")
    assert (job.folder / "grid.nc").exists()
    job = c.submit("--h5-concat", script="echo notes >$H5CONCAT_DIR/notes.txt").ended("nothing")
    assert (job.folder / "notes.txt").exists()

    c.configure("unclaimed=leave")
    job = c.submit("--h5-concat", script=WITH_NOTES).ended("merged", "n1 still has 1 file")
    assert job.left_in_buffer(1, "notes.txt")
    c.empty_buffers()


@case
def netcdf_3_needs_no_pattern(c):
    text = "netcdf r {dimensions: t=UNLIMITED; variables: int rank(t); data: rank=$SLURM_PROCID;}"
    write = c.script("classic", f'ncgen -3 -o $H5CONCAT_DIR/out.$SLURM_PROCID.nc <<<"{text}"')
    for _ in c.both_stages():
        job = c.submit("--h5-concat", script=f"srun {write}").ended("merged")
        with h5py.File(job.folder / "out.nc") as merged:
            assert merged["rank"][:].tolist() == [0, 1, 2]


@case
def buffer_that_is_a_link_or_is_missing(c):
    (c.root / "link").symlink_to("/mnt/bb")
    c.configure("buffer=/srv/link")
    job = c.submit("--h5-concat").ended("merged")
    names = sorted(path.name for path in job.folder.iterdir())
    assert names == ["rank.h5", "rank.h5.json", "rank.h5.undo"], names

    c.configure("buffer=/nowhere")
    job = c.submit("--h5-concat").ended("merged", "out of order", "stands in")
    holds_ranks(job.folder / "rank.h5")
    assert not list(c.home.glob("*.buffer"))


@case
def shared_buffer(c):
    shared = c.root / "shared"
    shared.mkdir()
    for _ in c.both_stages("buffer=/srv/shared"):
        job = c.submit("--h5-concat", script=WITH_NOTES).ended("merged", "moved 1 file")
        holds_ranks(job.folder / "rank.h5")

        job = c.submit("--h5-concat-output=$H5CONCAT_DIR/all.h5").ended("merged", "moved 3 files")
        holds_ranks(job.folder / "all.h5")
        assert job.status["outputs"] == [f"/srv/home/h5concat-{job.id}/all.h5"]
        assert not list(shared.iterdir())


@case
def doctor_finds_nothing_wrong_here(c):
    done = c.doctor()
    assert done.returncode == 0, done.stdout + done.stderr
    for topic in ("plugin", "config", "buffer", "epilog", "step", "MPI", "GPU", "limits", "salloc"):
        assert f" {topic} " in done.stdout, done.stdout


@case
def doctor_says_how_to_mend(c):
    c.run("node", 1, "mkdir", "-m", "777", "/tmp/open")
    for setting, advice in (
        ("bufer=/x", "h5concat.conf(5)"),
        ("buffer=/nowhere", "create it"),
        ("buffer=/tmp/open", "chmod +t"),
        ("mpiexec=/bin/false", "set mpiexec="),
        ("srun_options=--mpi=no_such", "no --mpi=no_such"),
        ("srun=" + c.script("new-srun", "echo slurm 99.11.0"), "build it again"),
    ):
        c.configure(setting)
        done = c.doctor()
        assert done.returncode == 1 and "FAULT" in done.stdout and advice in done.stdout, done


main()
