"""sbatch --h5-concat, from submission to the merged file."""

import re
import shutil

import h5py

from cluster import WRITE, WRITE_NAMESAKES, holds_ranks, holds_raw_files, main
from harness import (
    BUILD,
    SRUN_MPI,
    equal,
    is_keyed_concatenation,
    real_data,
    write_file,
    write_subrun,
)
from tap import case


def subruns_merge_at_both_stages(c, paths):
    """Subruns 6 to 9 go to the nodes in turn, so neighbours are on different buffers."""
    spread = (
        "srun --distribution=cyclic sh -c "
        "'cp /srv/in/sample_r11981_s0$((6 + SLURM_PROCID)).h5 $H5CONCAT_DIR'"
    )
    for stage in c.both_stages():
        job = c.submit(
            "--ntasks=4",
            "--h5-concat=sample_r11981_s{rank}.h5",
            "--h5-concat-options=-k evt",
            script=spread,
        ).ended("merged", "h5concat: wrote", "4 files", "verified", stage=stage)
        is_keyed_concatenation(h5py.File(job.folder / "sample_r11981_s.h5"), paths)


@case
def generated_subruns(c):
    paths = [c.root / f"in/sample_r11981_s0{subrun}.h5" for subrun in range(6, 10)]
    for subrun, path in enumerate(paths):
        write_subrun(path, subrun, events=20_000)
    subruns_merge_at_both_stages(c, paths)


@case
def nova_subruns(c):
    paths = sorted(real_data("nova").glob("*.h5"))
    for path in paths:
        shutil.copyfile(path, c.root / "in" / path.name)
    subruns_merge_at_both_stages(c, paths)


@case
def typos_are_rejected_at_submission(c):
    for option, named in (
        ("--h5-concat=rank{rank.h5", "brace"),
        ("--h5-concat=rank{rnak}.h5", "{rank}"),
        ("--h5-concat-options=--frce", "--frce"),
        ("--h5-concat-options=-z 11", "0 to 9"),
        ("--h5-concat-options=-k 'evt", "never closed"),
        ("--h5-concat-options=--rule /x=summ", "summ"),
        ("--h5-concat-options=--rules nemmo", "nemmo"),
        ("--h5-concat-options=-o x.h5", "--h5-concat-output"),
        ("--h5-concat-output=%q.h5", "%"),
        ("--h5-concat-output=snap_{step}.h5", "{step}"),
        ("--h5-concat-output=all.{part}.h5", "--parts"),
    ):
        for command in (["sbatch", option, "--wrap=true"], ["salloc", option], ["srun", option]):
            done = c.run("user", *command, *["true"] * (command[0] != "sbatch"), check=False)
            assert done.returncode != 0 and named in done.stderr, (command, done.stderr)
    assert c.run("root", "squeue", "-h").stdout == ""


@case
def sets_and_fields_in_the_output(c):
    script = (
        "for step in 1 2; do srun sh -c "
        '"cp /srv/in/rank\\$SLURM_PROCID.h5 \\$H5CONCAT_DIR/snap_$step.\\$SLURM_PROCID.h5"; done'
    )
    job = c.submit(
        "--job-name=my {run}",
        "--h5-concat=snap_{step}.{rank}.h5",
        "--h5-concat-output=results/%u/%x-%5j/snap_{step}.h5",
        script=script,
    ).ended("merged")
    folder = c.home / f"results/tester/my {{run}}-{int(job.id):05}"
    for step in (1, 2):
        holds_ranks(folder / f"snap_{step}.h5")
    assert len(job.status["outputs"]) == 2


@case
def bare_option_merges_ranks_but_not_time_steps(c):
    script = f"""{WRITE}
        mkdir $H5CONCAT_DIR/logs; echo notes >$H5CONCAT_DIR/logs/run.txt
        for step in 0 1; do cp /srv/in/rank$step.h5 $H5CONCAT_DIR/state$step.h5; done"""
    job = c.submit("--ntasks=6", "--h5-concat", script=script)
    job.ended("merged", "state{rank}.h5", "moved 3 files")
    holds_ranks(job.folder / "rank.h5", 6)
    assert (job.folder / "logs/run.txt").read_text() == "notes\n"
    assert (job.folder / "state1.h5").read_bytes() == (c.root / "in/rank1.h5").read_bytes()


@case
def files_of_one_name_on_private_buffers_are_different_files(c):
    job = c.submit("--h5-concat=data.h5", script=WRITE_NAMESAKES).ended("merged")
    holds_ranks(job.folder / "data.h5")


@case
def pattern_falls_back_to_new_files_in_the_working_directory(c):
    c.run("user", "sh", "-c", "cp /srv/in/rank3.h5 . && touch -d yesterday rank3.h5")
    job = c.submit("--h5-concat=rank{rank}.h5", script="cp /srv/in/rank[012].h5 .").ended("merged")
    holds_ranks(job.folder / "rank.h5")
    assert (c.home / "rank0.h5").exists()


@case
def variables_of_the_job_are_expanded(c):
    script = "srun sh -c 'mkdir $PLACE; cp /srv/in/rank$SLURM_PROCID.h5 $PLACE'"
    c.configure("stage=epilog")
    options = ["--export=ALL,PLACE=/tmp/a[1]", "--h5-concat=${PLACE}/rank{rank}.h5"]
    holds_ranks(c.submit(*options, script=script).ended("merged").folder / "rank.h5")
    job = c.submit("--h5-concat=$NOT_SET/rank{rank}.h5").ended("failed", "$NOT_SET")
    holds_raw_files(job.parts)


@case
def another_count_than_tasks_or_nodes_gets_a_notice(c):
    script = "cp /srv/in/rank[01].h5 $H5CONCAT_DIR"
    job = c.submit("--h5-concat=rank{rank}.h5", script=script).ended("merged", "--expect")
    holds_ranks(job.folder / "rank.h5", 2)


@case
def ranks_use_the_gpus_of_the_job_and_no_others(c):
    shutil.copy(BUILD / "tests/.libs/mock-gpu.so", c.root / "opt")
    spy = c.script("spy", 'echo "$HOSTNAME:$CUDA_VISIBLE_DEVICES" >>~/gpus; /srv/opt/h5concat "$@"')
    for rank in range(3):
        write_subrun(c.root / f"in/events{rank}.h5", rank)
    script = "srun -n3 sh -c 'cp /srv/in/events$SLURM_PROCID.h5 $H5CONCAT_DIR'"
    for stage in ("step", "epilog"):
        for request, cap, visible in (
            ("--gres=gpu:2", 64, "0,1"),
            ("--gres=gpu:2", 1, "0"),
            ("--gpus-per-task=1", 64, "0"),
            ("--gres=none", 64, ""),
        ):
            mock = "env=H5CONCAT_GPU_MODULE=/srv/opt/mock-gpu.so"
            c.configure(f"stage={stage}", f"engine={spy}", f"max_gpus={cap}", mock)
            options = ["-n3", "-c2", request, "--h5-concat-options=-k evt --device=gpu"]
            c.submit(*options, script=script).ended("merged", "keys on GPUs")
            seen = (c.home / "gpus").read_text().splitlines()
            assert set(seen) == {f"n{node}:{visible}" for node in (1, 2, 3)}, (request, seen)
            (c.home / "gpus").unlink()


@case
def contiguous_output_from_private_buffers(c):
    job = c.submit("--h5-concat-options=-c").ended("merged")
    holds_ranks(job.folder / "rank.h5")


@case
def what_a_rule_drops_is_named(c):
    job = c.submit("--h5-concat-options=--rule /x=drop")
    job.ended("merged", "left out", "/x (by the rule")
    assert list(h5py.File(job.folder / "rank.h5")) == []


@case
def parts_that_have_one_name_are_rejected_at_submission(c):
    options = ["--h5-concat-options=--parts 2", "--h5-concat-output=%j.h5"]
    done = c.run("user", "sbatch", *options, "--wrap=true", check=False)
    assert done.returncode != 0 and "%j.{part}.h5" in done.stderr, done.stderr


def rows_of(*paths):
    return [h5py.File(path)["x"][:].tolist() for path in paths]


@case
def rows_are_filtered_shuffled_and_split(c):
    paths = [c.root / f"in/rows{rank}.h5" for rank in range(3)]
    for rank, path in enumerate(paths):
        write_file(path, {"x": range(100 * rank, 100 * rank + 100)})
    write = WRITE.replace("/rank", "/rows")
    reshape = "--h5-concat-options=--where '/x>=50' --shuffle 7 --parts 2"

    job = c.submit(reshape, "--h5-concat-output=%j/all.{part}.h5", script=write)
    job.ended("merged", "verified", "left out", stage="step")
    names = [f"{job.id}/all.{part}.h5" for part in (0, 1)]
    first, second = rows_of(*(c.home / name for name in names))
    assert len(first) == len(second) and first != sorted(first)
    assert sorted(first + second) == list(range(50, 300))
    assert job.status["outputs"] == [f"/srv/home/{name}" for name in names]
    assert job.status["bytes_in"] == sum(path.stat().st_size for path in paths)
    assert job.status["bytes_out"] == sum((c.home / name).stat().st_size for name in names)
    assert job.status["files_copied"] == 0

    # With other ranks, the default names and a job that failed, the parts are the same.
    c.configure("stage=epilog")
    job = c.submit("-c2", reshape, script=f"{write}; exit 1").ended("partial")
    assert rows_of(*(job.folder / f"rows.{p}.partial.h5" for p in (0, 1))) == [first, second]


@case
def parts_that_are_refused_are_rescued_with_a_command_that_works(c):
    c.run("user", "touch", "all.1.h5")
    job = c.submit("--h5-concat-options=--parts 2", "--h5-concat-output=all.{part}.h5")
    holds_raw_files(job.ended("failed", "all.1.h5", "exists").parts)
    assert not (c.home / "all.0.h5").exists()
    (c.home / "all.1.h5").unlink()
    c.run("user", "sh", "-c", job.status["retry"])
    first, second = rows_of(c.home / "all.0.h5", c.home / "all.1.h5")
    assert first + second == [0, 1, 2]


@case
def engine_by_hand_under_srun(c):
    spread = "srun sh -c 'cp /srv/in/rank$SLURM_PROCID.h5 /tmp'"
    merge = "h5concat --remove-inputs -o all.h5 '/tmp/rank{rank}.h5'"
    # The second try is for Open MPI's rare crash at start.
    script = f"{spread}; srun {merge}; srun {SRUN_MPI} {merge} || srun {SRUN_MPI} {merge}"
    job = c.submit("--export=ALL,PMIX_MCA_gds=hash,ASAN_OPTIONS=detect_leaks=0", script=script)
    assert job.wait().said.count(f"use srun {SRUN_MPI}") == 1, job.said
    holds_ranks(c.home / "all.h5")


@case
def small_sets_go_side_by_side_only_into_a_shared_folder(c):
    c.run("user", "sh", "-c", "for n in 0 1 2; do cp /srv/in/rank$n.h5 s$n.0.h5; done")
    merge = f"srun {SRUN_MPI} h5concat --remove-inputs 's{{step}}.{{rank}}.h5' -o"
    shared = f"{merge} out/ || {merge} out/"  # as above
    script = f"{merge} /tmp/private/; {merge} /tmp/private/; ls s?.0.h5; {shared}"
    job = c.submit("--export=ALL,PMIX_MCA_gds=hash,ASAN_OPTIONS=detect_leaks=0", script=script)
    said = job.wait().said
    assert "does not see the same folder" in said and "wrote /tmp" not in said, said
    assert "s0.0.h5\ns1.0.h5\ns2.0.h5" in said and said.count("wrote out/") == 3, said
    assert not list(c.home.glob(".probe*"))


@case
def helper_starts_from_a_description_given_by_hand(c):
    c.run("user", "sh", "-c", "mkdir -p folder/files; cp /srv/in/rank[012].h5 folder/files")
    helper = ["/srv/opt/h5concat-job", "epilog", "config=/srv/etc/h5concat.conf"]
    done = c.run("user", *helper, check=False)
    assert done.returncode == 1 and "for the Slurm plugin to run" in done.stderr, done

    description = """SLURM_JOB_ID=9999 SLURMD_NODENAME=login SLURM_JOB_NODELIST=login
        SLURM_JOB_WORK_DIR=/srv/home H5CONCAT_SECONDS=120 H5CONCAT_FOLDER=/srv/home/folder
        H5CONCAT_PATTERN=rank{rank}.h5 H5CONCAT_OUTPUT=all.h5 ASAN_OPTIONS=detect_leaks=0"""
    c.run("user", "env", *description.split(), *helper)
    holds_ranks(c.home / "all.partial.h5")  # since the controller knows no such job
    assert not list((c.home / "folder").iterdir())


@case
def user_and_admin_learn_the_status_once(c):
    job = c.submit("--h5-concat-output=all.h5", "--h5-concat-options=-q").ended("merged")
    assert job.said.count("h5concat: wrote all.h5: 3 files, 3 rows") == 1, job.said
    size = (c.home / "all.h5").stat().st_size
    assert (job.status["outputs"], job.status["bytes_out"]) == (["/srv/home/all.h5"], size)
    (line,) = c.syslog.take()
    assert re.search(rf"job={job.id} uid=4242 result=merged .*bytes_out={size} seconds=\d", line)
    equal(h5py.File(c.home / "all.h5")["x"], range(3))


@case
def a_job_makes_splits_under_its_own_names_or_the_default(c):
    options = "--h5-concat-options=--split a=0.5,b=0.5 --parts 2"
    c.submit(options, "--h5-concat=rank{rank}.h5", "--h5-concat-output={split}/{part}.h5").ended(
        "merged"
    )
    job = c.submit(options, "--h5-concat").ended("merged")
    for name in ("{}/{}.h5", f"h5concat-{job.id}/rank.{{}}.{{}}.h5"):
        parts = [h5py.File(c.home / name.format(s, p))["x"][()] for s in "ab" for p in range(2)]
        assert [rows.tolist() for rows in parts] == [[0], [1], [2], []]


main()
