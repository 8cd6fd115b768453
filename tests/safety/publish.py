"""Nothing unfinished stands under the output's name, and inputs go only when it is safe."""

import json
import os
import signal

import h5py
import numpy as np

from faults import Fault, killed, names, paused
from harness import equal, main, need_mpi
from tap import Skip, case

INPUTS = ["rank0.h5", "rank1.h5"]
OUTPUTS = ["out.h5", "out.h5.json"]
MERGE = ["-o", "out.h5", "rank{rank}.h5"]


def pair(t):
    return t.files({"x": np.arange(500)}, {"x": np.arange(500, 900)})


def rows(t):
    with h5py.File(t.out) as file:
        return file["x"][()]


@case
def existing_output_is_refused_unless_forced(t):
    pair(t)
    t.out.write_text("precious")
    t.refuse("rank{rank}.h5", naming=["out.h5 exists", "--force", "-a"], ranks=2)
    assert t.out.read_text() == "precious"
    assert t.run("--force", *MERGE) == 0, t.said
    equal(rows(t), range(900))


@case
def other_files_in_the_way_are_left_alone(t):
    pair(t)
    (t.folder / "out.h5.json").write_text('{"mine": 1}')
    t.refuse("rank{rank}.h5", naming=["out.h5.json"])
    t.out.symlink_to("rank0.h5")
    t.refuse("--force", "rank1.h5", naming=["a link"])
    t.refuse("-o", "absent/out.h5", "rank1.h5", naming=["absent/out.h5", "No such"])


@case
def output_that_appears_meanwhile_is_not_replaced(t):
    pair(t)
    with paused(t, "--remove-inputs", *MERGE, at="rename") as merge:
        t.out.write_text("precious")
    assert merge.returncode == 1 and t.out.read_text() == "precious"
    assert names(t) == ["out.h5", *INPUTS]


@case
def file_system_that_cannot_rename_exclusively(t):
    pair(t)
    assert Fault("rename", 1, "EINVAL").run(t, *MERGE) == 0, t.said
    assert names(t) == OUTPUTS + INPUTS


@case
def verify_catches_a_write_that_went_wrong(t):
    need_mpi()
    rng = np.random.default_rng(1)
    t.files(*({"x": rng.integers(0, 2**63, 300_000)} for _ in range(2)))
    for effect, options in (
        ("flip", ["-z0"]),
        ("drop", ["-z0"]),
        ("flip", ["-z1"]),
        ("drop", ["-c"]),
    ):
        for number, spoilt in ((1, "origins"), (2, "/x")):
            fault = Fault("write", number, effect, rank=1)
            assert fault.run(t, "--verify", *options, *MERGE, ranks=2) == 1, t.said
            t.says("out.h5", spoilt)
            assert names(t) == INPUTS


@case
def verifying_is_the_default_in_a_job(t):
    paths = pair(t)
    for options, env, verifies in (
        ([], None, False),
        ([], "7", True),
        (["--no-verify"], "7", False),
    ):
        t.merge(*options, *paths, env=env and {"SLURM_JOB_ID": env}).close()
        assert json.loads((t.folder / "out.h5.json").read_text())["verified"] == verifies


@case
def inputs_go_only_after_the_output_is_durable(t):
    pair(t)
    (t.folder / "rank0.h5.bak").write_text("not an input")
    watch = Fault()
    assert watch.run(t, "--remove-inputs", *MERGE) == 0, t.said
    steps = [
        f"{call.kind} {'temp file' if call.name.endswith('.tmp') else call.name}"
        for call in watch.calls
        if call.kind in ("fsync", "rename") or call.kind == "unlink" and "rank" in call.name
    ]
    assert steps == [
        "fsync temp file",
        "fsync ./.out.h5.h5concat-manifest",
        "fsync ./.out.h5.h5concat-lock",
        "rename ./out.h5",
        "rename ./out.h5.json",
        "fsync .",
        "unlink ./rank0.h5",
        "unlink ./rank1.h5",
    ], steps
    assert names(t) == [*OUTPUTS, "rank0.h5.bak"]


@case
def input_that_changed_after_it_was_read_is_kept(t):
    paths = pair(t)
    arguments = ["--force", "--remove-inputs", *MERGE]
    with paused(t, *arguments, at="rename", ranks=2) as merge, h5py.File(paths[1], "r+") as file:
        file["x"][0] = -1
    assert merge.returncode == 1 and paths[1].exists() and not paths[0].exists()
    t.says("rank1.h5 changed")
    assert t.run(*arguments) == 1, "a retry would replace the only copy of rank0.h5"
    t.says("rank1.h5", "only copy")
    equal(rows(t), range(900))


@case
def failure_of_a_flush_between_rounds_is_not_lost(t):
    paths = t.files({"x": np.arange(1_000_000)})
    watch = Fault()
    assert watch.run(t, "-z0", "-o", "trial.h5", *paths) == 0
    if not any(call.kind == "fdatasync" for call in watch.calls):
        raise Skip("the scratch folder is not on a local disk")
    assert Fault("fdatasync", 1, "EIO").run(t, "-z0", "--remove-inputs", *paths) == 1
    t.says("Input/output error")
    assert names(t) == ["rank0.h5", "trial.h5", "trial.h5.json"]


@case
def removing_a_link_spares_its_target(t):
    paths = pair(t)
    (t.folder / "alias.h5").symlink_to(paths[0])
    t.merge("--remove-inputs", "alias.h5")
    assert names(t) == OUTPUTS + INPUTS


@case
def append_never_changes_the_old_file(t):
    paths = pair(t)
    t.merge(paths[0]).close()
    t.out.chmod(0o600)
    os.link(t.out, t.folder / "old.h5")
    old = t.out.read_bytes()
    with paused(t, "-a", "--remove-inputs", "-o", t.out, paths[1], at="fsync", ranks=2) as merge:
        (temp_file,) = t.folder.glob(".*.tmp")
        assert temp_file.stat().st_mode & 0o777 == 0o600 and t.out.read_bytes() == old
    assert merge.returncode == 0 and (t.folder / "old.h5").read_bytes() == old, t.said
    equal(rows(t), range(900))
    assert t.out.stat().st_mode & 0o777 == 0o600 and paths[0].exists() and not paths[1].exists()
    inputs = json.loads((t.folder / "out.h5.json").read_text())["inputs"]
    assert [(entry["path"], entry.get("earlier")) for entry in inputs] == [
        (str(paths[0]), True),
        (str(paths[1]), None),
    ]
    assert t.run("verify", t.out) == 0, t.said


@case
def append_refuses_an_input_that_is_in_already(t):
    paths = pair(t)
    t.refuse("-a", paths[0], naming=["nothing to add to"])
    t.merge(paths[0]).close()
    assert t.run("-a", "-o", t.out, paths[1]) == 0, t.said
    t.refuse("-a", paths[1], naming=["rank1.h5", "already"], ranks=2)
    t.refuse("-a", paths[0].rename(t.folder / "moved.h5"), naming=["moved.h5", "already"])
    equal(rows(t), range(900))


@case
def append_needs_the_rules_that_made_the_output(t):
    paths = t.files({"n": 2, "x": [1], "y": [1]}, {"n": 3, "x": [2]})
    t.merge("--rule=/n=sum", "--rule=/y=drop", paths[0]).close()
    t.refuse("-a", paths[1], naming=["out.h5", "/n=sum"], ranks=2)
    assert t.run("-a", "--rule", "/n = sum", "-o", t.out, paths[1]) == 0, t.said
    equal(h5py.File(t.out)["n"], 5)


@case
def append_to_a_file_without_a_manifest(t):
    paths = pair(t)
    paths[0].rename(t.out)
    assert t.run("-a", "--verify", "-o", t.out, paths[1]) == 0, t.said
    equal(rows(t), range(900))


@case
def append_does_not_skip_or_bless_a_damaged_output(t):
    paths = pair(t)
    with t.merge("-c", paths[0]) as merged:
        place = merged["x"].id.get_offset()
    whole = t.out.read_bytes()
    t.out.write_bytes(whole[:place] + b"\x55" + whole[place + 1 :])
    t.refuse("-a", "--verify", paths[1], naming=["out.h5", "/x", "checksum"])
    t.out.write_bytes(whole[:1000])
    t.refuse("-a", "--skip-damaged", paths[1], naming=["out.h5", "truncated"])


@case
def append_leaves_an_output_that_changed_meanwhile(t):
    paths = pair(t)
    t.merge(paths[0]).close()
    arguments = ["-a", "-o", t.out, paths[1]]
    with paused(t, *arguments, at="fsync", name="lock") as merge, h5py.File(t.out, "r+") as file:
        file["mine"] = 1
    assert merge.returncode == 1 and "mine" in h5py.File(t.out) and names(t) == OUTPUTS + INPUTS


@case
def two_merges_to_one_output(t):
    paths = pair(t)
    with paused(t, *MERGE, at="fsync") as first:
        t.refuse("--force", paths[1], naming=["another merge"], ranks=2)
    assert first.returncode == 0 and names(t) == OUTPUTS + INPUTS, t.said
    equal(rows(t), range(900))


@case
def rerun_after_a_kill(t):
    pair(t)
    killed(t, *MERGE, at="fsync")
    assert len(names(t)) > 2 and not t.out.exists()
    assert t.run(*MERGE, ranks=2) == 0 and names(t) == OUTPUTS + INPUTS, t.said


@case
def rerun_after_a_kill_among_the_removals(t):
    pair(t)
    arguments = ["--force", "--remove-inputs", *MERGE]
    killed(t, *arguments, at="unlink", name="rank1")
    # Neither another command nor a rerun that fails may make the next one forget.
    t.refuse("rank1.h5", naming=["only copy of", "rank0.h5"])
    assert Fault("read", 1, "EIO", name="json").run(t, *arguments) == 1
    assert t.run(*arguments, ranks=2) == 0 and names(t) == OUTPUTS, t.said
    equal(rows(t), range(900))


@case
def unreadable_manifest_does_not_give_up_the_only_copy(t):
    pair(t)
    killed(t, "--remove-inputs", *MERGE, at="unlink", name="rank1")
    assert Fault("read", 1, "EIO", name="json").run(t, "--force", "-o", "out.h5", "rank1.h5") == 1
    t.says("out.h5.json", "Input/output error")
    equal(rows(t), range(900))


@case
def rerun_does_not_publish_the_manifest_of_a_later_merge(t):
    pair(t)
    arguments = ["--force", "--remove-inputs", *MERGE]
    killed(t, *arguments, at="unlink", name="rank1")
    later = ["-a", "-o", "out.h5", *t.files({"x": [900]}, name="more.h5")]
    assert Fault("write", 1, "ENOSPC", name="manifest").run(t, *later) == 1
    assert ".out.h5.h5concat-manifest" not in names(t)
    killed(t, *later, at="fsync", name="manifest")
    assert Fault("read", 1, "EIO", name="json").run(t, *arguments) == 1
    assert t.run(*arguments) == 0 and names(t) == ["more.h5", *OUTPUTS], t.said
    equal(rows(t), range(900))


@case
def rerun_does_not_take_new_inputs_for_merged_ones(t):
    pair(t)
    killed(t, "--force", *MERGE, at="rename", number=2)
    t.files({"x": [1]}, {"x": [2]})
    assert t.run("--force", *MERGE) == 1
    t.says("rank0.h5 is new")


@case
def request_to_stop_leaves_nothing(t):
    pair(t)
    for request in (signal.SIGTERM, signal.SIGINT, signal.SIGXCPU):
        for step in ("write", "fsync"):
            with paused(t, "--remove-inputs", *MERGE, at=step) as merge:
                merge.send_signal(request)
                assert merge.wait(60) == 1
            assert t.said.count("interrupted") == 1 and names(t) == INPUTS, t.said


@case
def request_to_stop_ends_all_ranks(t):
    need_mpi()
    pair(t)
    for request, rank in ((signal.SIGTERM, None), (signal.SIGINT, None), (signal.SIGTERM, 2)):
        with paused(t, *MERGE, at="fsync", rank=rank or 0, ranks=3) as merge:
            os.kill(merge.rank_pid if rank else merge.pid, request)
            assert merge.wait(60) != 0
        assert t.said.count("h5concat: error:") <= 1 and names(t) == INPUTS, (t.said, names(t))
    t.says("interrupted")


@case
def request_to_stop_that_comes_too_late(t):
    pair(t)
    with paused(t, "--remove-inputs", *MERGE, at="rename", number=2) as merge:
        merge.terminate()
    assert merge.returncode == 0 and names(t) == OUTPUTS, t.said


main()
