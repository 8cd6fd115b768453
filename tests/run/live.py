"""Live merges on one machine: which sets are taken and when, and what a program can do to them."""

import os
import shutil
import signal

import h5py

from faults import Fault, wait_until
from harness import equal, main, write_file
from running import (
    buffered,
    children,
    command_line,
    is_tidy,
    run_words,
    simulation,
    started,
    status_of,
)
from snapshots import SNAPSHOTS, holds_snapshots, holds_step
from tap import case

MERGE = ("-o", "out/", SNAPSHOTS)
IDLE = (
    "sh",
    "-c",
    "echo $H5CONCAT_DIR >dir.tmp; mv dir.tmp dir; until [ -e go ]; do sleep 0.02; done",
)


def shows(t, process, *words):
    """Waits until h5concat status has these words."""

    def has_all():
        t.run("status", process.pid)
        return all(word in t.said for word in words)

    try:
        wait_until(has_all, words)
    except AssertionError as failure:
        raise AssertionError(t.said) from failure


def idle(t, *options, **how):
    """The case itself then plays the program."""
    return started(t, *run_words(t, "--live", *options), *IDLE, until="dir", **how)


def in_buffer(t, name):
    return os.path.join((t.folder / "dir").read_text().strip(), name)


def write(t, *names):
    for name in names:
        write_file(in_buffer(t, name), {"x": [1]})


def published(t):
    return sorted(path.name for path in (t.folder / "out").glob("*.h5"))


@case
def finished_sets_leave_while_the_program_runs(t):
    for keep, stay in ((1, [4]), (3, [2, 3, 4])):
        words = [*run_words(t, f"--live={keep}", *MERGE), *simulation("--steps=10", "--hold=4")]
        with started(t, *words, until="held1") as process:
            shows(t, process, "live; 3 published, 1 waiting, 0 failed", "out/snap_4.h5")
            expected = [f"snap_{step}.{rank}.h5" for step in stay for rank in range(2)]
            wait_until(lambda e=expected: buffered(t) == e, f"only {expected} are left")
            size = sum(path.stat().st_size for path in (t.folder / "buffer").rglob("*.h5"))
            shows(t, process, f"{size / 1000:.1f} kB in the buffers")
        assert process.returncode == 0 and t.said.count("h5concat: wrote") == 10, t.said
        holds_snapshots(t.folder / "out", range(1, 11), 2)
        assert len(status_of(t)["outputs"]) == 10
        is_tidy(t)
        shutil.rmtree(t.folder / "out")
        for path in (*t.folder.glob("h*"), t.folder / "go"):
            path.unlink()


@case
def sets_are_found_without_a_pattern_and_may_have_parts(t):
    words = [
        *run_words(t, "--live", "--expect=2", "--parts=2", "-o", "out/"),
        *simulation("--hold=3"),
    ]
    with started(t, *words) as process:
        shows(t, process, "4 published")
    assert process.returncode == 0 and "not merged" not in t.said, t.said
    equal(h5py.File(t.folder / "out/snap_1.1.h5")["x"], [1001] * 4)
    is_tidy(t)


@case
def a_set_waits_for_every_rank_and_for_every_reader(t):
    with idle(t, "--expect=2", *MERGE) as process:
        write(t, "snap_9.0.h5", "snap_9.1.h5", "snap_10.0.h5", "snap_11.0.h5")
        shows(t, process, "0 published, 3 waiting")
        with open(in_buffer(t, "snap_9.1.h5"), "rb"):
            write(t, "snap_10.1.h5", "snap_11.1.h5")
            shows(t, process, "1 published, 2 waiting")
            assert published(t) == ["snap_10.h5"]
        shows(t, process, "2 published, 1 waiting")
    assert process.returncode == 0, t.said


@case
def a_set_that_changed_since_it_was_found_is_found_again(t):
    hold = Fault("rename", effect="wait", name="snap_1.h5")
    with hold.environment(t.folder) as env, idle(t, *MERGE, env=os.environ | env) as process:
        write(t, "snap_1.0.h5", "snap_2.0.h5")
        with open(in_buffer(t, "snap_1.0.h5"), "rb"), open(in_buffer(t, "snap_2.0.h5"), "rb"):
            write(t, "snap_3.0.h5")
            shows(t, process, "3 waiting")
        wait_until(hold.hit, "the first set is being published")
        write_file(in_buffer(t, "snap_2.0.h5"), {"x": [1, 2]})
        hold.log.unlink()
        shows(t, process, "2 published, 1 waiting, 0 failed")
    equal(h5py.File(t.folder / "out/snap_2.h5")["x"], [1, 2])


@case
def names_that_only_look_like_a_series_are_left_alone(t):
    with idle(t, "-o", "out/", "{kind}_{time}.{rank}.h5") as process:
        write(t, "gas_1.0.h5", "star_2.0.h5", "t_0.25.0.h5", "d01_5.0.h5", "d02_0.0.h5")
        born = os.stat(in_buffer(t, "d02_0.0.h5")).st_mtime_ns
        with open(in_buffer(t, "d01_5.0.h5"), "rb"):
            write(t, "z_1.0.h5", "z_2.0.h5")
            shows(t, process, "1 published")
            os.utime(in_buffer(t, "d01_5.0.h5"), ns=(born + 10**9, born + 10**9))
        write(t, "t_0.5.0.h5", "z_3.0.h5")
        shows(t, process, "2 published")
        assert published(t) == ["z_1.h5", "z_2.h5"]
    assert process.returncode == 0 and len(published(t)) == 9, t.said


@case
def a_file_that_is_written_after_all_is_saved_and_told(t):
    for keep in (1, 2):
        with idle(t, f"--live={keep}", "-o", f"out{keep}/", SNAPSHOTS) as process:
            write(t, "snap_1.0.h5", "snap_2.0.h5")
            shows(t, process, "1 published")
            wait_until(lambda k=keep: len(buffered(t)) == k, "the set is freed or kept")
            with h5py.File(in_buffer(t, "snap_1.0.h5"), "a") as file:
                file["late"] = [7]
        assert process.returncode == 1
        t.says("snap_1.0.h5 was written after its set was published", "saved 1 file")
        assert "to try again" not in t.said and not (t.folder / f"out{keep}/snap_1.h5").exists()
        equal(h5py.File(t.folder / f"out{keep}/snap_1.partial.h5")["x"], [1])
        assert t.run("verify", f"out{keep}/snap_1.partial.h5") == 0, t.said
        equal(h5py.File(t.folder / f"out{keep}.parts/snap_1.0.h5")["late"], [7])
        is_tidy(t)
        for name in ("go", "dir"):
            (t.folder / name).unlink()


@case
def a_file_that_is_opened_just_before_its_removal_stays(t):
    fault = Fault("rename", 1, "wait", name="snap_1.0.h5")
    with (
        fault.environment(t.folder) as env,
        idle(t, *MERGE, env=os.environ | env) as process,
    ):
        write(t, "snap_1.0.h5", "snap_2.0.h5")
        wait_until(fault.hit, "the input is to be taken")
        with open(in_buffer(t, "snap_1.0.h5"), "ab") as file:
            fault.log.unlink()
            shows(t, process, "1 published, 1 waiting")
            file.write(b"late")
    assert process.returncode == 1
    assert (t.folder / "out.parts/snap_1.0.h5").read_bytes().endswith(b"late")


@case
def a_set_that_fails_waits_for_the_end(t):
    words = [*run_words(t, "--live", "--rules=./late.rules", *MERGE), *simulation("--hold=3")]
    with started(t, *words) as process:
        shows(t, process, "0 published, 1 waiting, 2 failed", "late.rules")
        (t.folder / "late.rules").write_text("/x=concat\n")
    assert process.returncode == 0 and "error" not in t.said, t.said
    t.says("waits for the end of the job")
    holds_snapshots(t.folder / "out", (1, 2, 3), 2)


@case
def the_merge_steps_back_and_its_death_harms_nothing(t):
    with started(
        t, *run_words(t, "--live", *MERGE), *simulation("--steps=4", "--hold=2")
    ) as process:
        shows(t, process, "1 published, 1 waiting")
        (engine,) = (pid for pid in children(process.pid) if "--job-live" in command_line(pid))
        assert os.getpriority(os.PRIO_PROCESS, engine) >= 10
        assert "--threads=1\0--buffer=32" in command_line(engine)
        os.kill(engine, signal.SIGKILL)
        wait_until(lambda: engine not in children(process.pid), "the death is noticed")
    assert process.returncode == 0
    t.says("now wait for the end of the job")
    holds_snapshots(t.folder / "out", range(1, 5), 2)
    assert len(status_of(t)["outputs"]) == 4


@case
def a_program_may_delete_its_last_files(t):
    with started(t, *run_words(t, "--live", *MERGE), *IDLE, until="dir") as process:
        write_file(in_buffer(t, "snap_1.0.h5"), {"x": [1000] * 4})
        write(t, "snap_2.0.h5")
        shows(t, process, "1 published")
        os.unlink(in_buffer(t, "snap_2.0.h5"))
    assert process.returncode == 0, t.said
    holds_step(t.folder / "out/snap_1.h5", 1, 1)


main()
