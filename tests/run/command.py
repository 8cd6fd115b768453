"""h5concat run on one machine: the command's own world, and what becomes of its files."""

import os
import shlex
import signal
import subprocess
import sys

from faults import wait_until
from harness import main
from running import buffered, is_tidy, run_words, simulation, started, status_of
from snapshots import SNAPSHOTS, holds_snapshots
from tap import case

MERGE = ("-o", "out/", SNAPSHOTS)


@case
def a_command_that_succeeds(t):
    script = f'{shlex.join(map(str, simulation()))} && echo done >"$H5CONCAT_DIR/log"'
    assert t.run(*run_words(t, "-o", "out/s{step}/all.h5", SNAPSHOTS), "sh", "-c", script) == 0, (
        t.said
    )
    status = status_of(t)
    assert (status["result"], len(status["outputs"]), status["files_copied"]) == ("merged", 3, 1)
    assert (t.folder / f"out/h5concat-{status['job']}/log").read_text() == "done\n"
    t.says("wrote out/s3/all.h5: 2 files", "verified")
    is_tidy(t)


@case
def a_failure_leaves_only_the_last_set_partial(t):
    done = subprocess.run(
        t.command(*run_words(t, *MERGE), *simulation("--fail=3")), cwd=t.folder, check=False
    )
    assert done.returncode == 3
    holds_snapshots(t.folder / "out", (1, 2), 2, partial=[3])
    assert status_of(t)["result"] == "partial"
    is_tidy(t)


@case
def a_refused_merge_saves_the_files_and_its_advice_works(t):
    assert t.run(*run_words(t, "--expect=3", *MERGE), *simulation()) == 1
    status = status_of(t)
    assert len(list((t.folder / "out.parts").iterdir())) == 6 and len(status["failed"]) == 3
    is_tidy(t)
    assert t.run("status", status["job"]) == 0
    t.says("0 published, 0 waiting, 3 failed", "/out/snap_2.h5: ", "--expect", "out.parts")
    subprocess.run(status["retry"].replace("expect=3", "expect=2"), shell=True, check=True)
    holds_snapshots(t.folder / "out", (1, 2, 3), 2)


@case
def arguments_streams_and_descriptors_are_the_commands_own(t):
    words = ["", "a b", "$HOME; `id`", "--", "-o", "{rank}", "\udcff\n", "x={dir}/{dir}"]
    echo = "import os, sys; os.write(int(os.environ['FD']), b'fd')\n"
    echo += "print(ascii([input(), *sys.argv[1:]]))"
    read_end, write_end = os.pipe()
    done = subprocess.run(
        t.command(*run_words(t), sys.executable, "-c", echo, *words),
        cwd=t.folder,
        env=os.environ | {"FD": str(write_end)},
        input="typed\n",
        capture_output=True,
        text=True,
        pass_fds=[write_end],
        check=True,
    )
    *same, filled = eval(done.stdout)
    assert same == ["typed", *words[:-1]] and os.read(read_end, 9) == b"fd"
    assert filled.startswith(f"x={t.folder}/buffer/h5concat-") and filled.count("/files") == 2
    assert "nothing to merge" in done.stderr
    is_tidy(t)


@case
def signals_reach_the_command(t):
    script = (
        "trap 'touch warned' USR1; trap 'exit 7' TERM; touch ready; while :; do sleep 0.02; done"
    )
    with started(t, *run_words(t), "sh", "-c", script, until="ready") as process:
        process.send_signal(signal.SIGUSR1)
        wait_until((t.folder / "warned").exists, "the command is warned")
        process.terminate()
    assert process.returncode == 7
    is_tidy(t)


@case
def a_command_that_is_killed_gives_the_status_of_a_shell(t):
    words = [*run_words(t, *MERGE), *simulation("--hold=2")]
    with started(t, *words, until="held1", start_new_session=True) as process:
        os.killpg(process.pid, signal.SIGHUP)
        process.wait(timeout=120)
    assert process.returncode == 128 + signal.SIGHUP
    holds_snapshots(t.folder / "out", [1], 2, partial=[2])


@case
def the_files_are_merged_even_if_run_itself_is_killed(t):
    with started(t, *run_words(t, *MERGE), *simulation("--hold=2"), until="held1") as process:
        process.kill()
        wait_until(lambda: not list((t.folder / "buffer").iterdir()), "the buffer is empty")
    holds_snapshots(t.folder / "out", [1], 2, partial=[2])
    is_tidy(t)


@case
def what_the_command_leaves_running_is_ended_first(t):
    script = (
        f"{shlex.join(map(str, simulation('--hold=2')))} & until [ -e held1 ]; do sleep 0.02; done"
    )
    assert t.run(*run_words(t, *MERGE), "sh", "-c", script) == 1
    t.says("left processes behind")
    holds_snapshots(t.folder / "out", [1], 2, partial=[2])
    is_tidy(t)


@case
def a_file_that_was_still_being_added_to_is_partial(t):
    script = f"{shlex.join(map(str, simulation()))}; touch -d '+1 min' {{dir}}/snap_2.1.h5; exit 1"
    assert t.run(*run_words(t, *MERGE), "sh", "-c", script) == 1
    names = sorted(path.name for path in (t.folder / "out").glob("*.h5"))
    assert names == ["snap_1.h5", "snap_2.partial.h5", "snap_3.partial.h5"]


@case
def the_shells_other_children_and_a_closed_pipe_do_no_harm(t):
    run = shlex.join(t.command(*run_words(t, "--live", "--force", *MERGE), *simulation()))
    for line in (f"exec {run} > >(tee log) 2>&1", f"set -o pipefail; {run} 2>&1 | true"):
        done = subprocess.run(["bash", "-c", line], cwd=t.folder, capture_output=True, check=False)
        assert done.returncode == 0, done
        holds_snapshots(t.folder / "out", (1, 2, 3), 2)
    assert (t.folder / "log").read_text().count("wrote") == 3


@case
def an_output_that_gets_nothing_is_a_failure(t):
    assert t.run(*run_words(t, "-o", "all.h5"), "true") == 1
    t.says("nothing to merge")


@case
def the_buffer_is_the_first_of_the_usual_variables(t):
    variables = {name: str(t.folder / name) for name in ("TMPDIR", "LOCAL_SCRATCH", "SLURM_TMPDIR")}
    env = {}
    for name, folder in variables.items():
        os.mkdir(folder)
        env[name] = folder
        assert t.run("run", "--", "sh", "-c", "echo in $H5CONCAT_DIR", env=env) == 0
        t.says(f"in /{name}/h5concat-")


@case
def mistakes_are_refused_before_the_command_starts(t):
    (t.folder / "open").mkdir()
    (t.folder / "open").chmod(0o777)
    (t.folder / "taken.h5").touch()
    for options, status, word in (
        (["--buffer-dir=absent"], 1, "is missing"),
        (["--buffer-dir=open"], 1, "not private"),
        (["--buffer-dir=taken.h5"], 1, "cannot hold"),
        (["-o", "taken.h5"], 2, "--force"),
        (["-o", "all.h5", SNAPSHOTS], 2, "{step}"),
        (["-o", "$UNSET/all.h5"], 2, "$UNSET"),
        (["-a", "-o", "absent.h5"], 2, "leave out -a"),
        (["--rules=misspelt"], 2, "misspelt"),
        (["--dry-run"], 2, "merge nothing"),
        (["a.h5", "b.h5"], 2, "one pattern"),
        (["--live=some"], 2, "whole number"),
    ):
        assert t.run(*run_words(t, *options), "touch", "started") == status, t.said
        t.says(word)
    assert t.run("run", "touch", "started") == 2
    assert t.run("--live", "-o", "all.h5", "a.h5") == 2
    assert t.run(*run_words(t), "true", env={"SLURM_STEP_NUM_TASKS": "4"}) == 2
    absent = subprocess.run(
        t.command(*run_words(t, "--live"), "./absent"), cwd=t.folder, check=False
    )
    assert absent.returncode == 127 and not (t.folder / "started").exists() and not buffered(t)
    is_tidy(t)


main()
