"""--parts: names, manifests, and publishing all or none. Which rows go where is not tested here."""

import json
import os
import shutil
import signal

import h5py
import numpy as np

from faults import Fault, killed, names, paused
from harness import main
from tap import case

INPUTS = ["rank0.h5", "rank1.h5"]
MERGE = ["--parts=3", "-o", "p{part}.h5", "rank{rank}.h5"]


def outputs(count=3, name="p{}.h5"):
    return sorted(name.format(part) + end for part in range(count) for end in ("", ".json"))


def pair(t, start=0):
    return t.files({"x": np.arange(500) + start}, {"x": np.arange(500, 900) + start})


def values(t, count=3, name="p{}.h5"):
    found = set()
    for part in range(count):
        with h5py.File(t.folder / name.format(part)) as file:
            found |= set(file["x"][()].tolist())
    return found


def manifest(t, name):
    return json.loads((t.folder / f"{name}.json").read_text())


def snapshot(t):
    return {path.name: path.read_bytes() for path in t.folder.iterdir()}


def succeeds(t, *arguments, **how):
    assert t.run(*arguments, **how) == 0, t.said


@case
def each_part_has_its_manifest(t):
    pair(t)
    succeeds(t, "--stats", *MERGE, ranks=2)
    assert t.said.count("\n") == 1 and "wrote p0.h5 to p2.h5: 2 files" in t.said, t.said
    assert names(t) == outputs() + INPUTS and values(t) == set(range(900))
    merge = manifest(t, "p0.h5")["part"]["merge"]
    for part in range(3):
        listed = manifest(t, f"p{part}.h5")
        assert listed["part"] == {"index": part, "count": 3, "names": "p{part}.h5", "merge": merge}
        assert len(listed["inputs"]) == 2 and len(listed["seconds"]) == 4
        with h5py.File(t.folder / f"p{part}.h5") as file:
            assert listed["datasets"][0]["statistics"][0]["max"] == file["x"][()].max()
    succeeds(t, "verify", "p0.h5", "p1.h5", "p2.h5", ranks=2)
    assert "notice" not in t.said
    succeeds(t, "info", "p1.h5")
    t.says("part 1 of the 3 in p{part}.h5")


@case
def manifest_records_the_reshaping(t):
    paths = t.files({"spill/evt": [1, 2, 3], "spill/e": [1, 2, 3], "y": [1]})
    options = ["--include=/spill/*", "--exclude=/spill/e", "--rows=/spill=1:"]
    options += ["--where=/spill/e>0", f"--shuffle={2**63 - 1}", "--key-sort"]
    t.merge("-k", "evt", *options, *paths, ranks=2).close()
    assert manifest(t, "out.h5")["reshaping"] == options and not manifest(t, "out.h5")["part"]
    succeeds(t, "keys", "--force", "-k", "evt", t.out)
    succeeds(t, "info", t.out)
    t.says(*(f"made with {option}\n" for option in options))
    succeeds(t, "-a", "-k", "evt", "-o", t.out, *t.files({"spill/evt": [9]}, name="more.h5"))
    t.says("--include=/spill/* and more, which does not apply")
    assert manifest(t, "out.h5")["reshaping"] == options


@case
def names_of_parts(t):
    pair(t)
    t.refuse("--parts=2", *INPUTS, naming=["out.{part}.h5"], status=2)
    t.refuse("-o", "p{part}.h5", *INPUTS, naming=["--parts"], status=2)
    t.refuse(*MERGE[:-1], "rank{part}.h5", naming=["{rank}"])
    t.refuse(*MERGE, "-o", "absent/p{part}.h5", naming=["absent/p0.h5"])
    t.merge("--parts=1", *INPUTS).close()
    for options, name in (
        ([], "out.{}.h5"),
        (["-o", "folder/"], "folder/rank.{}.h5"),
        (["-o", "shard{part}/all{part}.h5"], "shard{0}/all{0}.h5"),
    ):
        succeeds(t, "--parts=11", *options, "rank{rank}.h5")
        assert values(t, 11, name) == set(range(900))
        succeeds(t, "verify", name.format(10))
        assert "notice" not in t.said


@case
def parts_of_several_sets(t):
    for step in (1, 2):
        t.files({"x": [step, 5]}, {"x": [6, 7]}, name=f"in{step}.{{}}.h5")
    succeeds(t, "--parts=2", "-o", "s{step}_{part}.h5", "in{step}.{rank}.h5")
    for step in (1, 2):
        assert values(t, 2, f"s{step}_{{}}.h5") == {step, 5, 6, 7}


@case
def pattern_passes_over_parts_but_not_inputs(t):
    pair(t)
    succeeds(t, *MERGE)
    succeeds(t, "--force", "--parts=2", "-o", "p{part}.h5", "*", ranks=2)
    t.says("2 files", "p2.h5 is not among the 2 parts")
    t.refuse("--force", *MERGE[:-1], "p1.h5", naming=["p1.h5 is both an input and the output"])
    t.refuse("--force", "--parts=1", "-o", "rank{part}.h5", "rank*", naming=["rank0.h5 is both"])


@case
def any_existing_part_is_refused_unless_forced(t):
    pair(t)
    (t.folder / "p2.h5").write_text("precious")
    t.refuse(*MERGE, naming=["p2.h5 exists", "--force"], ranks=2)
    succeeds(t, "--force", *MERGE)
    assert names(t) == outputs() + INPUTS


@case
def part_that_appears_meanwhile_undoes_the_others(t):
    pair(t)
    with paused(t, "--remove-inputs", *MERGE, at="rename") as merge:
        (t.folder / "p2.h5").write_text("precious")
    assert merge.returncode == 1 and names(t) == ["p2.h5", *INPUTS], t.said
    assert (t.folder / "p2.h5").read_text() == "precious"


@case
def any_failed_rename_restores_the_old_parts(t):
    pair(t)
    succeeds(t, *MERGE)
    pair(t, 1000)
    before = snapshot(t)
    for number in range(1, 13):
        assert Fault("rename", number, "EIO").run(t, "--force", "--remove-inputs", *MERGE) == 1
        assert snapshot(t) == before, number


@case
def killed_swap_is_undone_by_any_merge_to_the_names(t):
    pair(t)
    succeeds(t, *MERGE)
    before = snapshot(t)
    killed(t, "--force", *MERGE, "--parts=5", at="rename", number=11)
    assert [name for name in names(t) if name[0] == "p"] == outputs(2)
    succeeds(t, "verify", "p0.h5")
    t.says("one of 5 parts, of which 3 are missing, first p2.h5")
    # The undoing is killed too.
    killed(t, *MERGE, at="rename", number=3)
    assert t.run(*MERGE) == 1 and "p0.h5 exists" in t.said, t.said
    assert snapshot(t) == before


@case
def rerun_keeps_parts_whose_inputs_are_gone(t):
    pair(t)
    command = ["--force", "--remove-inputs", *MERGE]
    killed(t, *command, at="unlink", name="rank1")
    (t.folder / "p1.h5").rename(t.folder / "moved")
    assert t.run(*command) == 1 and "p1.h5" in t.said, t.said
    (t.folder / "moved").rename(t.folder / "p1.h5")
    succeeds(t, *command, ranks=2)
    assert names(t) == outputs() and values(t) == set(range(900))


@case
def verify_looks_at_the_siblings(t):
    pair(t)
    succeeds(t, *MERGE, "-o", "other{part}.h5")
    succeeds(t, *MERGE)
    (t.folder / "copy").mkdir()
    for name in outputs():
        shutil.copy(t.folder / name, t.folder / "copy")
    succeeds(t, "verify", "copy/p2.h5")
    assert "notice" not in t.said
    for end in ("", ".json"):
        os.replace(t.folder / f"other1.h5{end}", t.folder / f"p1.h5{end}")
    assert t.run("verify", "p0.h5", ranks=2) == 1
    t.says("p1.h5 is not part 1 of the same merge")
    assert t.run("verify", "copy/p0.h5", "p0.h5") == 1
    succeeds(t, "verify", "p1.h5")
    t.says("renamed")


@case
def request_to_stop_leaves_no_temp_file(t):
    pair(t)
    for ranks in (0, 2):
        with paused(t, *MERGE, at="write", name=".p2.h5", ranks=ranks) as merge:
            assert ".p1.h5.h5concat-manifest" in names(t)
            os.kill(merge.rank_pid, signal.SIGTERM)
            merge.wait(120)
        assert merge.returncode == 1 and names(t) == INPUTS, names(t)


@case
def second_merge_to_the_same_parts_is_refused(t):
    pair(t)
    with paused(t, *MERGE, at="write") as merge:
        t.refuse("--force", *MERGE, naming=["another merge"])
    assert merge.returncode == 0


@case
def damage_met_late_restarts_all_parts(t):
    paths = t.files({}, {}, {})
    for number, path in enumerate(paths):
        with h5py.File(path, "r+") as file:
            x = file.create_dataset("x", data=np.arange(300) + 300 * number, compression="gzip")
            if number == 2:
                x.id.write_direct_chunk((0,), b"not deflate")
    succeeds(t, "--skip-damaged", "--remove-inputs", *MERGE, ranks=2)
    assert names(t) == [*outputs(), "rank2.h5"] and values(t) == set(range(600))
    for part in range(3):
        inputs = manifest(t, f"p{part}.h5")["inputs"]
        assert ["skipped" in entry for entry in inputs] == [False, False, True]


@case
def dry_run_shows_the_shapes(t):
    t.files({"x": np.zeros((10, 2), "i1")})
    succeeds(t, "--dry-run", *MERGE)
    t.says("into 3 parts", "(3 to 4, 2) int8")
    assert names(t) == ["rank0.h5"]


@case
def the_jobs_helper_gets_a_record_for_each_part(t):
    size = sum(path.stat().st_size for path in pair(t))
    job = [f"--job-folder={t.folder}", "--job-tasks=2", "--job-failed"]
    assert t.run(*job, "--parts=2", "-o", "job/", env={"H5CONCAT_RECORDS": ""}) == 0, t.said
    records = [json.loads(line) for line in t.said.splitlines()]
    outputs = [record for record in records if record["record"] == "output"]
    parts = [f"job/rank.{part}.partial.h5" for part in range(2)]
    assert [bytes.fromhex(output["name_hex"]).decode() for output in outputs] == parts
    assert [output["bytes_in"] for output in outputs] == [size, 0]
    assert [output["bytes_out"] for output in outputs] == [
        (t.folder / part).stat().st_size for part in parts
    ]


@case
def a_thousand_parts_need_few_descriptors(t):
    pair(t)
    succeeds(t, "--verify", *MERGE, "--parts=1000", prefix=["prlimit", "--nofile=64"])
    assert names(t) == outputs(1000) + INPUTS and values(t, 1000) == set(range(900))


@case
def another_command_does_not_replace_the_only_copy(t):
    for output in (["-o", "whole.h5"], MERGE[:3]):
        pair(t)
        command = ["--remove-inputs", *output, "rank{rank}.h5"]
        killed(t, *command, at="unlink", number=2, name="rank")
        before = snapshot(t)
        assert t.run("--force", *command) == 1 and snapshot(t) == before
        t.says("only copy of", "rank0.h5")
        succeeds(t, *command)
    assert values(t) == values(t, 1, "whole.h5") == set(range(900))


@case
def parts_that_are_meant_as_inputs_are_not_replaced(t):
    pair(t)
    succeeds(t, "--remove-inputs", *MERGE)
    t.files({"x": [900]}, name="p3.h5")
    before = snapshot(t)
    assert t.run("--force", *MERGE[:3], "p{rank}.h5") == 1 and snapshot(t) == before
    t.says("p3.h5", "choose another output")


@case
def two_sets_cannot_share_a_parts_name(t):
    for step in (1, 11):
        t.files({"x": np.full(11, step)}, name=f"s{step}.0.h5")
    assert t.run("--force", "--parts=11", "-o", "o{step}{part}.h5", "s{step}.{rank}.h5") == 1
    t.says("o110.h5", "two sets")
    assert values(t, 11, "o1{}.h5") == {1}


@case
def a_whole_set_survives_a_kill_though_a_part_is_touched(t):
    pair(t)
    for part in (0, 2):
        killed(t, "--force", f"-t{part}", *MERGE, at="write", number=2, name="h5concat-parts")
        os.utime(t.folder / f"p{part}.h5", (1, 1))
        assert t.run("-q", *MERGE) == 1
        assert values(t) == set(range(900))


@case
def long_names_that_differ_at_the_start(t):
    pair(t)
    succeeds(t, "--parts=2", "-o", "{part}" + "a" * 230, "rank{rank}.h5")
    assert values(t, 2, "{}" + "a" * 230) == set(range(900))


if __name__ == "__main__":
    main()
