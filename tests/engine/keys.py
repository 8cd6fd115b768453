"""Event keys, and the command lines that ph5concat's users already have."""

import h5py
import numpy as np

from harness import column, equal, is_keyed_concatenation, main, real_data, write_subrun
from tap import case


def events(spill, hits, dtype="u4"):
    return {"spill/evt": column(spill, dtype), "hits/evt": column(hits, dtype)}


def subruns(t, count=4):
    paths = [t.folder / f"subrun{number}.h5" for number in range(count)]
    for number, path in enumerate(paths):
        write_subrun(path, number)
    return paths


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
def composite_key(t):
    runs = {"spill/run": column([7, 7, 8]), "hits/run": column([7, 7, 8, 8, 8])}
    paths = t.files(events([1, 2, 1], [1, 1, 1, 1, 1]) | runs | {"other/evt": column([9])})
    merged = t.merge("-k", "/spill/run,/spill/evt", *paths)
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


main()
