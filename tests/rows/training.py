"""Training sets: tables of several groups, splits, conditions, segments, and moments."""

import itertools
import json

import h5py
import numpy as np

from faults import killed, names
from harness import equal, main
from tap import case

TABLE = "--table=/inputs,/targets"
SPLIT = ("--split=train=0.7, val=20%,test=.1", "-o", "{split}.h5", "--force")
SPLITS = ("train", "val", "test")


def examples(t):
    ids = np.split(np.arange(1000), [100, 100, 650])
    return t.files(*({"inputs/x": i, "inputs/q": i % 5, "targets/y": -i} for i in ids))


def read(t, name):
    with h5py.File(t.folder / f"{name}.h5") as file:
        found = {}
        file.visititems(lambda n, o: found.update({n: o[()]}) if hasattr(o, "shape") else None)
        return found


def manifest(t, name):
    return json.loads((t.folder / f"{name}.h5.json").read_text())


@case
def the_notice_offers_a_table_which_keeps_labels_with_features(t):
    words = ["--where=/inputs/q>0", "--shuffle=1", *examples(t)]
    t.merge(*words).close()
    t.says("part ways", "--table", "/inputs,/targets")
    either = "--where=/inputs/x<50 or /targets/y<=-900"
    t.out.unlink()
    t.refuse(either, *words, naming=["two groups", "--table /inputs,/targets"])
    merged = t.merge(TABLE, either, "--rows=/targets=10:", "--verify", *words, ranks=2)
    assert "part ways" not in t.said
    equal(merged["targets/y"], -merged["inputs/x"][()])
    equal(np.sort(merged["inputs/x"]), [x for x in [*range(10, 50), *range(900, 1000)] if x % 5])


@case
def groups_that_do_not_pair_up_are_no_table(t):
    paths = t.files(
        {"a/x": [1, 2], "b/y": [1], "c/z": [5, 6]}, {"a/x": [3], "b/y": [2, 3], "c/z": [7]}
    )
    t.refuse("--table=a,b", "--shuffle=1", *paths, naming=["/a and /b", "in some input"])
    t.refuse("--table=a,typo", "--shuffle=1", *paths, naming=["/typo is no group"])
    t.refuse("--table=a,c", "--rows=a=:1", "--rows=c=1:", *paths, naming=["give it once"])
    t.refuse("--table=a", *paths, naming=["two groups"], status=2)


@case
def a_group_in_the_event_table_chooses_events(t):
    content = {"spill/evt": [4, 5, 6], "labels/evt": [4, 5, 6], "labels/y": [1, 0, 1]}
    paths = t.files(*[content | {"hits/evt": [6, 5, 4, 4]}] * 2)
    words = ["-kevt", "--table=/labels,/spill", "--where=/labels/y", "--allow-repeats", *paths]
    t.refuse(*words, naming=["both have keys", "--key-skip"])
    merged = t.merge("--key-skip=/labels", *words)
    equal(merged["hits/evt.seq"][:, 0], [1, 0, 0, 3, 2, 2])
    equal(merged["labels/evt"], merged["spill/evt"])


@case
def splits_are_cut_from_the_shuffled_rows_on_any_number_of_ranks(t):
    paths = examples(t)
    whole = t.merge("--shuffle=9", *paths)["inputs/x"][()]
    for ranks in (0, 3):
        assert t.run("--shuffle=9", *SPLIT, "--verify", *paths, ranks=ranks) == 0, t.said
        for name, rows in zip(SPLITS, np.split(whole, [700, 900])):
            equal(read(t, name)["inputs/x"], rows)
            equal(read(t, name)["targets/y"], -rows)
            assert manifest(t, name)["part"]["split"] == name
    assert t.run("which", "val.h5", "/inputs/x", 0) == 0
    t.says(f"\t{whole[700] - max(n for n in (0, 100, 650) if n <= whole[700])}")
    (t.folder / "test.h5").unlink()
    assert t.run("verify", "val.h5") == 0
    t.says("missing, first test.h5")


@case
def splits_have_names_by_default_in_folders_and_in_sets(t):
    paths = examples(t)
    halves = "--split=a=0.5,b=0.5"
    for words, expected in (
        ([], ["out.a.h5", "out.b.h5"]),
        (["--parts=2"], ["out.a.1.h5", "out.b.0.h5"]),
        (["--parts=3", "-o", "{split}/p{part}.h5"], ["a/p2.h5", "b/p0.h5"]),
        (["-o", "all/"], ["all/rank.a.h5", "all/rank.b.h5"]),
    ):
        assert t.run(halves, *words, "rank{rank}.h5") == 0, t.said
        assert t.run("verify", *expected) == 0 and "notice" not in t.said, t.said
    assert t.run(halves, "--parts=2", "-o", "{split}/p{part}.h5", "--force", *paths) == 0
    t.says("a/p2.h5 to b/p2.h5 are not among")
    t.files({"x": [1]}, name="val_{}.h5")
    assert t.run("-o", "m{split}.h5", "{split}_{rank}.h5") == 0 and (t.folder / "mval.h5").exists()
    assert t.run("--split=a=0.9999,b=0.0001", "-o", "x{split}.h5", *paths) == 0
    t.says("these splits get no rows: b")
    for text in ("a=0.8,b=0.1", "a=80,b=20", "a=.5,A=.5", "a/b=1", "a=1,b=0", "a", "a=nan", "a=1,"):
        t.refuse(f"--split={text}", *paths, naming=["--split"], status=2)
    t.refuse(halves, *paths, naming=["out.{split}.h5"], status=2)
    assert t.run("--split=a=.5,a1=.5", "--parts=11", "-o", "{split}{part}.h5", *paths) == 1
    t.says("a10.h5 would be a part of two")


@case
def a_killed_commit_is_undone_by_a_merge_with_other_splits(t):
    paths = examples(t)
    assert t.run(*SPLIT, *paths) == 0
    before = {name: (t.folder / name).read_bytes() for name in names(t)}
    for number in (3, 9, 12):
        killed(t, "--shuffle=1", *SPLIT, *paths, at="rename", number=number)
        assert t.run("--split=train=0.5,other=0.5", "-o", "{split}.h5", *paths) == 1
        t.says("exists")
        assert {
            n: (t.folder / n).read_bytes() for n in names(t) if not n.endswith(".tmp")
        }.items() >= before.items()


@case
def an_event_is_never_divided(t):
    rng = np.random.default_rng(0)
    contents = [
        {"spill/evt": np.arange(50) + 50 * n, "hits/evt": rng.integers(50, size=900) + 50 * n}
        for n in range(2)
    ]
    paths = t.files(*contents)
    words = ["-kevt", "--key-counts", *SPLIT, "--parts=2", "-o", "{split}{part}.h5", "-b1", *paths]
    for shuffle, ranks in (([], 0), (["--shuffle=4"], 3)):
        assert t.run(*shuffle, *words, ranks=ranks) == 0, t.said
        files = [read(t, f"{name}{part}") for name in SPLITS for part in range(2)]
        assert [len(file["spill/evt"]) for file in files] == [35, 35, 10, 10, 5, 5]
        assert sum(len(file["hits/evt"]) for file in files) == 1800
        for file in files:
            equal(file["spill/evt"][file["hits/evt.seq"][:, 0]], file["hits/evt"])


def ragged(rng, first_id, events, base=0):
    """Events hold tracks, in any order, and tracks hold hits. Each row knows its holder's id."""
    event_ids = first_id + np.arange(events)
    counts = rng.integers(0, 4, events)
    order = rng.permutation(events)
    firsts = np.empty(events, int)
    firsts[order] = np.cumsum(counts[order]) - counts[order] + base
    owners = np.repeat(event_ids[order], counts[order])
    track_ids = 1000 * first_id + np.arange(len(owners))
    tracks = np.zeros(
        len(owners), [("id", "i8"), ("event", "i8"), ("hit_start", "u2"), ("k", "u1")]
    )
    tracks["id"], tracks["event"], tracks["k"] = track_ids, owners, rng.integers(0, 5, len(owners))
    tracks["hit_start"] = np.cumsum(tracks["k"]) - tracks["k"] + base
    return {
        "events/id": event_ids,
        "events/first": np.where(counts, firsts, -1).astype("i2"),
        "events/count": counts,
        "tracks/table": tracks,
        "hits/track": np.repeat(track_ids, tracks["k"]),
        "hits/name": np.array(
            [str(i) for i in np.repeat(track_ids, tracks["k"])], h5py.string_dtype()
        ),
    }


SEGMENTS = (
    "--rule=/events/first=offset:/tracks/table",
    "--rule=/tracks/table[hit_start]=offset:/hits/track,count=k",
)


def holds_its_own(file, base):
    tracks = file["tracks/table"]
    equal(tracks["event"], np.repeat(file["events/id"], file["events/count"]))
    starts = np.cumsum(file["events/count"]) - file["events/count"] + base
    equal(file["events/first"], np.where(file["events/count"], starts, -1))
    equal(file["hits/track"], np.repeat(tracks["id"], tracks["k"]))
    equal(tracks["hit_start"], np.cumsum(tracks["k"]) - tracks["k"] + base)
    equal(file["hits/name"].astype(int), file["hits/track"])


@case
def rows_that_first_and_count_hold_follow_their_events(t):
    for base, ranks, keys in ((0, 0, []), (1, 3, ["-k/events/id"])):
        rng = np.random.default_rng(base)
        contents = [
            ragged(rng, 10_000 * n, events, base) for n, events in enumerate((9000, 1, 700))
        ]
        words = [
            "--where=/events/id>=100",
            "--shuffle=2",
            "-b1",
            *keys,
            *SPLIT,
            *t.files(*contents),
        ]
        assert t.run(*SEGMENTS, "--verify", *words, ranks=ranks) == 0, t.said
        assert "part ways" not in t.said and "do not follow" not in t.said, t.said
        files = [read(t, name) for name in SPLITS]
        for file in files:
            holds_its_own(file, base)
        for path, field in (("events/id", None), ("tracks/table", "event")):
            got, given = (np.concatenate([own[path] for own in some]) for some in (files, contents))
            got, given = (got[field], given[field]) if field else (got, given)
            equal(np.sort(got), np.sort(given[given >= 100]))


@case
def a_merged_file_is_not_reshaped_without_its_offsets(t):
    rng = np.random.default_rng(0)
    contents = [ragged(rng, 10_000 * n, 50, 0) | {"other/x": [1, 2]} for n in range(2)]
    whole = t.folder / "whole.h5"
    assert t.run(*SEGMENTS, "-o", whole, *t.files(*contents)) == 0, t.said
    for given, missing in ((0, 1), (1, 0)):
        advice = "--rule '" + SEGMENTS[missing].removeprefix("--rule=") + "' again"
        t.refuse("--shuffle=1", SEGMENTS[given], whole, naming=["whole.h5", advice], ranks=2)
    with t.merge("--shuffle=1", *SEGMENTS, whole) as merged:
        holds_its_own({path: merged[path][()] for path in contents[0]}, 0)
    firsts = h5py.File(whole)["events/first"][()]
    with t.merge("--where=/other/x>1", whole) as merged:
        equal(merged["events/first"], firsts)
    as_numbers = ["--rule=/events/first=concat", "--rule=/tracks/table=concat"]
    equal(np.sort(t.merge("--shuffle=1", *as_numbers, whole)["events/first"]), np.sort(firsts))


@case
def a_first_grows_to_hold_any_row_and_wrong_counts_are_refused(t):
    content = {"e/first_hit": np.uint8([0, 10]), "e/n_hits": [10, 290], "h/x": range(300)}
    rule = "--rule=/e/first_hit=offset:/h/x"
    paths = t.files(content)
    for seed in range(4):
        with t.merge(rule, f"--shuffle={seed}", *paths) as merged:
            equal(merged["e/first_hit"], [0, merged["e/n_hits"][0]])
            equal(merged["h/x"][merged["e/first_hit"][1]], 10 if merged["e/n_hits"][0] == 10 else 0)
    t.merge(rule, "--rows=e=1:", "--exclude=/e/first_hit", *paths).close()
    t.says("do not follow their events", "/e/first_hit")
    t.out.unlink()
    t.refuse(rule, "--where=/h/x>5", *paths, naming=["would be wrong", "no filter"])
    for counts in ([9, 290], [11, 289], [10, 291], [10, 289], [10, -1]):
        paths = t.files(content | {"e/n_hits": counts})
        t.refuse(rule, "--shuffle=1", *paths, naming=["exactly one event", "count=NAME"], ranks=2)


@case
def formulas_mean_what_python_means(t):
    rows = np.array(list(itertools.product((0, 1), (0, 1), (0, 1, np.nan))))
    a, b, c = rows.T
    paths = t.files({"a": a, "g (1)": b, "c": c, "id": range(len(rows))})
    for text in (
        "a or b and c>0",
        "(a or b) and c>0",
        "not a or b",
        "not (a or b) or not c<=0",
        "not not a and not(b and (c==1 or c==0))",
        "a==1 or (b!=0 or c>=1) or not a and not b and c!=0",
    ):
        expected = [i for i, row in enumerate(rows) if eval(text, dict(zip("abc", row)))]
        for spelt in (text, text.replace("or", "OR").replace("==", " == ")):
            with t.merge("--where", spelt.replace("b", "/g (1)"), *paths) as merged:
                equal(merged["id"], expected)
    t.out.unlink()
    for text in (
        "a>1 or",
        "(a>1",
        "a>1)",
        "a>1 && c>1",
        "a>1 c>1",
        'a=="x',
        'a<"x"',
        "(" * 99 + "a>1)",
    ):
        assert t.run("--where", text, *paths) in (1, 2) and not t.out.exists(), text
        t.says(text)


@case
def a_name_that_looks_like_a_formula_is_a_name(t):
    paths = t.files({"a": [1, 0, 0], "b": [0, 1, 0], "a or b": [0, 0, 1], "not a": [1, 1, 0]})
    for text, expected in (("a or b", [0]), ("not a>0", [1, 0]), ("(a or b)", [1, 0])):
        with t.merge("--where", text, *paths) as merged:
            equal(merged["a"], expected)


@case
def texts_and_labels_are_compared(t):
    words = ["mu", "e or γ", "", "muon", 'a"b']
    kind = h5py.enum_dtype({"mu": 7, "e or γ": -2, "x": 0, "muon": 1}, basetype=">i2")
    both = np.zeros(5, [("n", "i1"), ("name", h5py.string_dtype()), ("kind", kind)])
    both["name"], both["kind"] = words, [7, -2, 0, 1, 0]
    content = {"id": range(5), "fixed": np.array([w.encode() for w in words]), "text": words}
    paths = t.files(content | {"both": both, "kind": both["kind"].astype(kind)})
    for name in ("fixed", "text", "both[name]", "kind", "both[kind]"):
        for test, expected in (("==mu", [0]), ("=='e or γ'", [1]), (' != "muon"', [0, 1, 2, 4])):
            with t.merge("--where", name + test, *paths) as merged:
                equal(merged["id"], expected)
    equal(t.merge("--where", r'text=="" or fixed=="a\"b"', *paths, ranks=2)["id"], [2, 4])
    t.out.unlink()
    t.refuse("--where=kind==MU", *paths, naming=["no label MU", "muon"])
    t.refuse("--where=id==mu", *paths, naming=["with a number"])
    t.refuse("--where=text==4", *paths, naming=["in quotes"])


@case
def moments_are_stable_and_are_pooled_for_each_split(t):
    rng = np.random.default_rng(0)
    noise = rng.integers(-500, 500, 30_000)
    huge = noise * 1e300
    huge[:3] = np.nan, np.inf, -np.inf
    columns = {"real": 1e15 + noise / 8, "whole": 2**62 + noise, "huge": huge}
    paths = t.files(
        *({n: v[own] for n, v in columns.items()} for own in np.split(np.arange(30_000), 3))
    )
    words = ["--split=a=0.75,b=0.25", "--parts=3", "--stats", "-o", "{split}{part}.h5"]
    assert t.run(*words, "--chunk-rows=999", *paths, ranks=2) == 0, t.said
    for split, rows in zip("ab", np.split(np.arange(30_000), [22_500])):
        for part, own in enumerate(np.split(rows, 3)):
            found = {
                d["path"]: d["statistics"][0] for d in manifest(t, f"{split}{part}")["datasets"]
            }
            for name, offset, scale in (
                ("real", 1e15, 1 / 8),
                ("whole", 2**62, 1),
                ("huge", 0, 1e300),
            ):
                for got, some in ((found[f"/{name}"], own), (found[f"/{name}"]["split"], rows)):
                    small = noise[some[np.isfinite(columns[name][some])]]
                    assert got["finite"] == len(small)
                    assert np.isclose(got["mean"], offset + small.mean() * scale, 1e-12, 0)
                    assert np.isclose(got["std"], small.std() * scale, 1e-9, 0), (name, got)
    assert t.run("verify", "a1.h5", "b2.h5") == 0, t.said
    assert t.run("info", "a1.h5") == 0
    t.says("mean", "std")
    edited = manifest(t, "a1")
    edited["datasets"][0]["statistics"][0]["std"] *= 1.1
    (t.folder / "a1.h5.json").write_text(json.dumps(edited))
    assert t.run("verify", "a1.h5") == 1


main()
