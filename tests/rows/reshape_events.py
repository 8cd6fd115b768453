"""With keys, the event is what is dropped, shuffled and divided."""

import shutil

import h5py
import numpy as np

from harness import column, datasets, equal, main, real_data, subruns
from merging import rules
from reshaping import merge_parts, same_parts, shuffled
from tap import case

SCATTERED = (
    {"spill/evt": [5, 6, 7], "spill/good": [1, 0, 1], "hits/evt": [7, 5, 9, 6, 7, 5]},
    {"spill/evt": [5], "spill/good": [1], "hits/evt": [5, 5]},
)
KEYED = ["-k", "evt", "--key-missing=-1"]


def scattered(t):
    first, second = SCATTERED
    return t.files(first | {"hits/id": range(6)}, second | {"hits/id": [6, 7]})


def holds_hits(merged, ids, seq):
    equal(merged["hits/id"], ids)
    equal(merged["hits/evt.seq"], column(seq, "i8"))


def keeps_only(t, paths, condition, kept):
    merged = t.merge("--verify", "-k", "evt", "--where", condition, *paths, ranks=2)
    with h5py.File(kept) as file:
        for name in datasets(file):
            equal(merged[name], file[name])
        equal(merged["spill/evt.seq"][:, 0], range(len(file["spill/evt"])))


@case
def a_dropped_event_leaves_every_group(t):
    paths = subruns(t)
    keeps_only(t, paths, "/spill/subrun==2", paths[2])


@case
def a_dropped_subrun_of_nova_leaves_every_group(t):
    paths = sorted(real_data("nova").glob("*.h5"))
    keeps_only(t, paths, "/spill/subrun==7", paths[1])


@case
def rows_keep_their_order_unless_asked(t):
    paths = scattered(t)
    words = [*KEYED, "--verify", "--where", "spill/good", *paths]
    holds_hits(t.merge(*words), [0, 1, 2, 4, 5, 6, 7], [1, 0, -1, 1, 0, 2, 2])
    holds_hits(t.merge("--key-sort", *words), [2, 1, 5, 0, 4, 6, 7], [-1, 0, 0, 1, 1, 2, 2])
    assert t.run("verify", t.out) == 0
    assert "out of order" not in t.said


@case
def a_filter_on_rows_leaves_their_events_and_is_counted(t):
    merged = t.merge(*KEYED, "--key-counts", "--where", "hits/id>3", *scattered(t), ranks=2)
    holds_hits(merged, [4, 5, 6, 7], [2, 0, 3, 3])
    equal(merged["hits/evt.seq_cnt"], [[0, 1], [2, 1], [3, 2]])
    equal(merged["spill/evt"], [5, 6, 7, 5])


@case
def parts_balance_events_and_count_from_zero(t):
    words = [*KEYED, "--include", "hits/id", "--include", "spill/good", *scattered(t)]
    first = {"hits/id": [1, 2, 3, 5], "hits/evt.seq": [[0], [-1], [1], [0]], "spill/good": [1, 0]}
    second = {"hits/id": [0, 4, 6, 7], "hits/evt.seq": [[0], [0], [1], [1]], "spill/good": [1, 1]}
    events = {"spill/evt.seq": [[0], [1]]}
    same_parts(merge_parts(t, *words, parts=2, ranks=2), [first | events, second | events])


@case
def keys_decide_even_when_they_are_left_out(t):
    words = [*KEYED, "--where", "spill/good==0", *scattered(t)]
    for leaving_out in (["--exclude", "spill", "--exclude", "**/evt*"], rules("**/evt*=drop")):
        merged = t.merge("--verify", *leaving_out, *words)
        assert list(merged["hits"]) == ["id"]
        equal(merged["hits/id"], [2, 3])


@case
def a_merged_file_is_shuffled_by_the_keys_that_it_has(t):
    paths = subruns(t)
    t.merge("-k", "evt", "--key-counts", *paths).close()
    shutil.move(t.out, t.folder / "all.h5")
    again = t.merge("--verify", "-k", "evt", "--shuffle", 9, t.folder / "all.h5")
    direct = t.merge("-k", "evt", "--key-counts", "--shuffle", 9, "-b", 1, *paths, ranks=3)
    assert datasets(again) == datasets(direct)
    for name in datasets(direct):
        equal(again[name], direct[name])
    energies = h5py.File(t.folder / "all.h5")["spill/energy"][()]
    equal(direct["spill/energy"], energies[np.argsort(shuffled(1200, 9))])

    t.merge("--where", "spill/subrun==1", "--allow-ragged", t.folder / "all.h5")
    t.says("/spill/evt.seq", "nor renumbered", "-k")


@case
def rows_keyed_by_time_follow_their_events(t):
    events = {"spill/evt": [1, 2], "spill/from": [0, 10], "spill/to": [10, 20]}
    paths = t.files(events | {"pulses/time": [12, 3, 15, 4]})
    merged = t.merge("-k", "evt", "--key-window", "from,to,time", "--rows", "spill=1:", *paths)
    equal(merged["pulses/time"], [12, 15])
    equal(merged["pulses/evt.seq"], [[0], [0]])


@case
def groups_without_keys_are_named(t):
    paths = t.files(SCATTERED[0] | {"truth/label": [1, 2, 3]})
    t.merge(*KEYED, "--key-skip", "hits", "--where", "spill/good", *paths)
    t.says("do not follow the events: /hits, /truth")
    merged = t.merge(*KEYED, "--shuffle", 1, *paths)
    assert "follow" not in t.said
    equal(merged["truth/label"], merged["spill/evt"][()] - 4)


@case
def doubtful_keys_are_refused(t):
    paths = scattered(t)
    t.refuse("--key-sort", *paths, naming=["--key-sort needs -k"], status=2)
    t.refuse("-k", "evt", "--shuffle", 1, *paths, naming=["rank0.h5", "key 9", "--key-missing"])
    t.refuse("-k", "evt", "--key-missing=0", "--shuffle", 1, *paths, naming=["--key-missing=-1"])
    merged = t.merge("-k", "evt", "--key-missing=99", "--key-sort", *paths)
    holds_hits(merged, [1, 5, 3, 0, 4, 6, 7, 2], [0, 0, 1, 2, 2, 3, 3, 99])


main()
