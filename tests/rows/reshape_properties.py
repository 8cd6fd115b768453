"""Random selections, orders and splits are NumPy's. H5CONCAT_TEST_SEEDS=FIRST:END draws others."""

import operator

import numpy as np

from drawing import SEEDS, draw_run, pick, write_inputs
from harness import main
from merging import TYPES, plain, random_values
from reshaping import counts_of, follow_events, merge_parts, same_parts, split_rows
from tap import case

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Draw:
    """Inputs, the plain merge of them, and options."""

    def __init__(self, seed):
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.inputs = [{} for _ in range(self.rng.integers(1, 5))]
        self.merged, self.words = {}, []
        self.parts = pick(self.rng, (1, 1, 2, 3, 7))
        self.shuffle = int(self.rng.integers(2**63)) if self.maybe(0.5) else None
        if self.shuffle is not None:
            self.words += ["--shuffle", self.shuffle]

    def maybe(self, chance):
        return self.rng.random() < chance

    def count(self):
        return pick(self.rng, (0, 1, *self.rng.integers((60, 60, 3000, 12000))))

    def add(self, path, pieces, dtype):
        for content, values in zip(self.inputs, pieces):
            content[path] = values, np.dtype(dtype)
        self.merged[path] = [row for values in pieces for row in plain(values)]

    def add_columns(self, group, counts):
        for number in range(self.rng.integers(1, 4)):
            dtype = pick(self.rng, list(TYPES.values()))
            shape = tuple(self.rng.integers(1, 4, self.rng.integers(2 if dtype.hasobject else 3)))
            pieces = [random_values(self.rng, dtype, (rows, *shape)) for rows in counts]
            self.add(f"{group}/column{number}", pieces, dtype)

    def add_filters(self, group, counts):
        """Returns which merged rows they keep."""
        kept = np.ones(sum(counts), bool)
        for number in range(pick(self.rng, (0, 0, 1, 2))):
            path, dtype = f"{group}/cut{number}", pick(self.rng, ("i1", ">u4", "i8", "f2", ">f8"))
            values = self.rng.integers(9, size=len(kept))
            values = np.sort(values) if self.maybe(0.3) else values
            self.add(path, np.split(values.astype(dtype), np.cumsum(counts)[:-1]), dtype)
            sign, bound = pick(self.rng, list(OPERATORS)), self.rng.integers(2, 7)
            self.words += ["--where", f"/{path}{sign}{bound}"]
            kept &= OPERATORS[sign](values, bound)
            if self.maybe(0.4):
                self.words += ["--exclude", path]
                del self.merged[path]
        if self.maybe(0.3):
            ranges = np.sort(self.rng.integers(len(kept) + 3, size=(self.rng.integers(1, 4), 2)))
            chosen, others = np.zeros(len(kept), bool), self.maybe(0.4)
            for start, end in ranges:
                chosen[start:end] = True
            listed = ",".join(f"{start}:{end}" for start, end in ranges)
            self.words += ["--rows", f"/{group}={'^' * others}{listed}"]
            kept &= chosen != others
        return kept

    def take(self, expected, group, rows):
        for path, values in self.merged.items():
            if path.startswith(f"{group}/"):
                expected[path] = [values[row] for row in rows]

    def add_table(self, expected, group):
        counts = [self.count() for _ in self.inputs]
        self.add_columns(group, counts)
        kept = self.add_filters(group, counts)
        for part, rows in zip(expected, split_rows(kept, self.shuffle, self.parts)):
            self.take(part, group, rows)

    def check(self, t, expected):
        paths = write_inputs(t, self.rng, self.inputs)
        options, ranks = draw_run(self.rng)
        try:
            found = merge_parts(t, *options, *self.words, *paths, parts=self.parts, ranks=ranks)
            same_parts(found, expected)
        except AssertionError as error:
            raise AssertionError(f"seed {self.seed}, {options + self.words}, {ranks}") from error


@case
def random_tables(t):
    for seed in SEEDS:
        draw = Draw(seed)
        expected = [{} for _ in range(draw.parts)]
        for table in range(draw.rng.integers(1, 4)):
            draw.add_table(expected, f"table{table}")
        draw.check(t, expected)


def draw_rows_of_events(draw, ids, is_global, has_orphans):
    """The keys of a group, for each input."""
    pieces = []
    for own in ids:
        among = np.concatenate(ids) if is_global else own
        among = np.append(among, -5) if has_orphans else among
        keys = draw.rng.choice(among, draw.count() if len(among) else 0)
        pieces.append(np.sort(keys) if draw.maybe(0.6) else keys)
    return pieces


@case
def random_events(t):
    for seed in SEEDS:
        draw = Draw(seed)
        flags = ("--key-sort", "--key-counts", "--key-scope=global", "--key-missing=-1")
        sorts, counts, is_global, has_orphans = given = [draw.maybe(0.4) for _ in flags]
        draw.words += ["-k", "evt", *(flag for flag, is_given in zip(flags, given) if is_given)]
        sizes = [draw.count() for _ in draw.inputs]
        ids = np.split(3 * draw.rng.permutation(sum(sizes)), np.cumsum(sizes)[:-1])
        row_of = {key: row for row, key in enumerate(np.concatenate(ids).tolist())}
        expected, events = [{} for _ in range(draw.parts)], None

        for group in ("spill", "hits", "tracks"):
            keys = draw_rows_of_events(draw, ids, is_global, has_orphans) if events else ids
            draw.add(f"{group}/evt", keys, "i8")
            draw.add_columns(group, list(map(len, keys)))
            kept = draw.add_filters(group, list(map(len, keys)))
            events = events or split_rows(kept, draw.shuffle, draw.parts)
            seq = [row_of.get(key, -1) for key in draw.merged[f"{group}/evt"]]
            followers = follow_events(seq, kept, events, sorts or draw.shuffle is not None)
            for part, (rows, new_seq) in zip(expected, followers):
                draw.take(part, group, rows)
                part[f"{group}/evt.seq"] = new_seq.reshape(-1, 1)
                if counts:
                    part[f"{group}/evt.seq_cnt"] = counts_of(new_seq)
        draw.add_table(expected, "unkeyed")
        draw.check(t, expected)


main()
