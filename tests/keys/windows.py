"""--key-window: rows that have a time, but no event id."""

import numpy as np

from harness import column, equal, main
from tap import case

OPTIONS = ["-k", "evt", "--key-window=start,end,time"]
ANY_TIME = [*OPTIONS, "--key-missing=-1"]


def timed(starts, ends, times, first_id=0):
    ids = first_id + np.arange(len(starts))
    return {"spill/evt": ids, "spill/start": starts, "spill/end": ends, "light/time": times}


def holder(starts, ends, time):
    """Python compares integers and floats exactly."""
    return next((i for i, (a, b) in enumerate(zip(starts, ends)) if a <= time < b), -1)


@case
def a_window_holds_its_start_but_not_its_end(t):
    paths = t.files(
        timed([20, 10, 15], [30, 20, 15], [9, 10, 15, 19, 20, 29, 30]),
        timed([0], [5], [4, 10]) | {"hits/evt": [0], "hits/time": [99]},
    )
    merged = t.merge(*ANY_TIME, "--key-counts", *paths, ranks=2)
    equal(merged["light/evt.seq"], column([-1, 1, 1, 1, 0, 0, -1, 3, -1], "i8"))
    equal(merged["light/evt.seq_cnt"], [[-1, 3], [0, 2], [1, 3], [3, 1]])
    equal(merged["hits/evt.seq"], [[3]])


@case
def times_and_windows_of_different_types_compare_exactly(t):
    bounds = {
        "i8": [-(2**63), -3, 0, 2**53 + 1, 2**63 - 1],
        "u8": [0, 3, 2**63 + 1, 2**64 - 1],
        ">f8": [-np.inf, -2.5, 0.0, 0.1, 2.0**53 + 4, 2.0**64],
    }
    times = {
        "i8": [-(2**63), -4, -3, -1, 0, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1],
        "u8": [0, 2, 2**53 + 3, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1],
        "f8": [-np.inf, -1e30, -3.5, -2.5, -0.5, -0.0, 0.1, 2.9, 2.0**53, 2.0**63, np.inf, np.nan],
        "f4": [0.1, -3, 1e20],
    }
    times = {dtype: np.array(values, dtype) for dtype, values in times.items()}
    for dtype, listed in bounds.items():
        edges = np.array(listed, dtype)
        groups = {f"{name}/time": values for name, values in times.items()}
        with t.merge(*ANY_TIME, *t.files(timed(edges[:-1], edges[1:], [0]) | groups)) as merged:
            for name, values in times.items():
                expected = [holder(listed, listed[1:], time) for time in values.tolist()]
                equal(merged[name]["evt.seq"], column(expected, "i8"))


@case
def windows_of_all_inputs_at_any_rank_count(t):
    rng = np.random.default_rng(3)
    edges = np.cumsum(rng.pareto(1, 4000) + 0.01)
    order = rng.permutation(2000)
    starts, ends = edges[::2][order], edges[1::2][order]
    times = np.concatenate([edges, rng.choice(edges, 5000) + rng.random(5000) - 0.5])
    inside = (starts <= times[:, None]) & (times[:, None] < ends)
    parts = zip(*(np.array_split(array, 3) for array in (starts, ends, times)))
    paths = t.files(*(timed(*part, first_id=1000 * rank) for rank, part in enumerate(parts)))
    for ranks in (0, 4):
        with t.merge(*ANY_TIME, "--key-scope=global", *paths, ranks=ranks) as merged:
            equal(merged["light/evt.seq"][:, 0], np.where(inside.any(1), inside.argmax(1), -1))


@case
def windows_that_overlap(t):
    paths = t.files(timed([0, 20, 9], [10, 30, 12], [1]))
    t.refuse(*OPTIONS, *paths, naming=["overlap", "row 0 of /rank0.h5", "row 2 of /rank0.h5"])
    starts = np.arange(100) * 10
    paths = t.files(timed(starts, starts + 5, [1]), timed([989], [2000], [999], first_id=100))
    t.refuse(*OPTIONS, "--key-scope=global", *paths, naming=["overlap", "rank1.h5"], ranks=3)
    equal(t.merge(*OPTIONS, *paths)["light/evt.seq"], [[0], [100]])


@case
def what_is_no_window_and_no_time(t):
    for content, naming in (
        (timed([0], [10], [3, 12.5]), ["row 1 of /light", "12.5", "--key-missing"]),
        (timed([5], [4], [4]), ["row 0 of /spill", "from 5 to 4"]),
        (timed([0.0], [np.nan], [4]), ["row 0 of /spill", "nan"]),
        (timed([0], [1.5], [1]), ["/spill/end", "float64"]),
        (timed([0], [5], [b"noon"]), ["/light/time"]),
        (timed([0], [5], [[1, 2]]), ["/light/time"]),
        (timed([0], [5, 6], [1]), ["/spill", "end"]),
    ):
        t.refuse(*OPTIONS, *t.files(content), naming=["rank0.h5", *naming])


main()
