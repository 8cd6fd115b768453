"""h5concat which. In these inputs, every value says where it is."""

import json
import subprocess

import h5py
import numpy as np

from harness import SOURCE, main, subruns, write_file
from merging import rules, windows
from tap import case


def numbered(rank, *shape):
    return 1000 * rank + np.arange(np.prod(shape, dtype=int)).reshape(shape)


def origin(t, dataset, *index, merged="out.h5"):
    assert t.run("which", merged, dataset, ",".join(map(str, index))) == 0, t.said
    path, there = t.said.removesuffix("\n").split("\t")
    return path, tuple(int(number) for number in there.split(",") if number)


def traces_all(t, dataset, merged="out.h5", most=40):
    with h5py.File(t.folder / merged) as file:
        values = file[dataset][()]
    indexes = list(np.ndindex(values.shape))
    assert indexes
    for index in indexes[:: len(indexes) // most + 1] + indexes[-1:]:
        path, there = origin(t, dataset, *index, merged=merged)
        with h5py.File(path) as file:
            assert file[dataset][there] == values[index], (index, path, there)


def cannot(t, dataset, index, *words):
    assert t.run("which", "out.h5", dataset, index) == 1, t.said
    t.says("out.h5", *words)


@case
def rows_stacks_and_other_axes(t):
    paths = t.files(
        *(
            {"x": numbered(r, rows, 2), "s": numbered(r, 2, 2), "c": numbered(r, 2, r + 1), "n": r}
            for r, rows in enumerate((3, 0, 5, 1))
        )
    )
    for ranks in (0, 3):
        t.merge(*rules("/s=stack", "/c=concat:1"), *paths, ranks=ranks).close()
        for dataset in "xscn":
            traces_all(t, dataset)
    assert origin(t, "/x", 3) == (str(paths[2]), (0,))
    cannot(t, "/c", "0", "several inputs", "2 axes")
    for index in ("9", "0,2", "0,0,0", "a", ""):
        cannot(t, "/x", index, "no such element", "(9, 2)")
    cannot(t, "/y", "0", "has no dataset")


@case
def tiles_with_halos_and_a_hole(t):
    parts = windows((0, 3, 7), (0, 2, 6))
    paths = t.files(
        *(
            {
                "f": numbered(r, *(a.stop - a.start + 2 for a in part)),
                "/@origin": [a.start for a in part],
            }
            for r, part in enumerate(parts)
        )
    )
    t.merge("--rule=/f=tile:halo=1", *paths[::-1], ranks=2).close()
    traces_all(t, "f", most=50)
    t.merge("--rule=/f=tile:halo=1,holes=allow", *paths[1:]).close()
    cannot(t, "f", "0,0", "no input had it")


@case
def across_appends_and_keys(t):
    paths = t.files(*({"x": numbered(r, r + 1), "n": r, "g/y": numbered(r, 2)} for r in range(5)))
    t.merge(*paths[:2]).close()
    for more in (paths[2:3], paths[3:]):
        assert t.run("-a", "-o", t.out, *more, ranks=2) == 0, t.said
    for dataset in ("x", "n", "g/y"):
        traces_all(t, dataset)
    t.merge(*subruns(t, 2, 20)).close()
    assert t.run("keys", t.out) == 0, t.said
    traces_all(t, "rec.hits/energy", most=10)
    cannot(t, "rec.hits/evt.seq", "0", "cannot be traced")


@case
def moved_rows_are_traced_rightly_or_not_at_all(t):
    paths = t.files(*({"t/x": numbered(r, 7 + r)} for r in range(3)))
    for options in (["--rows=/t=2:9,15:20"], ["--shuffle=5"], ["--rows=/t=^3:5", "--shuffle=1"]):
        t.merge(*options, *paths, ranks=2).close()
        traces_all(t, "t/x")
    assert t.run("--parts=3", "--shuffle=2", "-o", "p{part}.h5", *paths) == 0, t.said
    for part in range(3):
        traces_all(t, "t/x", f"p{part}.h5")
    t.merge("--where=/t/x>3", *paths).close()
    cannot(t, "t/x", "0", "--where")
    t.merge("-k", "evt", "--shuffle=1", *subruns(t, 2, 20)).close()
    cannot(t, "rec.hits/energy", "0", "cannot be traced")


@case
def values_that_have_no_one_origin(t):
    paths = t.files(
        *({"h": [1, r], "e": [0, 1], "one": 7, "l": h5py.SoftLink("/e")} for r in range(2))
    )
    t.merge(*rules("/h=sum", "/e=same"), *paths).close()
    cannot(t, "h", "0", "sum")
    cannot(t, "one", "0", "no index")
    assert origin(t, "l", 1) == (str(paths[0]), (1,))


@case
def the_manifest_tells_how_the_file_was_made(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    t.merge(*paths, env={"SLURM_JOB_ID": "77", "SLURM_RESTART_COUNT": "2"}).close()
    manifest = json.loads((t.folder / "out.h5.json").read_text())
    assert manifest["command"] == ["h5concat", "-o", str(t.out), *map(str, paths)]
    assert (manifest["job"]["id"], manifest["job"]["restarts"]) == (77, 2)
    assert len(manifest["nodes"]) == 1 and manifest["partial"] is False
    assert t.run("--job-failed", "-o", "late.h5", *paths) == 0, t.said
    assert json.loads((t.folder / "late.partial.h5.json").read_text())["partial"] is True


@case
def a_file_without_origins_says_what_it_lacks(t):
    t.merge(*t.files({"x": [1, 2]}, {"x": [3]})).close()
    subprocess.run(["h5repack", t.out, t.folder / "new.h5"], check=True)
    (t.folder / "new.h5").replace(t.out)
    cannot(t, "x", "0", "h5repack")
    assert t.run("verify", t.out) == 0, t.said

    old = json.loads((SOURCE / "tests/verify/manifest-1.json").read_text())
    (t.folder / "out.h5.json").write_text(json.dumps(old))
    name = next(entry["path"] for entry in old["datasets"] if entry["shape"])
    cannot(t, name, "0", "lacks the origins")
    assert t.run("split", t.out) == 1
    t.says("without --reversible")

    (t.folder / "out.h5.json").unlink()
    write_file(t.folder / "more.h5", {"x": [4]})
    assert t.run("-a", "-o", t.out, "more.h5") == 0, t.said
    assert origin(t, "x", 3) == (str(t.folder / "more.h5"), (0,))
    cannot(t, "x", "2", "before -a")


main()
