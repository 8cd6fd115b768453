"""Event keys, and the command lines that ph5concat's users already have."""

import re

import h5py
import numpy as np

from harness import column, equal, is_keyed_concatenation, main, real_data, subruns
from tap import case


def events(spill, hits, dtype="u4"):
    return {"spill/evt": column(spill, dtype), "hits/evt": column(hits, dtype)}


def nova():
    return sorted(real_data("nova").glob("*.h5"))


@case
def ph5concat_flags(t):
    paths = subruns(t)
    (t.folder / "list.txt").write_text("".join(f"{path}\n" for path in paths))
    for flags in ("-q -d -r -s -p -t 1 -b 1", "-t 2 -m 1 -b 0", "-c", "-z 0", "-z 9"):
        t.out.unlink(missing_ok=True)
        assert t.run("-k", "evt", *flags.split(), ranks=2) == 0, t.said
        with h5py.File(t.out) as merged:
            is_keyed_concatenation(merged, paths)
            evt = merged["rec.hits/evt"]
            assert flags != "-c" or evt.chunks is None
            assert flags != "-z 0" or evt.compression is None
            assert flags != "-z 9" or (evt.compression_opts, evt.shuffle) == (9, False)


def append_in_halves(t, paths):
    t.merge("-k", "evt", *paths[:2]).close()
    assert t.run("-a", "-k", "evt", "-o", t.out, *paths[2:], ranks=2) == 0, t.said
    is_keyed_concatenation(h5py.File(t.out), paths)


@case
def append_equals_one_merge(t):
    append_in_halves(t, subruns(t))


@case
def append_equals_one_merge_of_nova_files(t):
    append_in_halves(t, nova())


@case
def ids_of_every_integer_type_at_the_ends_of_their_range(t):
    for dtype in ("u1", "i1", ">u2", ">i4", "u4", "i8", "u8"):
        limits = np.iinfo(dtype)
        ids = [limits.min, limits.max // 2 + 1, 1, limits.max]
        with t.merge("-k", "evt", *t.files(events(ids, ids[::-1], dtype))) as merged:
            equal(merged["hits/evt"], column(ids[::-1], dtype))
            equal(merged["hits/evt.seq"], column([3, 2, 1, 0]))
            assert merged["hits/evt.seq"].dtype == "i8"


@case
def keys_match_by_value_across_types(t):
    content = {"spill/evt": column([-1, 5], "i1"), "hits/evt": column([5, 2**64 - 1, 255], "u8")}
    merged = t.merge("-k", "evt", "--key-missing=-7", *t.files(content))
    equal(merged["hits/evt.seq"], column([1, -7, -7], "i8"))


@case
def composite_key_and_counts(t):
    runs = {"spill/run": column([7, 7, 8]), "hits/run": column([7, 7, 8, 8, 8])}
    paths = t.files(events([1, 2, 1], [1, 1, 1, 1, 1]) | runs | {"other/evt": column([9])})
    merged = t.merge("-k", "/spill/run,/spill/evt", "--key-counts", *paths)
    equal(merged["hits/evt.seq_cnt"], [[0, 2], [2, 3]])
    equal(merged["hits/evt.seq"], column([0, 0, 2, 2, 2]))
    assert list(merged["other"]) == ["evt"]


@case
def key_held_in_one_wide_dataset(t):
    content = {
        "event_table/event_id": np.array([[1, 1, 5], [1, 2, 5]], "i4"),
        "hits/event_id": np.array([[1, 2, 5], [1, 2, 5]], "i4"),
    }
    merged = t.merge("-k", "/event_table/event_id", *t.files(content))
    equal(merged["hits/event_id.seq"], column([1, 1]))


@case
def key_columns_that_are_links(t):
    content = {"ids": column([4, 5]), "spill/evt": h5py.SoftLink("/ids"), "hits/evt": column([5])}
    paths = t.files(content, content)
    for path in paths:
        with h5py.File(path, "r+") as file:
            file["tracks/evt"] = file["hits/evt"]
    merged = t.merge("-k", "evt", *paths)
    equal(merged["spill/evt.seq"], column(range(4)))
    equal(merged["tracks/evt.seq"], column([1, 3]))


@case
def keys_that_are_out_of_step_with_their_group(t):
    paths = t.files(events([1, 2], [1]) | {"spill/evt.seq": column([0, 1, 2], "i8")})
    t.refuse("-k", "evt", *paths, naming=["rank0.h5", "/spill has 2 rows", "keys --force"])
    assert t.run("keys", "--force", "-k", "evt", *paths) == 0, t.said
    equal(h5py.File(paths[0])["spill/evt.seq"], column([0, 1]))


@case
def row_with_no_event(t):
    paths = t.files(events([1, 2], [1]), events([1, 2], [2, 99]), events([], [1]))
    t.refuse("-k", "evt", *paths[:2], naming=["hits", "99", "rank1.h5"], ranks=2)
    t.refuse("-k", "evt", "--dry-run", *paths[:2], naming=["hits", "99", "rank1.h5"])
    merged = t.merge("-k", "evt", "--key-missing=-1", *paths)
    equal(merged["hits/evt.seq"], column([0, 3, -1, -1], "i8"))


@case
def event_listed_twice(t):
    t.refuse("-k", "evt", *t.files(events([4, 77, 77], [4])), naming=["spill", "77", "rank0.h5"])


@case
def columns_that_cannot_be_keys(t):
    t.refuse("-k", "evt", *t.files(events([1], [1], "f4")), naming=["/spill/evt", "float32"])
    t.refuse("-k", "id", *t.files(events([1], [1])), naming=["id", "/spill"])
    wider = {"spill/evt": column([1]), "hits/evt": [[1, 2]]}
    t.refuse("-k", "evt", *t.files(wider), naming=["/hits", "2 numbers"])
    uneven = events([1], [1]) | {"spill/run": column([7]), "hits/run": column([7, 7])}
    t.refuse("-k", "run,evt", *t.files(uneven), naming=["/hits/evt", "rows"])


@case
def options_that_make_no_sense(t):
    paths = t.files(events([1], [1]))
    for option in ("counts", "scope=global", "missing=0", "window=a,b,c", "from=/a/b", "skip=a"):
        t.refuse(f"--key-{option}", *paths, naming=["needs -k"], status=2)
    for option in ("scope=all", "window=a,b", "window=a,b,/g/c", "from=/hits/x", "from=/hits/evt"):
        name = "--key-" + option.split("=")[0]
        t.refuse("-k", "evt", f"--key-{option}", *paths, naming=[name], status=2)


def counts_agree(merged):
    for group in merged.values():
        expected = np.stack(np.unique(group["evt.seq"], return_counts=True), axis=1)
        equal(group["evt.seq_cnt"], expected)
        assert group["evt.seq_cnt"].dtype == "i8"


@case
def counts_at_any_rank_count(t):
    paths = subruns(t)
    for ranks, *options in ((0,), (3, "--verify"), (2, "--chunk-rows=7"), (2, "-c")):
        with t.merge("-k", "evt", "--key-counts", *options, *paths, ranks=ranks) as merged:
            is_keyed_concatenation(merged, paths)
            counts_agree(merged)
            assert "notice" not in t.said, t.said
    assert t.run("-k", "evt", "--key-counts", "--dry-run", "-o", "new.h5", *paths) == 0
    assert re.search(r"/spill/evt.seq_cnt .* \(1200, 2\)", t.said), t.said


@case
def counts_of_many_unsorted_rows(t):
    rng = np.random.default_rng(1)
    paths = t.files(*(events(range(9000), rng.integers(0, 9000, 50_000)) for _ in "ab"))
    counts_agree(t.merge("-k", "evt", "--key-counts", "-b", "1", *paths, ranks=2))


@case
def counts_include_rows_with_no_event(t):
    paths = t.files(events([], [9]), events([1, 2], [9, 2, 1]), events([1], [9, 1]), events([], []))
    for missing, ranks in ((-1, 3), (2, 0), (2**63 - 1, 0)):
        with t.merge(
            "-k", "evt", "--key-counts", f"--key-missing={missing}", *paths, ranks=ranks
        ) as merged:
            equal(merged["hits/evt.seq"], column([missing, missing, 1, 0, missing, 2], "i8"))
            counts_agree(merged)


@case
def counts_without_seq(t):
    paths = t.files(events([1, 2], [2, 2]), events([3], [3]))
    options = ["-k", "evt", "--key-counts", "--rule", "/**/evt.seq=drop"]
    for scope in ("file", "global"):
        with t.merge(*options, "--key-scope", scope, *paths) as merged:
            assert "evt.seq" not in merged["hits"]
            equal(merged["hits/evt.seq_cnt"], [[1, 2], [2, 1]])


@case
def merging_merged_files_makes_their_keys_again(t):
    halves = [t.folder / f"{name}.h5" for name in "abc"]
    paths = t.files(*(events([1, 2], [2] * (1 + rank // 5)) for rank in range(6)))
    for number, half in enumerate(halves):
        some = paths[2 * number : 2 * number + 2]
        assert t.run("-k", "evt", "--key-counts", "-o", half, *some) == 0, t.said
    for options in ([], ["--key-counts"]):
        with t.merge("-k", "evt", "--allow-repeats", *options, *halves, ranks=2) as merged:
            is_keyed_concatenation(merged, paths)
            counts_agree(merged)
            assert "notice" not in t.said, t.said
    t.merge(*halves)
    t.says("will be wrong")


@case
def counts_that_cannot_be_made_again(t):
    paths = t.files(events([1], [1]) | {"other/evt.seq_cnt": [[0, 1]]})
    t.refuse("-k", "evt", *paths, naming=["/other/evt.seq_cnt", "rank0.h5"])
    assert not t.merge("-k", "evt", "--rule", "/other/evt.seq_cnt=drop", *paths)["other"].keys()


@case
def rows_whose_event_is_in_another_file(t):
    paths = t.files(events([10, 11], [12, 10]), events([12], [11]))
    t.refuse("-k", "evt", *paths, naming=["--key-scope=global"])
    merged = t.merge("-k", "evt", "--key-scope=global", *paths, ranks=2)
    equal(merged["hits/evt.seq"], column([2, 0, 1]))


@case
def global_keys_at_any_rank_count(t):
    rng = np.random.default_rng(2)
    ids = rng.integers(-(2**63), 2**63, (9000, 2))
    seq = np.concatenate([rng.integers(-1, len(ids), 90_000), np.repeat([5, -1, 7], 1000)])
    hits = np.where(seq[:, None] < 0, 0, ids[seq])
    parts = zip(np.split(ids, [8000, 8000]), np.split(hits, [10, 89_000]))
    paths = t.files(*({"spill/evt": own, "hits/evt": rows} for own, rows in parts))
    options = ["-k", "evt", "--key-scope=global", "--key-missing=-1", "--key-counts"]
    for ranks, mib in ((0, 0), (2, 0), (5, 1)):
        with t.merge(*options, "-b", mib, *paths, ranks=ranks) as merged:
            equal(merged["hits/evt.seq"], column(seq, "i8"))
            equal(merged["spill/evt.seq"], column(range(len(ids)), "i8"))
            counts_agree(merged)


@case
def global_keys_that_are_refused(t):
    options = ["-k", "evt", "--key-scope=global"]
    paths = t.files(events([1, 77], [1]), events([2], [2]), events([77], []))
    t.refuse(*options, *paths, naming=["77", "row 1 of /rank0.h5", "row 0 of /rank2.h5"], ranks=3)
    paths = t.files(events([1], [2]), events([2], [1]), events([3], [99]))
    t.refuse(*options, *paths, naming=["99", "rank2.h5"], ranks=3)
    t.refuse(*options, "--dry-run", *paths, naming=["99", "rank2.h5"], ranks=2)
    paths = t.files(events([1], [1]), events([2], [1]) | {"odd/evt": [1.5]})
    t.refuse(*options, *paths, naming=["/odd/evt", "rank1.h5"], ranks=3)
    t.refuse(*options, *t.files(events([], [1]), events([], [])), naming=["/hits"], ranks=2)


@case
def global_keys_with_an_input_that_is_damaged(t):
    paths = t.files(events([1], [2]), events([2], [1]), events([], [1]))
    with h5py.File(paths[2], "r+") as file:
        damaged = file.create_dataset("hits/x", (1,), "i4", compression="gzip")
        damaged.id.write_direct_chunk((0,), b"no deflate")
    options = ["-k", "evt", "--key-scope=global", "--key-counts"]
    t.refuse(*options, *paths, naming=["rank2.h5", "--skip-damaged"], ranks=3)
    merged = t.merge(*options, "--skip-damaged", *paths, ranks=3)
    equal(merged["hits/evt.seq"], column([1, 0]))
    counts_agree(merged)


@case
def global_keys_reach_the_events_of_an_earlier_output(t):
    paths = t.files(events([1, 2], [2]), events([1, 3], [1]), events([4], [1]), events([4], [3, 4]))
    t.merge("-k", "evt", *paths[:2]).close()
    options = ["-a", "-k", "evt", "--key-scope=global"]
    t.refuse(*options, paths[2], naming=["rank2.h5", "twice"], ranks=2)
    assert t.run(*options, "-o", t.out, paths[3], ranks=2) == 0, t.said
    equal(h5py.File(t.out)["hits/evt.seq"], column([1, 2, 3, 4]))


@case
def groups_can_be_skipped(t):
    paths = t.files(events([1], [1]) | {"mc.truth/evt": [9], "mc.flux/evt": [9]})
    merged = t.merge("-k", "evt", "--key-counts", "--key-skip", "mc.*", *paths)
    assert {name: len(group) for name, group in merged.items()} == {
        "spill": 3,
        "hits": 3,
        "mc.truth": 1,
        "mc.flux": 1,
    }


@case
def key_column_that_the_event_table_lacks(t):
    def cycle(number, hits):
        return events([1, 2], hits) | {"hits/cycle": column([number] * len(hits), "i2")}

    paths = t.files(cycle(5, [2, 2, 1]), cycle(6, [1]), cycle(7, [2]), cycle(8, []))
    options = ["-k", "cycle,evt", "--key-from", "/hits/cycle", "--key-scope=global"]
    t.refuse(*options, *paths, naming=["rank3.h5", "/hits/cycle"])
    mixed = t.files(cycle(5, [1, 1]) | {"hits/cycle": column([5, 6])}, name="mixed.h5")
    t.refuse(*options, "--key-missing=-1", *mixed, naming=["/hits/cycle", "row 1"])
    t.merge(*options, *paths[:2], ranks=2).close()
    assert t.run("-a", "--verify", "-o", t.out, *options, paths[2]) == 0, t.said
    merged = h5py.File(t.out)
    equal(merged["spill/cycle"], column([5, 5, 6, 6, 7, 7]))
    assert merged["spill/cycle"].dtype == "i2"
    equal(merged["hits/evt.seq"], column([1, 1, 0, 2, 5]))


main()
