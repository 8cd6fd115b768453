"""A user's slip loses nothing, and takes no input twice or by mistake."""

import json
import os
import shutil

import h5py
import numpy as np

from faults import killed, names
from harness import MPI_FAMILY, SRUN_MPI, equal, is_concatenation, main, need_mpi, write_file
from tap import case


def holds(path, expected):
    with h5py.File(path) as file:
        equal(file["x"], expected)


def ranks(t, count=3, **how):
    return t.files(*({"x": [rank]} for rank in range(count)), **how)


def succeeds(t, *arguments, **how):
    assert t.run(*arguments, **how) == 0, t.said


def fails(t, *arguments, naming, status=1, **how):
    before = {path: path.read_bytes() for path in t.folder.rglob("*") if path.is_file()}
    assert t.run(*arguments, **how) == status, t.said
    t.says(*naming)
    assert before == {path: path.read_bytes() for path in t.folder.rglob("*") if path.is_file()}


@case
def a_pattern_passes_over_the_output_only_by_its_manifest(t):
    ranks(t)
    for pattern in ("rank{rank}.h5", "rank*.h5"):
        for output in ("rank0.h5", "rank2.h5"):
            fails(t, "--force", "-o", output, pattern, naming=["both an input and the output"])
    succeeds(t, "-o", "rank_all.h5", "rank*")
    os.utime(t.folder / "rank_all.h5", (5, 5))
    succeeds(t, "--force", "-o", "rank_all.h5", "rank*", ranks=2)
    holds(t.folder / "rank_all.h5", [0, 1, 2])
    write_file(t.folder / "rank_all.h5", {"x": [7]})  # the manifest is now of another file
    fails(t, "--force", "-o", "rank_all.h5", "rank*", naming=["both an input and the output"])


@case
def a_merge_killed_before_its_manifest_has_a_name_is_finished_by_its_pattern(t):
    ranks(t)
    command = ["--remove-inputs", "-o", "rank_all.h5", "rank*.h5"]
    killed(t, *command, at="rename", number=2)
    assert "rank_all.h5" in names(t) and "rank_all.h5.json" not in names(t)
    succeeds(t, *command)
    assert names(t) == ["rank_all.h5", "rank_all.h5.json"]


@case
def one_sets_output_does_not_replace_another_sets_input(t):
    ranks(t, 2, name="a_{}.h5")
    theirs = ranks(t, 2, name="xa_{}.h5")
    assert t.run("--force", "-o", "x{s}_0.h5", "{s}_{rank}.h5") == 1
    t.says("xa_0.h5 is both an input and the output")
    holds(theirs[0], [0])


@case
def two_sets_do_not_write_one_file_through_a_link(t):
    ranks(t, 2, name="a_{}.h5")
    t.files({"x": [5]}, name="b_{}.h5")
    (t.folder / "a").mkdir()
    (t.folder / "b").symlink_to("a")
    assert t.run("--force", "--remove-inputs", "-o", "{s}/all.h5", "{s}_{rank}.h5", ranks=2) == 1
    holds(t.folder / "a/all.h5", [0, 1])
    holds(t.folder / "b_0.h5", [5])


@case
def an_unfinished_removal_is_remembered_without_the_lock_file(t):
    first = ["--force", "--remove-inputs", "-o", "out.h5", "rank{rank}.h5"]
    write_file(t.folder / "more.h5", {"x": [9]})
    for then in (
        lambda: succeeds(t, "-a", "-o", "out.h5", "more.h5"),
        (t.folder / ".out.h5.h5concat-lock").unlink,
        lambda: os.utime(t.out, (5, 5)),
        lambda: [os.utime(path, (5, 5)) for path in (t.out, *t.folder.glob("rank*"))],
    ):
        ranks(t)
        killed(t, *first, at="unlink", name="rank1")
        then()
        assert t.run(*first) == 1, t.said
        t.says("only copy of", "rank0.h5")
        equal(h5py.File(t.out)["x"][:3], [0, 1, 2])
    t.files({"x": [5]}, {"x": [6]})  # a new run of the program may replace it
    (t.folder / "rank2.h5").unlink()
    succeeds(t, *first)
    holds(t.out, [5, 6])


@case
def an_unfinished_removal_whose_manifest_is_damaged(t):
    ranks(t)
    killed(t, "--remove-inputs", "-o", "out.h5", "rank{rank}.h5", at="unlink", name="rank1")
    (t.folder / "out.h5.json").write_text("{")
    fails(t, "--force", "-o", "out.h5", "rank{rank}.h5", naming=["only copy"])


@case
def a_task_of_an_array_replaces_no_siblings_output(t):
    def task(array, number):
        return {"SLURM_ARRAY_JOB_ID": str(array), "SLURM_ARRAY_TASK_ID": str(number)}

    ranks(t)
    succeeds(t, "-o", "out.h5", "rank0.h5", env=task(7, 0))
    succeeds(t, "--force", "-o", "out.h5", "rank0.h5", env=task(7, 0))
    fails(t, "--force", "-o", "out.h5", "rank1.h5", env=task(7, 1), naming=["task 7_0"])
    succeeds(t, "-a", "-o", "out.h5", "rank1.h5", env=task(7, 1))
    fails(t, "--force", "-o", "out.h5", "rank1.h5", env=task(7, 1), naming=["task 7_0"])
    succeeds(t, "--force", "-o", "out.h5", "rank2.h5", env=task(77, 1))


@case
def processes_that_mpi_does_not_join(t):
    paths = ranks(t)
    for env in (
        {"PMI_RANK": "0", "PMI_SIZE": "2"},
        {"PMI_RANK": "0", "PMI_SIZE": "2", "SLURM_STEP_NUM_TASKS": "2"},
        {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"},
    ):
        env["LSAN_OPTIONS"] = "detect_leaks=0"
        t.refuse(
            *paths, env=env, status=2, naming=["without MPI" if MPI_FAMILY == "none" else SRUN_MPI]
        )
        advice = t.said.split("unset ")[1].split(" if ")[0].split()
        t.merge(*paths, env={k: v for k, v in env.items() if k not in advice}).close()
        t.out.unlink()
    env = {"PMI_RANK": "1", "PMI_SIZE": "2", "LSAN_OPTIONS": "detect_leaks=0"}
    assert t.run("-o", t.out, *paths, env=env) == 2 and not t.said


@case
def tasks_of_a_step_may_be_the_daemons_of_mpiexec(t):
    need_mpi()
    paths = ranks(t)
    is_concatenation(t.merge(*paths, ranks=2, env={"SLURM_STEP_NUM_TASKS": "3"}), paths)


@case
def append_knows_an_input_that_was_touched_copied_or_renamed(t):
    rng = np.random.default_rng(0)
    t.files({"x": rng.random(300_000)}, {"x": [1.0]})
    t.merge("rank{rank}.h5").close()
    (t.folder / "copy").mkdir()
    for name in ("rank0.h5", "rank1.h5"):
        os.utime(t.folder / name, (5, 5))
        for copy in (f"copy/{name}", "again.h5"):
            shutil.copy(t.folder / name, t.folder / copy)
        for again in (name, f"copy/{name}", "again.h5"):
            fails(t, "-a", "-o", "out.h5", again, naming=[name, "twice"], ranks=2)
    succeeds(t, "-a", "--allow-repeats", "-o", "out.h5", "again.h5")
    assert len(h5py.File(t.out)["x"]) == 300_002


@case
def append_takes_new_values_under_an_old_name_and_empty_ranks(t):
    for values in ([1], [2], [3]):
        t.files({"x": values}, {"x": np.zeros(0, int)})
        succeeds(t, "--strict", *["-a"] * t.out.exists(), "-o", "out.h5", "rank{rank}.h5")
    holds(t.out, [1, 2, 3])
    write_file(t.folder / "rank7.h5", {"x": [3]})  # another rank may well write the same
    succeeds(t, "-a", "-o", "out.h5", "rank7.h5")
    t.says("may come twice")


@case
def append_to_a_manifest_without_fingerprints(t):
    paths = ranks(t)
    t.merge(*paths).close()
    manifest = json.loads((t.folder / "out.h5.json").read_text())
    for listed in manifest["inputs"]:
        del listed["fingerprint"]
    (t.folder / "out.h5.json").write_text(json.dumps(manifest))
    (t.folder / "copy").mkdir()
    shutil.copy2(paths[0], t.folder / "copy")
    fails(t, "-a", "-o", "out.h5", "copy/rank0.h5", naming=["twice"])
    os.utime(paths[0], (5, 5))
    fails(t, "--strict", "-a", "-o", "out.h5", paths[0], naming=["may come twice"])


@case
def an_earlier_merge_beside_its_own_inputs(t):
    ranks(t, name="run_{}.h5")
    succeeds(t, "-o", "run_all.h5", "run_0.h5", "run_1.h5")
    for ranks_ in (0, 2):
        t.refuse("run_*.h5", naming=["run_0.h5 is in run_all.h5", "leave run_all.h5"], ranks=ranks_)
    t.merge("--strict", "run_all.h5", "run_2.h5").close()
    succeeds(t, "-o", "other.h5", "run_1.h5", "run_2.h5")
    fails(t, "-o", "both.h5", "run_all.h5", "other.h5", naming=["both hold", "run_1.h5"])
    fails(t, "-a", "-o", "run_all.h5", "other.h5", naming=["leave other.h5"])


@case
def parts_and_selections_of_the_same_inputs_merge_again(t):
    ranks(t, 4)
    succeeds(t, "--parts", "2", "-o", "p{part}.h5", "rank{rank}.h5")
    for count in (0, 2):
        equal(t.merge("--strict", "p{rank}.h5", ranks=count)["x"], range(4))
    t.out.unlink()
    t.refuse("p0.h5", "p1.h5", "rank3.h5", naming=["twice"])
    succeeds(t, "--where", "/x<2", "-o", "low.h5", "rank{rank}.h5")
    succeeds(t, "--where", "/x>=2", "-o", "high.h5", "rank{rank}.h5")
    equal(t.merge("low.h5", "high.h5")["x"], range(4))
    t.says("may come twice")


@case
def a_stray_copy_among_the_inputs(t):
    paths = ranks(t)
    shutil.copy(paths[1], t.folder / "rank1 (copy).h5")
    t.refuse("--strict", "rank*.h5", naming=["rank1 (copy).h5", "may come twice"])
    t.merge("rank*.h5").close()
    assert "twice" in json.loads((t.folder / "out.h5.json").read_text())["doubts"][0]


@case
def a_virtual_dataset_over_the_output_is_not_appended_to_it(t):
    t.merge(*ranks(t)).close()
    layout = h5py.VirtualLayout((3,), "i8")
    layout[:] = h5py.VirtualSource("out.h5", "x", (3,))
    with h5py.File(t.folder / "view.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    fails(t, "-a", "-o", "out.h5", "view.h5", naming=["out.h5"])


@case
def every_list_counts_and_another_option_given_twice_is_noticed(t):
    ranks(t)
    (t.folder / "a.txt").write_text("rank2.h5\n")
    (t.folder / "b.txt").write_text("rank0.h5\nrank1.h5\n")
    equal(t.merge("-i", "a.txt", "-i", "b.txt")["x"], [2, 0, 1])
    succeeds(t, "-o", "one.h5", "-o", "two.h5", "rank0.h5")
    t.says("--output=one.h5 has no effect")


@case
def sets_that_spell_one_name(t):
    ranks(t, 2, name="s1_12.{}.h5")
    ranks(t, 2, name="s11_2.{}.h5")
    fails(t, "-o", "o{a}{b}.h5", "s{a}_{b}.{rank}.h5", naming=["different sets", "o112.h5"])
    succeeds(t, "--strict", "-o", "o{a}_{b}.h5", "s{a}_{b}.{rank}.h5")
    holds(t.folder / "o11_2.h5", [0, 1])


@case
def a_set_with_fewer_files_than_the_others(t):
    ranks(t, 3, name="s1.{}.h5")
    ranks(t, 2, name="s2.{}.h5")
    assert t.run("--strict", "-o", "s{step}.h5", "s{step}.{rank}.h5") == 1
    t.says("s2.h5 has 2 inputs, where another set has 3")
    assert "s1.h5" in names(t) and "s2.h5" not in names(t)


@case
def append_keeps_the_note_of_an_unfinished_removal(t):
    first = ["--force", "--remove-inputs", "-o", "out.h5", "rank{rank}.h5"]
    write_file(t.folder / "more.h5", {"x": [9]})
    for loses_manifest in (False, True):
        t.out.unlink(missing_ok=True)
        paths = ranks(t)
        killed(t, *first, at="unlink", name="rank1")
        if loses_manifest:
            (t.folder / "out.h5.json").unlink()
        succeeds(t, "-a", "-o", "out.h5", "more.h5")
        assert ("no manifest" in t.said) == loses_manifest
        paths[1].unlink()
        write_file(paths[2], {"x": [7]})
        fails(t, *first, naming=["only copy"])
        succeeds(t, "-a", "-o", "out.h5", paths[2])
        fails(t, *first, naming=["only copy"])
        holds(t.out, [0, 1, 2, 9, 7])


@case
def a_retry_for_a_mended_input_does_not_replace_the_rest(t):
    command = ["--skip-damaged", "--force", "--remove-inputs", "-o", "out.h5", "rank{rank}.h5"]
    last = ranks(t)[2]
    last.write_text("junk")
    succeeds(t, *command)
    write_file(last, {"x": [2]})
    fails(t, *command, naming=["only copy", " -a"])
    succeeds(t, "-a", "-o", "out.h5", last)
    holds(t.out, [0, 1, 2])


@case
def one_nodes_merge_among_the_others_is_no_earlier_output(t):
    for node in range(2):
        ranks(t, name=f"n{node}_{{}}.h5")
        succeeds(t, "--remove-inputs", "-o", f"node{node}.h5", f"n{node}_*.h5")
    fails(t, "--force", "-o", "node0.h5", "node{rank}.h5", naming=["both an input and the output"])


@case
def a_stale_manifest_beside_another_file_of_its_size(t):
    ranks(t)
    succeeds(t, "-c", "-o", "rank3.h5", "rank0.h5")
    with h5py.File(t.folder / "rank3.h5", "r+") as file:
        file["x"][0] = 3
    os.utime(t.folder / "rank3.h5", (5, 5))
    fails(t, "--force", "-o", "rank3.h5", "rank{rank}.h5", naming=["both an input and the output"])


@case
def an_earlier_merge_behind_a_link_or_a_selection_or_an_edit(t):
    paths = ranks(t)
    succeeds(t, "-o", "all.h5", *paths)
    succeeds(t, "--where", "/x<1", "-o", "low.h5", *paths)
    (t.folder / "latest.h5").symlink_to("all.h5")
    t.refuse("low.h5", "latest.h5", paths[0], naming=["is in latest.h5"])
    with h5py.File(t.folder / "all.h5", "r+") as file:
        file["note"] = np.zeros(999)
    t.refuse("--strict", "all.h5", paths[0], naming=["may come twice"])


@case
def files_that_differ_between_the_samples_are_no_copies(t):
    for run in (1, 2):
        (t.folder / f"{run}").mkdir()
        write_file(t.folder / f"{run}/rank0.h5", {"x": np.arange(1 << 20) == 50_000 + run})
        succeeds(t, "--strict", *["-a"] * t.out.exists(), "-o", "out.h5", f"{run}/rank0.h5")
    equal(np.flatnonzero(h5py.File(t.out)["x"]), [50_001, (1 << 20) + 50_002])


@case
def a_stale_file_that_looks_like_a_local_rank(t):
    for node, rank in (("a", 0), ("a", 1), ("b", 0)):
        (t.folder / node).mkdir(exist_ok=True)
        write_file(t.folder / f"{node}/r{rank}.h5", {"x": [ord(node) + 2 * rank]})
    t.refuse("--job-tasks=2", "?/r{rank}.h5", naming=["same rank"])
    equal(t.merge("--job-tasks=3", "?/r{rank}.h5")["x"], [97, 98, 99])


@case
def ranks_and_steps_are_told_by_their_pace(t):
    for name, pause, is_merged in (
        ("checkpoint", 0, True),
        ("checkpoint", 2, False),
        ("field", 2, True),
        ("field", 600, False),
    ):
        job = t.folder / f"{name}{pause}"
        job.mkdir()
        for rank, path in enumerate(ranks(t, name=f"{job.name}/{name}.{{}}.h5")):
            os.utime(path, (9 + rank * pause,) * 2)
        succeeds(t, f"--job-folder={job}", "--job-tasks=3", "-o", f"{job}.h5")
        assert job.with_suffix(".h5").exists() == is_merged, t.said


main()
