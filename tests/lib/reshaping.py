"""What the options that select, reorder and split rows should give, worked out with NumPy."""

import h5py
import numpy as np

from harness import datasets
from merging import plain

WORD = 2**64 - 1
GOLDEN_RATIO = 0x9E3779B97F4A7C15


def scramble(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB & WORD
    return word ^ word >> 31


def shuffled(count, seed):
    """The place of each row. Users rely on a seed's order, so this must never change."""
    if seed is None:
        return np.arange(count)
    bits = max(8, int(count - 1).bit_length())
    low_bits, high_bits = bits // 2, bits - bits // 2
    keys = [np.uint64(scramble(scramble(seed) + n * GOLDEN_RATIO & WORD) | 1) for n in range(1, 9)]

    def noise(half, key, width):
        word = (half + key) * np.uint64(GOLDEN_RATIO)
        return (word ^ word >> np.uint64(32)) * key >> np.uint64(32) & np.uint64(2**width - 1)

    high, low = np.divmod(np.arange(2**bits, dtype="u8"), np.uint64(2**low_bits))
    for first, second in zip(keys[::2], keys[1::2]):
        high ^= noise(low, first, high_bits)
        low ^= noise(high, second, low_bits)
    network = (high << np.uint64(low_bits) | low).astype("i8")
    places = network[:count].copy()
    while (beyond := places >= count).any():
        places[beyond] = network[places[beyond]]
    return places


def split_rows(kept, seed=None, parts=1):
    """For each part, the merged rows that it holds."""
    rows = np.flatnonzero(kept)
    return np.array_split(rows[np.argsort(shuffled(len(rows), seed))], parts)


def follow_events(seq, kept, event_parts, sorts):
    """For each part, the merged rows of a keyed group and their .seq. No event is -1."""
    found = []
    for part, events in enumerate(event_parts):
        new = dict(zip(events.tolist(), range(len(events)))) | ({-1: -1} if part == 0 else {})
        rows = [row for row in np.flatnonzero(kept) if seq[row] in new]
        if sorts:
            rows.sort(key=lambda row, new=new: new[seq[row]])
        found.append((np.array(rows, "i8"), np.array([new[seq[row]] for row in rows], "i8")))
    return found


def counts_of(seq):
    return np.stack(np.unique(seq, return_counts=True), axis=1)


def merge_parts(t, *arguments, parts, **how):
    """The values in each of the verified outputs, by path."""
    for old in t.folder.glob("part*"):
        old.unlink()
    words = ["--verify", "--parts", parts, "-o", "part{part}.h5", *arguments]
    assert t.run(*words, **how) == 0, t.said
    found = []
    for part in range(parts):
        with h5py.File(t.folder / f"part{part}.h5") as file:
            found.append({name: plain(file[name][()]) for name in datasets(file)})
    return found


def same_parts(found, expected):
    assert len(found) == len(expected)
    for part, (got, wanted) in enumerate(zip(found, expected)):
        assert sorted(got) == sorted(wanted), (part, sorted(got), sorted(wanted))
        for path, values in wanted.items():
            assert got[path] == plain(values), (part, path, got[path][:9], values[:9])
