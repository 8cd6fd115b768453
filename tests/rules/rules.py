"""Merges that need more than appending rows."""

import re
import shlex

import h5py
import numpy as np

from harness import SOURCE, datasets, equal, main, real_data
from merging import EVERY_WAY, built, contents, rules
from tap import case

TEXT = h5py.string_dtype()


def everywhere(value):
    return {"rows": [value, value], "scalar": value, "/@attribute": value}


@case
def sum_first_drop_set_same(t):
    paths = t.files(
        *(
            {"x": [rank], "config": [1, 2], "log": [rank], "/@n_events": 5 + 2 * rank}
            | {"/@host": f"node{rank}", "/@files": 2}
            for rank in range(2)
        )
    )
    given = ("/@n_events=sum", "/@host=first", "/log=drop", "/@files=set:1", "/config=same")
    merged = t.merge(*rules(*given), *paths, ranks=2)
    assert dict(merged.attrs) == {"n_events": 12, "host": "node0", "files": 1}
    equal(merged["config"], [1, 2])
    assert "log" not in merged


@case
def each_rule_on_datasets_scalars_and_attributes(t):
    paths = t.files(*map(everywhere, (3, -1, 7)))

    def merge(rule):
        return t.merge("--verify", *rules(f"/*={rule}", f"/@*={rule}"), *paths)

    for rule, value in {"first": 3, "sum": 9, "min": -1, "max": 7, "set:5": 5}.items():
        with merge(rule) as merged:
            equal(merged["rows"], [value, value])
            assert merged["scalar"][()] == merged.attrs["attribute"] == value, rule
    for rule, rows in {"concat": [3, 3, -1, -1, 7, 7], "stack": [[3, 3], [-1, -1], [7, 7]]}.items():
        with merge(rule) as merged:
            equal(merged["rows"], rows)
            equal(merged["scalar"], [3, -1, 7])
            equal(merged.attrs["attribute"], [3, -1, 7])
    with merge("drop") as merged:
        assert not list(merged) and not merged.attrs
    for path in ("/rows", "/scalar", "/@attribute"):
        t.refuse("--force", *rules(f"{path}=same"), *paths, naming=["rank1.h5", path, "first"])


@case
def large_arrays_fold_in_pieces(t):
    rng = np.random.default_rng(1)
    arrays = rng.integers(-100, 100, (3, 300, 500), "i1")
    names = ("sum", "min", "max", "first", "stack")
    paths = t.files(*(dict.fromkeys(names, array) | {"same": arrays[0]} for array in arrays))
    given = rules(*(f"/{name}={name}" for name in (*names, "same")))
    expected = (arrays.sum(0), arrays.min(0), arrays.max(0), arrays[0], arrays, arrays[0])
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *given, *paths, ranks=ranks) as merged:
            for name, values in zip((*names, "same"), expected):
                equal(merged[name], values)


@case
def same_looks_at_values_and_not_at_storage(t):
    def build(file, rank):
        options = {"chunks": (700,), "compression": "gzip"} if rank else {}
        file.create_dataset("x", data=np.arange(10_000, dtype=("i2", ">i8")[rank]), **options)
        file["s"] = np.array([b"a", b"bc"], ("S4", TEXT)[rank])

    paths = built(t, 2, build)
    with t.merge("--verify", *rules("/=same"), *paths, ranks=2) as merged:
        equal(merged["x"], range(10_000))
        equal(merged["s"], [b"a", b"bc"])
    with h5py.File(paths[1], "r+") as file:
        file["x"][-2:] = [9999, 9998]
    t.refuse("--force", *rules("/=same"), *paths, naming=["rank1.h5", "/x"])


@case
def sums_widen_before_they_overflow(t):
    given = ("--verify", *rules("/*=sum", "/@*=sum"))
    for dtype, value in (
        ("u1", 200),
        (">i2", -30000),
        ("u4", 2**32 - 1),
        ("f2", 6e4),
        ("f4", 3e38),
    ):
        number = np.array(value, dtype)
        with t.merge(*given, *t.files(*[everywhere(number)] * 2)) as merged:
            for total in (merged["rows"][1], merged["scalar"][()], merged.attrs["attribute"]):
                assert total.item() == 2 * number.item(), dtype
    with t.merge(*given, *t.files(*[everywhere(np.uint8(100))] * 2)) as merged:
        assert merged["rows"].dtype == merged.attrs["attribute"].dtype == "u1"
    paths = t.files(*[everywhere(2**62)] * 2)
    for path in ("/rows", "/@attribute"):
        t.refuse("--force", *rules(f"{path}=sum"), *paths, naming=[path, "64-bit"])


@case
def set_takes_text_lists_and_wider_numbers(t):
    content = {"/@fixed": np.bytes_("ab"), "/@free": "ab", "/@list": [1, 2], "/@n": np.uint8(1)}
    paths = t.files(*[content | {"x": np.zeros(2, "i1")}] * 2)
    given = (
        "/@fixed=set:a=b: if so",
        "/@free=set:",
        "/@list=set:4,5,6",
        "/@n=set:-300",
        "/x=set:.5",
    )
    with t.merge("--verify", *rules(*given), *paths) as merged:
        assert merged.attrs["fixed"] == b"a=b: if so" and merged.attrs["free"] == ""
        assert merged.attrs["n"] == -300
        equal(merged.attrs["list"], [4, 5, 6])
        equal(merged["x"], [0.5, 0.5])
    t.refuse("--force", *rules("/@n=set:many"), *paths, naming=["many", "/@n"])


@case
def concat_along_another_axis(t):
    paths = t.files(
        *({"x": np.full((2, n), n), "x@axis": 1, "/@list": [n] * n} for n in (1, 3, 2)),
    )
    for axis in ("1", "@axis"):
        with t.merge("--verify", *rules(f"/x=concat:{axis}", "/@list=concat"), *paths) as merged:
            equal(merged["x"], [[1, 3, 3, 3, 2, 2]] * 2)
            equal(merged.attrs["list"], [1, 3, 3, 3, 2, 2])
    t.refuse("--force", *rules("/x=concat:2"), *paths, naming=["/x", "axis 2"])


@case
def a_stack_that_lacks_an_input_says_so(t):
    paths = t.files(everywhere(1), {}, everywhere(2))
    equal(t.merge(*rules("/*=stack", "/@*=stack"), *paths, ranks=2)["rows"], [[1, 1], [2, 2]])
    t.says(*(f"{path} is in only 2 of the 3" for path in ("/rows", "/scalar", "/@attribute")))


@case
def index_offset_widens_before_it_overflows(t):
    paths = t.files(*[{"hits": np.zeros(200), "tracks/first": np.array([0, 199], "u1")}] * 2)
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *rules("/tracks/first=offset:/hits"), *paths, ranks=ranks) as merged:
            equal(merged["tracks/first"], [0, 199, 200, 399])


@case
def offsets_count_every_input_and_spare_none(t):
    paths = t.files(
        {"g/hits": [0, 0], "g/first": [1]},
        {"g/hits": [0, 0, 0]},
        {"g/first": [-1]},
        {"g/hits": [0], "g/first": [0, -1]},
    )
    merged = t.merge("--verify", *rules("/g/first=offset:hits"), *paths, ranks=3)
    equal(merged["g/first"], [1, -1, 5, -1])
    t.refuse("--force", *rules("/g/first=offset:hots"), *paths, naming=["hots"])


@case
def rules_for_numbered_columns(t):
    paths = t.files(
        *({"x": np.array([[1, 2, n, 100]] * 2, "i1"), "hits": np.zeros(100)} for n in (3, 4))
    )
    given = rules("/x[0]=set:9", "/x[1]=drop", "/x[3]=offset:hits")
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *given, *paths, ranks=ranks) as merged:
            equal(merged["x"], [[9, 3, 100]] * 2 + [[9, 4, 200]] * 2)
    with t.merge("--verify", *rules("/x[2]=max", "/x[3]=sum"), *paths) as merged:
        equal(merged["x"], [[1, 2, 4, 200]] * 2)
    t.refuse("--force", *rules("/x[3]=sum"), *paths, naming=["rank1.h5", "/x", "same"])
    t.refuse("--force", *rules("/x[4]=drop"), *paths, naming=["/x", "column 4"])
    t.refuse("--force", *rules("/x=concat", "/x[3]=sum"), *paths, naming=["/x", "sum", "concat"])


@case
def rules_for_fields(t):
    row = [("name", TEXT), ("first", "u1"), ("junk", "f8")]
    tally = np.dtype([("id", "S2"), ("n", "u1"), ("top", ">f4")], align=True)

    def build(file, rank):
        file["hits"] = np.zeros(200)
        file["t"] = np.array([(f"r{rank}", 199, 0.5)], row)
        file["tally"] = file.attrs["tally"] = np.array([("ab", 200, rank)], tally)

    paths = built(t, 2, build)
    given = rules("/t[first]=offset:hits", "/t[junk]=drop")
    for owner in ("/tally", "/@tally"):
        given += rules(f"{owner}[n]=sum", f"{owner}[top]=max")
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *given, *paths, ranks=ranks) as merged:
            assert merged["t"][()].tolist() == [(b"r0", 199), (b"r1", 399)]
            assert (
                merged["tally"][()].tolist() == merged.attrs["tally"].tolist() == [(b"ab", 400, 1)]
            )


@case
def a_field_that_only_some_inputs_have_can_be_dropped(t):
    paths = t.files(
        {"t": np.ones(1, [("a", "i1")])}, {"t": np.zeros(1, [("b", "f4"), ("a", "i2")])}
    )
    t.refuse(*rules("/t[a]=drop", "/t[b]=drop"), paths[1], naming=["/t", "no field"])
    assert t.merge("--verify", *rules("/t[b]=drop"), *paths)["t"][()].tolist() == [(1,), (0,)]


@case
def a_summed_column_widens_though_the_rest_is_the_first(t):
    paths = t.files(*({"x": [row], "/@a": row} for row in (np.int16([1, 2]), [5, 0.5])))
    merged = t.merge("--verify", *rules("/x=first", "/x[1]=sum", "/@a=first", "/@a[1]=sum"), *paths)
    equal(merged["x"], [[1, 2.5]])
    equal(merged.attrs["a"], [1, 2.5])


@case
def conduit_domains_kept_whole(t):
    paths = sorted(real_data("conduit").glob("*.hdf5"))
    merged = t.merge("--verify", *rules("/=per-rank"), *paths, ranks=2)
    for path in paths:
        assert repr(contents(merged[path.stem])) == repr(contents(h5py.File(path)))


@case
def per_rank_keeps_all_or_a_part(t):
    paths = t.files(
        {"x": [0], "mesh/a": [[1]], "mesh/n": 1, "mesh@kind": "p", "/@rank": 0},
        {"x": [1], "mesh/a": ["text"], "mesh/b/c": 2.0, "mesh@kind": 3, "/@rank": 1},
    )
    with t.merge("--verify", *rules("/=per-rank"), *paths, ranks=2) as merged:
        assert list(merged) == ["rank0", "rank1"] and not merged.attrs
        for path in paths:
            assert contents(merged[path.stem]) == contents(h5py.File(path))
    with t.merge("--verify", *rules("/mesh=per-rank", "/mesh/n=drop"), *paths) as merged:
        equal(merged["x"], [0, 1])
        assert datasets(merged) == ["rank0/mesh/a", "rank1/mesh/a", "rank1/mesh/b/c", "x"]
    twins = t.files({"x": [0]}, {"x": [1]}, name="twin.v{}")
    t.refuse("--force", *rules("/=per-rank"), *twins, naming=["/twin", "different names"])


@case
def selectors(t):
    names = ["a", "ab", "g/a", "g/h/a", "g/h/b", "m@[*"]

    def build(file, rank):
        file.update(dict.fromkeys(names, [rank]))

    paths = built(t, 1, build)
    for selector, chosen in {
        "/a*": ["a", "ab"],
        "a?": ["ab"],
        "/*/a": ["g/a"],
        "/**/a": ["a", "g/a", "g/h/a"],
        "/g**b": ["g/h/b"],
        "/g/h/": ["g/h/a", "g/h/b"],
        r"/m\@\[\*": ["m@[*"],
    }.items():
        with t.merge(*rules(f"{selector}=drop"), *paths) as merged:
            assert sorted(set(names) - set(datasets(merged))) == chosen, selector


@case
def conditions(t):
    def build(file, rank):
        file.update({"flat": [1], "square": [[1]], "g/marked": [1]})
        file.create_dataset("grows", data=[1], maxshape=(None,))
        file["g"].attrs["kind"] = file["flat"].attrs["kind"] = "histogram"
        file["name"] = "scratch file"

    paths = built(t, 1, build)
    for condition, chosen in {
        "rank=2": ["square"],
        "unlimited": ["grows"],
        "..@kind=hist*": ["g/marked"],
        "@kind": ["flat"],
        "text=scratch*": ["name"],
    }.items():
        with t.merge(*rules(f"/**=drop if {condition}"), *paths) as merged:
            assert [n for n in datasets(h5py.File(paths[0])) if n not in merged] == chosen, (
                condition
            )


@case
def precedence(t):
    paths = t.files(*({"g/x": [value], "g@format": "mine"} for value in (2, 5)))
    (t.folder / "mine.rules").write_text("match=/g@format=mine\n/g/x=min\n")
    (t.folder / "file").write_text("# a comment\n\n/g = max  # and another\n")
    for options, expected in (
        ([], 2),
        (["--rules", "file"], 5),
        (["--rules", "file", *rules("/=sum")], 7),
        (rules("/g/x=set:1", "/g=sum"), 1),
        (rules("/g/x=set:1", "/g/*=sum"), 7),
        (rules("/g=drop", "/g/x=max"), 5),
        (["--rules", "none"], [2, 5]),
    ):
        with t.merge(*options, *paths, env={"H5CONCAT_PRESETS": str(t.folder)}) as merged:
            equal(merged["g/x"], np.ravel(expected))


@case
def a_copy_without_its_presets_says_so(t):
    paths, nowhere = t.files({"x": [1]}, {"x": [2]}), {"H5CONCAT_PRESETS": "absent"}
    t.merge(*paths, env=nowhere).close()
    t.says("no presets are installed")
    t.merge("--rules=none", *paths, env=nowhere).close()
    assert "preset" not in t.said


@case
def misspelt_rules(t):
    paths = t.files({"x": [1], "s": ["a"]})
    for rule, word in {
        "/x=summ": "summ",
        "/x": "PATH=RULE",
        "/x=offset": "DATASET",
        "/x=sum:2": "nothing",
        "/x[=sum": "[FIELD]",
        "/x=tile:orign=@a": "orign",
        "/x=sum if so": "no test",
    }.items():
        t.refuse(*rules(rule), *paths, naming=[word], status=2)
    t.refuse(*rules("/y=sum"), *paths, naming=["/y"])
    t.refuse(*rules("/s=sum"), *paths, naming=["/s", "numbers"])
    t.refuse(*rules("/s=refuse:not ours"), *paths, naming=["/s", "not ours"])
    t.refuse("--rules", "gadgit", *paths, naming=["gadgit", "gadget"])
    for line, word in {"/x=summ": "summ", "expect=x": "@NAME", "extends=no": "preset"}.items():
        (t.folder / "my.rules").write_text(f"/absent=sum\n{line}\n")
        t.refuse("--rules", "my.rules", *paths, naming=["my.rules:2", word], ranks=2)


@case
def dry_run_shows_each_rule_and_shape(t):
    paths = t.files(*({"x": [[n, 0]], "y": [n], "z": [n], "/@n": n, "/@m": n} for n in (1, 2)))
    given = rules("/x[1]=offset:y", "/z=drop", "/@n=sum")
    assert t.run("--dry-run", "-o", t.out, *given, *paths, ranks=2) == 0, t.said
    shown = {line.split()[0]: " ".join(line.split()[1:]) for line in t.said.splitlines()}
    assert shown["/x"] == "concat,[1]=offset:y (2, 2) int64" and shown["/z"] == "drop"
    assert shown["/@n"] == "sum scalar int64" and shown["/@m"] == "stack (2) int64", shown
    assert sorted(t.folder.iterdir()) == paths


@case
def the_examples_in_the_manual(t):
    page = (SOURCE / "docs/rules.md").read_text()
    (t.folder / "plume.rules").write_text(re.search(r"```ini\n(.*?)```", page, re.S)[1])
    t.files(*[{"/@n_events": 2, "hits/x": [0] * 3, "tracks/first_hit": [0]}] * 2, name="run.{}.h5")
    t.files(
        *({"field": np.full((5, 6), n), "field@corner": [2 * n + 1, 1]} for n in range(2)),
        name="tile.{}.h5",
    )
    plumes = t.files(
        *(
            {
                "fields/t": [[n]],
                "tracers/id": [7, 8],
                "tracers/parent": [-1, 0],
                "/@tracer_count": 2,
            }
            | {"/@code": "plume 2", "/@ranks": 2, "/@corner": [0, n], "/@grid": [1, 2], "/@time": 1}
            for n in range(2)
        ),
        name="plume.{}.h5",
    )
    for command in re.findall(r"```sh\nh5concat (.*)\n", page):
        assert t.run(*shlex.split(command)) == 0, t.said
    equal(h5py.File(t.folder / "all.h5")["tracks/first_hit"], [0, 3])
    equal(h5py.File(t.folder / "grid.h5")["field"], [[0, 0, 1, 1]])
    installed = {"H5CONCAT_PRESETS": str(t.folder)}
    with t.merge(*plumes, env=installed) as merged:
        equal(merged["fields/t"], [[0, 1]])
        equal(merged["tracers/parent"], [-1, 0, -1, 2])
    assert t.run("-o", "again.h5", t.out, env=installed) == 0 and "preset" not in t.said


def append_equals_one_merge(t, paths, *options):
    with t.merge(*options, *paths) as merged:
        expected = contents(merged)
    for first, ranks in ((1, 0), (2, 2)):
        t.merge(*options, *paths[:first]).close()
        for batch in (paths[first:3], paths[3:]):
            assert t.run("-a", "--verify", "-o", t.out, *options, *batch, ranks=ranks) == 0, t.said
        with h5py.File(t.out) as merged:
            for path, value in contents(merged).items():
                assert value == expected.pop(path), (path, value)
            assert not expected
            expected = contents(merged)


@case
def appending_equals_one_merge_for_values(t):
    def content(rank):
        values = {"rank": rank, "late": rank // 3, "pair": [rank, 1], "name": "n" * rank, "box": 1}
        return (
            {f"/@{name}": value for name, value in values.items()}
            | {name: value for name, value in values.items() if name != "pair"}
            | {"/@total": rank, "/@list": [rank] * 2, "/@each": 1, "each": 1, "joined": rank}
            | ({"/@early": rank, "early": rank} if rank < 3 else {})
        )

    given = rules("/@total=sum", "/@list=concat", "/@each=stack", "/each=stack", "/joined=concat")
    append_equals_one_merge(t, t.files(*map(content, range(5))), *given)


@case
def appending_equals_one_merge_for_arrays(t):
    def build(file, rank):
        file.update({"hits": [0] * 3, "first": [2], "tally": [rank, 1], "own/x": [rank]})
        file["frames"] = np.full((2, 3), rank, ("i1", "i8")[rank == 4])
        file["frames"].dims[0].label = "y"
        file["words"] = np.array(["w" * rank], TEXT)

    given = rules("/first=offset:hits", "/tally=sum", "/own=per-rank")
    paths = built(t, 5, build)
    append_equals_one_merge(t, paths, *given, *rules("/frames=stack", "/words=stack"))
    t.merge(*rules("/tally=stack"), *paths[:2]).close()
    for rule, cause in (("/tally=sum", "/tally is a stack"), ("/hits=stack", "/hits is not a")):
        t.refuse("-a", *rules("/tally=stack", rule), paths[2], naming=["out.h5", cause])


@case
def dropped_columns_are_not_removed_unasked(t):
    paths = t.files(*[{"t": np.zeros(2, [("a", "i4"), ("b", "i4")]), "x": [[1, 2]]}] * 2)
    for rule in ("/t[b]=drop", "/x[1]=drop"):
        t.refuse("--remove-inputs", *rules(rule), *paths, naming=["a column of", "--force"])
    t.merge("--remove-inputs", "--force", *rules("/t[b]=drop"), *paths)
    assert not paths[0].exists()


@case
def a_scale_grows_only_with_its_datasets(t):
    def build(file, rank):
        file.update({"z": [1, 2, 3], "w": [rank], "T": [[rank]] * 3})
        for axis, name in enumerate("zw"):
            file[name].make_scale(f"{name}{rank}")
            file["T"].dims[axis].attach_scale(file[name])

    paths = built(t, 2, build)
    for rule in ("/T=sum", "/T=stack"):
        with t.merge(*rules(rule, "/w=first"), *paths) as merged:
            equal(merged["z"], [1, 2, 3])
            assert merged["z"].attrs["NAME"] == b"z0"
    with t.merge(*rules("/T=concat:1"), *paths) as merged:
        equal(merged["z"], [1, 2, 3])
        equal(merged["w"], [0, 1])
    t.out.unlink()
    given = rules("/z=first", "/w=first")
    t.refuse(*given, *paths, naming=["/T", "/z", "--allow-ragged"], ranks=2)
    equal(t.merge("--allow-ragged", *given, *paths)["z"], [1, 2, 3])


@case
def appending_refuses_a_slipping_column(t):
    paths = t.files(*({"x": [1, 2, 3], "y": [1, 2, 3][:rows]} for rows in (3, 3, 3, 2)))
    t.merge(*paths[:3]).close()
    t.refuse("-a", paths[3], naming=["rank3.h5", "slip"])


@case
def appending_needs_the_key(t):
    paths = t.files(*({"spill/evt": [rank]} for rank in range(3)))
    t.merge("-k", "evt", *paths[:2]).close()
    t.refuse("-a", paths[2], naming=["out.h5", "-k"])
    (t.folder / "out.h5.json").unlink()
    t.refuse("-a", paths[2], naming=["/spill/evt.seq", "-k"])


@case
def appending_refuses_what_one_merge_would_do_otherwise(t):
    paths = t.files(*[{"/@n": 5, "hits": [1, 2], "idx": [0]}] * 3, {"idx": [0]})
    t.merge(*paths[:2]).close()
    for rule in ("/@n=sum", "/@n=concat", "/idx=offset:hits"):
        t.refuse("-a", *rules(rule), paths[2], naming=[rule, "without -a"])
    given = rules("/hits=drop", "/idx=offset:hits")
    t.merge(*given, *paths[:2]).close()
    t.refuse("-a", *given, paths[2], naming=["/hits is dropped"])
    t.merge(*rules("/hits=drop"), *paths[:2]).close()
    assert t.run("-a", "-o", t.out, paths[3]) == 0, t.said
    t.refuse("-a", paths[2], naming=["/hits=drop"], ranks=2)


@case
def appending_a_merged_file_needs_a_rule_for_its_stacks(t):
    paths = t.files(*({"/@rank": rank} for rank in range(4)))
    assert t.run("-o", "half.h5", *paths[2:]) == 0, t.said
    t.merge(*paths[:2]).close()
    t.refuse("-a", "half.h5", naming=["half.h5", "'/@rank=concat'"])
    assert t.run("-a", *rules("/@rank=concat"), "-o", t.out, "half.h5") == 0, t.said
    equal(h5py.File(t.out).attrs["rank"], range(4))


@case
def appending_keeps_a_shared_dataset_once(t):
    t.files({"g": [7, 8]}, name="geo.h5")
    paths = t.files(*[{"g": h5py.ExternalLink("geo.h5", "/g"), "x": [1]}] * 5)
    append_equals_one_merge(t, paths)
    equal(h5py.File(t.out)["g"], [7, 8])


@case
def a_rule_for_a_soft_link_is_not_ignored(t):
    paths = t.files(*[{"raw/edges": [[1, 2]], "data/edges": h5py.SoftLink("/raw/edges")}] * 2)
    for rule in ("/data/edges=same", "/data/*=sum", "/data/edges[0]=drop"):
        t.refuse(*rules(rule), *paths, naming=["soft link", "/raw/edges"])
    equal(t.merge(*rules("/*/edges=same"), *paths)["data/edges"], [[1, 2]])


@case
def suggested_rules_can_be_pasted(t):
    for name in ("E [MeV]", "a=b@c", "it's *", "back\\slash "):
        paths = built(t, 2, lambda file, rank, name=name: file.update({name: [[1] * (rank + 1)]}))
        t.out.unlink(missing_ok=True)
        t.refuse(*paths, naming=["--rule"])
        suggestion = shlex.split(t.said[t.said.index("--rule") :])
        with t.merge(*suggestion, *paths) as merged:
            equal(merged["rank1"][name], [[1, 1]])


@case
def values_of_unlike_types_merge_if_they_convert_exactly(t):
    paths = t.files(*({"/@sumw": value, "sumw": value} for value in (0, 1.5, 2)))
    with t.merge(*rules("/@sumw=sum"), *paths) as merged:
        assert merged.attrs["sumw"] == 3.5
        equal(merged["sumw"], [0, 1.5, 2])
    t.out.unlink()
    for large in (2**53 + 1, 2**63 - 1):
        t.refuse(*t.files({"/@n": large}, {"/@n": 0.5}), naming=["/@n", "without loss"])


main()
