"""h5concat run --checkpoint on one machine: which checkpoints are kept, and which comes back."""

import os
import re
import shutil
import subprocess
import sys

import h5py

from faults import killed, wait_until
from harness import MPI_FAMILY, MPIEXEC, PROGRAM, RANK, main, need_mpi, write_file
from running import buffered, is_tidy, run_words, started, status_of
from snapshots import (
    CHECKPOINTS,
    RESTARTABLE,
    SNAPSHOTS,
    equals_unbroken_run,
    found_by,
    stored_checkpoints,
)
from tap import case
from undoing import same_file


def words(t, *options, program, ranks=2):
    merge = ["-o", "out/", SNAPSHOTS, f"--checkpoint={CHECKPOINTS}", *options]
    return [
        *run_words(t, *merge),
        sys.executable,
        RESTARTABLE,
        "{dir}",
        f"--ranks={ranks}",
        *program,
    ]


def simulate(t, *program, options=(), status=0, **how):
    for path in t.folder.glob("h5concat-*.json"):
        path.unlink()
    assert t.run(*words(t, *options, program=program, **how)) == status, t.said
    is_tidy(t)


def shell(t, script, *options, spec=CHECKPOINTS, status=0):
    command = [*run_words(t, f"--checkpoint={spec}", *options), "sh", "-ec", script, "sh", "{dir}"]
    assert t.run(*command) == status, t.said
    is_tidy(t)


def stored(t):
    return stored_checkpoints(t.folder / "ckpt")


def spoil(path):
    with h5py.File(path, "r+") as file:
        file["state"][0] += 1


@case
def a_run_that_breaks_twice_gives_the_snapshots_of_one_that_does_not(t):
    simulate(t, "--steps=12", "--fail=4", status=2)
    t.says("starts afresh", "no job will restart from")
    assert stored(t) == ["2", "4.partial"]
    simulate(t, "--steps=12", "--fail=10", status=2)
    t.says("ckpt_4.partial.h5 is passed over", "goes on from the checkpoint /ckpt/ckpt_2.h5")
    t.says("snap_3.h5 is there from before this job")
    assert found_by(t.folder, 0) == ["ckpt_2.0.h5", "ckpt_2.1.h5"]
    simulate(t, "--steps=12")
    t.says("goes on from the checkpoint /ckpt/ckpt_8.h5")
    equals_unbroken_run(t.folder / "out", 2, 12)
    outputs = [os.path.basename(path) for path in status_of(t)["outputs"]]
    assert "ckpt_12.h5" in outputs and "ckpt_8.h5" not in outputs, outputs
    simulate(t, "--steps=13")
    assert found_by(t.folder, 0) == ["ckpt_12.0.h5", "ckpt_12.1.h5"]


@case
def a_damaged_checkpoint_is_passed_over_and_then_replaced(t):
    simulate(t)
    newest = t.folder / "ckpt/ckpt_6.h5"
    undo, manifest = (newest.with_name(newest.name + end) for end in (".undo", ".json"))
    for damage in (
        lambda: spoil(newest),
        lambda: os.truncate(newest, newest.stat().st_size // 2),
        lambda: undo.write_bytes(undo.read_bytes()[:-8] + bytes(range(8))),
        undo.unlink,
        manifest.unlink,
        lambda: manifest.write_text("{"),
    ):
        damage()
        simulate(t)
        t.says("ckpt_6.h5 is passed over, since it is damaged", "checkpoint /ckpt/ckpt_4.h5")
        assert t.run("verify", newest) == 0, t.said
    equals_unbroken_run(t.folder / "out", 2, 6)


@case
def with_only_damaged_ones_the_program_does_not_start(t):
    simulate(t, "--steps=2")
    spoil(t.folder / "ckpt/ckpt_2.h5")
    (t.folder / "found0").unlink()
    simulate(t, status=1)
    t.says("no checkpoint in /ckpt/ is sound", "move them away")
    assert not (t.folder / "found0").exists()
    (t.folder / "ckpt").rename(t.folder / "old")
    simulate(t)
    t.says("starts afresh")


@case
def another_number_of_ranks_is_refused(t):
    simulate(t, "--steps=2")
    simulate(t, options=["--expect=3"], ranks=3, status=1)
    t.says("ckpt_2.h5 was written by 2 ranks, and this job has 3")
    assert not (t.folder / "found2").exists()
    need_mpi()
    start = [*run_words(t, "-o", "out/", SNAPSHOTS, f"--checkpoint={CHECKPOINTS}"), *MPIEXEC]
    program = [sys.executable, RESTARTABLE, "{dir}"]
    assert t.run(*start, "-n", 3, *program) == 1 and not (t.folder / "found2").exists()
    t.says("2 ranks, and this job has 3")
    hidden = [*start[: -len(MPIEXEC)], "env", *MPIEXEC]
    assert t.run(*hidden, "-n", 3, PROGRAM, "restore", "--", *program) != 0
    t.says("2 ranks, and this step has 3 tasks")
    assert t.run(*hidden, "-n", 2, PROGRAM, "restore", "--", *program) == 0, t.said
    equals_unbroken_run(t.folder / "out", 2, 6)
    is_tidy(t)


@case
def only_the_last_few_are_kept_and_never_fewer_than_one_whole(t):
    (t.folder / "ckpt").mkdir()
    write_file(t.folder / "ckpt/ckpt_0.h5", {"mine": 1})
    simulate(t, status=1)
    (t.folder / "ckpt/ckpt_0.h5").rename(t.folder / "mine.h5")
    simulate(t, "--steps=10", "--fail=8", options=["--checkpoint-keep=2"], status=2)
    assert stored(t) == ["4", "6", "8.partial"]
    simulate(t, "--steps=10", "--fail=8", options=["--checkpoint-keep=1"], status=2)
    assert stored(t) == ["6", "8.partial"]
    shutil.copy(t.folder / "mine.h5", t.folder / "ckpt/ckpt_0.h5")
    simulate(t, "--steps=10", options=["--checkpoint-keep=1"])
    (t.folder / "ckpt/ckpt_0.h5").unlink()
    assert stored(t) == ["10"]


@case
def live_checkpoints_leave_while_the_program_runs(t):
    simulate(t, "--steps=2")
    options = ["--live", "--checkpoint-keep=2", "--expect=2"]
    with started(t, *words(t, *options, program=["--steps=10", "--hold=8"]), until="held1") as run:
        wait_until(lambda: [n for n in buffered(t) if "ckpt" in n][0] == "ckpt_8.0.h5", "freeing")
        wait_until(lambda: not (t.folder / "ckpt/ckpt_2.h5.json").exists(), "the oldest to go")
        assert (t.folder / "ckpt/ckpt_6.h5").exists() and not [*t.folder.glob("ckpt/ckpt_8*")]
    assert run.returncode == 0 and stored(t) == ["10", "8"], t.said
    equals_unbroken_run(t.folder / "out", 2, 10)
    is_tidy(t)


@case
def the_jobs_rules_and_filters_leave_checkpoints_alone(t):
    unlike = [{"x": [[1, 2]], "/x@units": "m", "n": b"a"}, {"x": [3.5], "/x@units": "s", "n": 2}]
    paths = t.files(*unlike, name="ckpt_1.{}.h5")
    t.files({"x": [1, 2, 3]}, {"x": [4]}, name="data{}.h5")
    merge = ["--where=/x>2", "--rule=/x=concat", "--strict", "-o", "all.h5", "*{rank}.h5"]
    shell(t, 'cp ckpt_1.?.h5 data?.h5 "$1"', *merge)
    assert h5py.File(t.folder / "all.h5")["x"][()].tolist() == [3, 4]
    shell(t, 'cp -r "$1" back; echo "$H5CONCAT_CHECKPOINT"')
    assert t.said.startswith(f"{t.folder}/ckpt/ckpt_1.h5\n"), t.said
    for path in paths:
        same_file(path, t.folder / "back" / path.name)
    assert stored(t) == ["1"] and not [*t.folder.glob("h5concat-*/")]


@case
def one_name_for_all_checkpoints_is_replaced_only_by_a_whole_one(t):
    for generation in "abc":
        t.files({"g": generation}, {"g": generation}, name=generation + "{}.h5")

    def job(script, **how):
        look = 'rm -rf back; cp -r "$1" back; '
        shell(t, look + script, spec="ckpt/state.{rank}.h5", **how)
        return [h5py.File(path)["g"][()].decode() for path in sorted(t.folder.glob("back/*"))]

    def write(generation, ranks="01"):
        return "".join(f'cp {generation}{rank}.h5 "$1/state.{rank}.h5"; ' for rank in ranks)

    assert job(write("a")) == []
    assert job(write("b") + "exit 2", status=2) == ["a", "a"]
    assert job(write("b", "1"), status=1) == ["a", "a"]
    t.says("only some of its files were written again")
    assert job(write("c")) == ["a", "a"]
    assert job("") == ["c", "c"]


@case
def a_set_that_lacks_a_file_or_has_half_of_one_is_not_whole(t):
    t.files(*[{"x": [1]}] * 3)

    def write(step, ranks):
        return "".join(f'cp rank{rank}.h5 "$1/ckpt_{step}.{rank}.h5"; ' for rank in ranks)

    shell(t, write(1, "012") + write(2, "02") + write(3, "01"), status=1)
    t.says("it has 2 files of 3")
    shell(t, write(4, "012") + 'truncate -s 500 "$1/ckpt_4.1.h5"; exit 2', status=2)
    assert stored(t) == ["1", "2.partial", "3.partial", "4.partial"]
    assert [path.name for path in t.folder.glob("h5concat-*/*")] == ["ckpt_4.1.h5"]
    assert (
        t.run("--reversible", "-o", "ckpt/ckpt_5.h5", *t.files({"x": [1]}, name="ckpt_5.{}.h5"))
        == 0
    )
    shell(t, "")
    t.says("ckpt_5.h5 is passed over, since it is incomplete", "checkpoint /ckpt/ckpt_1.h5")


@case
def folders_netcdf_and_a_single_file_come_back(t):
    (t.folder / "in.cdl").write_text(
        "netcdf x { dimensions: n = 2; variables: int v(n); data: v = 4, 5; }"
    )
    subprocess.run(["ncgen", "-3", "-o", "in.nc", "in.cdl"], cwd=t.folder, check=True)
    for spec, names in (
        ("a b/step{step}/r{rank}.nc", ["step7/r1.nc", "step7/r2.nc"]),
        ("c/restart.nc.{rank}", ["restart.nc.0000", "restart.nc.0001"]),
        ("only_{step}.nc", ["only_3.nc"]),
    ):
        shell(t, "".join(f'install -D in.nc "$1/{name}"; ' for name in names), spec=spec)
        shell(t, "".join(f'cmp in.nc "$1/{name}"; ' for name in names), spec=spec)


@case
def a_merge_that_was_killed_as_it_published_is_finished_first(t):
    t.files({"state": [1]}, {"state": [2]}, name="ckpt_2.{}.h5")
    merge = ["--reversible", "-o", "ckpt/", "ckpt_{step}.{rank}.h5"]
    killed(t, *merge, at="rename", name="ckpt_2.h5.json")
    assert (t.folder / "ckpt/ckpt_2.h5").exists() and not [*t.folder.glob("ckpt/ckpt*.json")]
    shell(t, 'test -e "$1/ckpt_2.1.h5"')
    assert stored(t) == ["2"]


@case
def the_command_to_try_again_merges_the_checkpoints_too(t):
    (t.folder / "ckpt").write_text("in the way")
    assert t.run(*words(t, program=["--steps=4"])) == 1, t.said
    retry = re.search("to try again: (.*)", t.said)[1]
    (t.folder / "ckpt").unlink()
    subprocess.run(retry, shell=True, check=True, capture_output=True)
    assert stored(t) == ["2", "4"]


def writing(t, *names):
    t.files({"x": [1]})
    return "".join(f'cp rank0.h5 "$1/{name}"; ' for name in names)


@case
def decimal_fields_go_by_their_values_and_a_second_field_is_refused(t):
    assert t.run(*run_words(t, "--checkpoint=ckpt/{step}_{block}.{rank}.h5"), "true") == 2
    t.says("one field beside {rank}")
    for steps in (["0.25", "0.5"], ["9.5e-01", "1.0e+00"], ["2"]):
        shell(t, writing(t, *(f"ckpt_{step}.0.h5" for step in steps)))
        shell(t, "")
        t.says(f"from the checkpoint /ckpt/ckpt_{steps[-1]}.h5")


@case
def a_damaged_checkpoint_is_not_among_those_that_are_kept(t):
    simulate(t, "--steps=4")
    os.truncate(t.folder / "ckpt/ckpt_4.h5", 900)
    shell(t, writing(t, "ckpt_5.0.h5", "ckpt_5.1.h5"), "--checkpoint-keep=2")
    assert stored(t) == ["2", "4", "5"]


@case
def one_with_fewer_or_more_files_never_displaces_a_whole_one(t):
    simulate(t, "--steps=2")
    shell(t, 'rm "$1"/*; ' + writing(t, "ckpt_3.0.h5"), "--checkpoint-keep=1", status=1)
    t.says("fewer files than the one before")
    assert stored(t) == ["2", "3.partial"]
    more = writing(t, *(f"ckpt_4.{rank}.h5" for rank in range(3)))
    shell(t, 'rm "$1"/*; ' + more, "--checkpoint-keep=1")
    assert stored(t) == ["2", "4"]


@case
def the_ranks_of_mpiexec_count_for_the_choice_and_for_wholeness(t):
    need_mpi()
    setting = ["--mca", "btl", "^openib"] if MPI_FAMILY == "openmpi" else ["-genv", "A", "b"]
    run = [*run_words(t, f"--checkpoint={CHECKPOINTS}"), *MPIEXEC, *setting, "-n"]
    write = writing(t) + f'test {RANK} = 2 || cp rank0.h5 "$1/ckpt_1.{RANK}.h5"'
    task = ["sh", "-c", write, "sh", "{dir}"]
    assert t.run(*run, 3, *task) == 1 and stored(t) == ["1.partial"], t.said
    assert t.run(*run, 2, *task) == 0, t.said
    assert t.run(*run, 4, "touch", "ran") == 1 and not (t.folder / "ran").exists(), t.said


@case
def a_late_write_to_a_copied_log_proves_nothing(t):
    logs = 'touch -d "1 hour ago" "$1"/ckpt*; touch -d "1 minute ago" "$1"/log*; '
    script = writing(t, "log.0.h5", "ckpt_2.0.h5") + logs + "exit 2"
    shell(t, script, "-o", "log.h5", "log.{rank}.h5", status=2)
    assert stored(t) == ["2.partial"]


@case
def mistakes_are_refused_before_the_program_starts(t):
    for options, naming in (
        (["--checkpoint=ckpt/"], "names no files"),
        (["--checkpoint=ckpt/*.h5"], "{rank}"),
        (["--checkpoint={dir}/c.{rank}.h5"], "leave the buffer out"),
        (["--checkpoint=$NOT_SET/c.{rank}.h5"], "NOT_SET"),
        (["--checkpoint-keep=2"], "needs --checkpoint"),
    ):
        assert t.run(*run_words(t, *options), "touch", "ran") == 2, t.said
        t.says(naming)
    t.files({"x": [1]})
    shell(t, 'cp rank0.h5 "$1/ckpt_1.0.h5"; cp rank0.h5 "$1/ckpt_final.0.h5"')
    shell(t, "touch ran", status=1)
    t.says("ckpt_1.h5", "ckpt_final.h5", "neither is the newer")
    assert t.run("restore", "--", "touch", "ran") == 1 and not (t.folder / "ran").exists()
    (t.folder / "ckpt/ckpt_final.h5").unlink()
    missing = t.command(*run_words(t, f"--checkpoint={CHECKPOINTS}"), "./missing")
    assert subprocess.run(missing, cwd=t.folder, capture_output=True, check=False).returncode == 127
    is_tidy(t)


@case
def a_merge_that_nobody_described_can_be_undone_or_is_not_made(t):
    paths = t.files({"x": [1], "/@n": 1}, {"x": [2, 3], "/@n": 2})
    copy = ["sh", "-c", 'cp rank?.h5 "$0"', "{dir}"]
    assert t.run(*run_words(t, "--expect=2", "-o", "all.h5"), *copy) == 0, t.said
    advice = re.search("undo it with: h5concat (.*)", t.said)[1]
    subprocess.run(f"{PROGRAM} {advice} -qo back", shell=True, cwd=t.folder, check=True)
    for path in paths:
        same_file(path, t.folder / "back" / path.name)
    assert t.run(*run_words(t, "-o", "said.h5", "rank{rank}.h5"), *copy) == 0, t.said
    assert not (t.folder / "said.h5.undo").exists()


main()
