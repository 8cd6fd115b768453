"""Arrays of which little was ever written: that is passed over, and all else still counts."""

import json
import struct

import h5py
import numpy as np

from harness import equal, is_concatenation, main
from tap import case
from undoing import comes_back, splits_into

SHAPE, CHUNKS = (301, 9000), (16, 1024)


def write(path, rank, shape=SHAPE, libver="earliest", **how):
    rng = np.random.default_rng(rank)
    with h5py.File(path, "w", libver=libver) as file:
        x = file.create_dataset("x", shape, how.pop("dtype", "f4"), **{"chunks": CHUNKS} | how)
        for row in (0, shape[0] - 1, *rng.integers(shape[0], size=3)):
            start = rng.choice([0, shape[1] - 50, rng.integers(shape[1] - 50)])
            x[row, start : start + 50] = rng.integers(1, 99, 50)
    return path


def inputs(t, *hows):
    return [write(t.folder / f"rank{rank}.h5", rank, **how) for rank, how in enumerate(hows)]


def entry(t):
    return json.loads(t.out.with_suffix(".h5.json").read_text())["datasets"][0]


def merges_sparsely(t, paths, *options, **how):
    with t.merge("--verify", *options, *paths, **how) as merged:
        is_concatenation(merged, paths)
        chunks = merged["x"].id.get_num_chunks()
    assert "sparse" in entry(t) and t.run("verify", t.out, **how) == 0, t.said
    assert "no checksum" not in t.said, t.said
    return chunks


@case
def under_every_kind_of_index(t):
    latest = {"libver": "latest"}
    for how in (
        {},
        {"chunks": (1, 8)},
        latest,
        latest | {"chunks": (1, 8), "compression": 1},
        latest | {"maxshape": (400, 10_000)},
        latest | {"maxshape": (None, 9000), "chunks": (1, 8)},
        latest | {"maxshape": (301, None), "compression": 1},
    ):
        assert merges_sparsely(t, inputs(t, how, how, how), ranks=2) <= 3 * 5 * 4, how


@case
def the_index_of_an_almost_empty_array_stays_small(t):
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            file.create_dataset("x", (10_000, 10_000), "f4", chunks=(64, 64))[5, 5] = 1
    merged = t.merge("--verify", *paths)["x"]
    assert merged[5, 5] == merged[10_005, 5] == 1 and t.out.stat().st_size < 20_000


@case
def a_dense_input_keeps_the_usual_chunks(t):
    (dense,) = t.files({"x": np.ones(SHAPE, "f4")}, name="dense.h5")
    paths = [*inputs(t, {}), dense]
    merges_sparsely(t, paths)
    assert h5py.File(t.out)["x"].chunks[1] == SHAPE[1]


@case
def terabytes_take_no_time(t):
    shape = (2**22 + 1, 2**20)
    paths = inputs(t, *[{"shape": shape, "chunks": (2**9, 2**9), "compression": 1}] * 2)
    for path in paths:  # which raises a doubt, until all their values are compared
        with h5py.File(path, "r+") as file:
            file["x"][:9, :50] = np.arange(9 * 50).reshape(9, 50)
    t.merge("--verify", "--reversible", *paths).close()
    assert t.run("split", t.out, "-o", "back") == 0, t.said
    with h5py.File(t.out) as merged, h5py.File(paths[1]) as last:
        for columns in (slice(50), slice(-50, None)):
            equal(merged["x"][-1, columns], last["x"][-1, columns])
        with h5py.File(t.folder / "back" / paths[1].name) as back:
            for chunk in map(last["x"].id.get_chunk_info, range(last["x"].id.get_num_chunks())):
                box = tuple(slice(start, start + 2**9) for start in chunk.chunk_offset)
                equal(back["x"][box], last["x"][box])


@case
def equal_arrays_raise_a_doubt_however_they_are_stored(t):
    paths = [write(t.folder / name, 0, fillvalue=2) for name in ("a.h5", "b.h5")]
    for path in paths:
        with h5py.File(path, "r+") as file:
            file["x"][1, 0] = 9
            values = file["x"][()]
    paths += t.files({"x": values}, name="full.h5")
    t.merge(*paths).close()
    t.says("/x is the same in every input")
    with h5py.File(paths[1], "r+") as file:
        file["x"][200, 5000] = 7
    t.merge(*paths).close()
    assert "the same in every input" not in t.said


@case
def a_split_brings_back_the_written_chunks(t):
    aligned = {"shape": (320, 9000), "compression": 1, "fillvalue": 3}
    (full,) = t.files({"x": np.ones(SHAPE, "f4")}, name="full.h5")
    for hows, options in (
        (({}, {"libver": "latest"}), []),
        (({"chunks": (1, 8)}, {"compression": "lzf"}), ["--verify"]),
        ((aligned, aligned), []),
        ((aligned, aligned), ["--verify"]),
        ((aligned, aligned | {"chunks": (8, 512)}, aligned), []),
        (({"fillvalue": 5}, {"fillvalue": np.nan}, {}), []),
        (({"dtype": "i2", "fillvalue": -1}, {"dtype": ">i4", "fillvalue": -1}), []),
        (({}, {}), ["--rule=/x=stack"]),
        (({}, {}), ["--rule=/x=sum"]),
        (({}, {}), ["--rule=/x=first"]),
        (({}, {}), ["-c"]),
    ):
        paths = inputs(t, *hows)
        for others in ([], [full]):
            back = comes_back(t, paths + others, *options, ranks=len(others) * 2)
            for path in paths:
                assert (back / path.name).stat().st_size < 2 * path.stat().st_size, (hows, options)

    paths = inputs(t, aligned, aligned, aligned | {"dtype": "f8"})
    t.merge("--reversible", paths[0]).close()
    for path in paths[1:]:
        assert t.run("-a", "-o", t.out, path) == 0, t.said
    splits_into(t, paths)

    with h5py.File(t.out, "r+") as merged:
        merged["x"][tuple(np.argwhere(merged["x"][()] != 3)[0])] = 3
    assert t.run("split", t.out, "-o", "changed") == 1
    t.says("has changed since the merge")


@case
def what_is_unwritten_keeps_its_value_whatever_the_output_fills_with(t):
    for hows in (
        ({"fillvalue": 5}, {"fillvalue": 5}),
        ({"fillvalue": 5}, {"fillvalue": np.nan}, {}),
        ({}, {"fillvalue": -0.0}),
        ({"dtype": "i2", "fillvalue": -1}, {"dtype": ">i4", "fillvalue": -1}),
    ):
        paths = inputs(t, *hows)
        with t.merge("--verify", *paths) as merged:
            parts = [h5py.File(path)["x"][()].astype(merged["x"].dtype) for path in paths]
            assert merged["x"][()].tobytes() == b"".join(map(np.ndarray.tobytes, parts)), hows
        assert "sparse" in entry(t)


@case
def a_dataset_that_never_fills_reads_as_zeros(t):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk(CHUNKS)
    creation.set_fill_value(np.array(5, "f4"))
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    with h5py.File(t.folder / "in.h5", "w") as file:
        space = h5py.h5s.create_simple(SHAPE)
        h5py.h5d.create(file.id, b"x", h5py.h5t.IEEE_F32LE, space, creation)
    assert not t.merge("--verify", "in.h5")["x"][()].any()
    comes_back(t, [t.folder / "in.h5"])


@case
def beside_full_inputs_and_under_other_rules(t):
    paths = inputs(t, {}, {"compression": 1})
    (full,) = t.files({"x": np.ones((40, SHAPE[1]), "f4")}, name="full.h5")
    merges_sparsely(t, [paths[0], full, paths[1]], ranks=3)
    merges_sparsely(t, paths, "--chunk-rows=5")
    merges_sparsely(t, paths, "--stats")
    parts = [h5py.File(path)["x"][()] for path in paths]
    assert entry(t)["statistics"][0]["fill"] == np.count_nonzero(np.concatenate(parts) == 0)
    for options, expected in (
        (["--rule=/x=stack"], np.stack(parts)),
        (["--rule=/x=sum"], sum(parts)),
        (["-c"], np.concatenate(parts)),
        (["--rows=/=100:500"], np.concatenate(parts)[100:500]),
    ):
        with t.merge("--verify", *options, *paths) as merged:
            equal(merged["x"][()], expected)


@case
def chunks_that_line_up_are_copied_and_appended_to(t):
    how = {"shape": (320, 9000), "compression": 1, "fillvalue": 3}
    paths = inputs(t, how, how, how)
    assert merges_sparsely(t, paths[:2]) <= 2 * 5 * 2
    assert t.run("-a", "--verify", "-o", t.out, paths[2]) == 0, t.said
    is_concatenation(h5py.File(t.out), paths)
    assert "sparse" in entry(t)


@case
def verify_sees_a_change_anywhere(t):
    paths = inputs(t, {"fillvalue": 2}, {"fillvalue": 2})
    merges_sparsely(t, paths)
    sound = t.out.read_bytes()
    with h5py.File(t.out) as merged:
        values = merged["x"][()]
    written = tuple(np.argwhere(values != 2)[0])
    unwritten = next(
        (row, 0) for row in range(8, 600, 16) if (values[row - 8 : row + 8] == 2).all()
    )
    for place, value in ((written, 2), (unwritten, 0)):
        t.out.write_bytes(sound)
        with h5py.File(t.out, "r+") as merged:
            merged["x"][place] = value
        assert t.run("verify", t.out) == 1
        t.says("/x does not match")

    # Written anew, it matches for the same values, however they are stored.
    for fill, status in ((7, 0), (None, 1)):
        with h5py.File(t.out, "w") as file:
            x = file.create_dataset("x", values.shape, "f4", chunks=CHUNKS, fillvalue=fill)
            for row in range(len(values)) if fill else np.flatnonzero((values != 2).any(1)):
                x[row] = values[row]
        assert t.run("verify", t.out) == status, t.said


@case
def a_damaged_index_is_not_taken_for_an_empty_one(t):
    for how, old, new in (
        ({}, b"TREE\1", b"TREF\1"),
        ({"libver": "latest"}, b"FADB" + struct.pack("BB", 0, 0), b"FADB\1"),
    ):
        (path,) = inputs(t, how)
        content = path.read_bytes()
        at = content.index(old)
        path.write_bytes(content[:at] + new + content[at + len(new) :])
        t.refuse(path, naming=["rank0.h5", "/x"], env={"LSAN_OPTIONS": "detect_leaks=0"})


main()
