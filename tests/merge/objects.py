"""Everything that HDF5 can hold comes through whole, or the merge says why not."""

import gzip
import shutil

import h5py
import numpy as np

from harness import BUILD, MPIEXEC, RANK, equal, is_concatenation, main, need_mpi, real_data
from merging import EVERY_WAY, TYPES, built, contents, create, plain, random_values, rules
from tap import case

TEXT = h5py.string_dtype()


@case
def openmc_nested_compound(t):
    paths = sorted(real_data("openmc").glob("*.h5"))
    merged = t.merge("--verify", *paths, ranks=2)
    is_concatenation(merged, paths)
    assert merged.attrs["filetype"] == b"source"


@case
def types_that_pytables_wrote(t):
    for name in ("smpl_compound_chunked", "smpl_enum", "array_mdatom", "nested-type-with-gaps"):
        source = real_data("pytables") / f"{name}.h5"
        paths = [shutil.copy(source, t.folder / f"{name}{rank}.h5") for rank in range(2)]
        with t.merge("--verify", *paths) as merged, h5py.File(source) as one:
            for key in one:
                assert merged[key].id.get_type() == one[key].id.get_type()
                assert plain(merged[key][()]) == plain(one[key][()]) * 2


@case
def real_files_of_mixed_byte_order(t):
    paths = [real_data("pytables") / f"smpl_i32{order}.h5" for order in ("be", "le")]
    equal(t.merge(*paths)["TestArray"], np.vstack([h5py.File(p)["TestArray"] for p in paths]))


@case
def every_type_as_dataset_scalar_and_attribute(t):
    def build(file, rank):
        rng = np.random.default_rng(rank)
        for name, dtype in TYPES.items():
            values = random_values(rng, dtype, (3 + rank,))
            create(file, f"rows/{name}", values, dtype)
            if not dtype.subdtype and h5py.check_vlen_dtype(dtype) in (None, str, bytes):
                file.create_dataset(f"scalars/{name}", data=values[0], dtype=dtype)
                file.attrs.create(name, values[:2], dtype=dtype)

    paths = built(t, 3, build)
    inputs = [h5py.File(path) for path in paths]
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            for name, dataset in merged["rows"].items():
                assert dataset.id.get_type() == inputs[0]["rows"][name].id.get_type(), name
                rows = [row for file in inputs for row in plain(file["rows"][name][()])]
                assert plain(dataset[()]) == rows, name
            for name in inputs[0].attrs:
                for got, each in (
                    (merged.attrs[name], [file.attrs[name] for file in inputs]),
                    (merged["scalars"][name][()], [file["scalars"][name][()] for file in inputs]),
                ):
                    stack = plain(each)
                    assert plain(got) == (stack if stack != stack[:1] * 3 else stack[0]), name


@case
def numbers_widen_without_loss(t):
    pairs = {
        "ints": ("i4", -(2**31), "i8", 2**40, "i8"),
        "signs": ("i1", -128, "u1", 255, "i2"),
        "wide signs": ("u4", 2**32 - 1, "i2", -1, "i8"),
        "floats": ("f4", 0.5, "f8", 0.1, "f8"),
        "halves": ("f2", 65504, "f4", 2**-140, "f4"),
        "half and int": ("f2", 0.5, "i2", 32767, "f4"),
        "int and float": ("i4", 2**31 - 1, "f4", 0.5, "f8"),
        "order": (">i2", -2, "<i4", 70000, "<i4"),
        "big": (">f8", 0.1, "<f4", np.inf, ">f8"),
        "complex": ("c8", 1 + 2j, "c16", 0.1j, "c16"),
    }
    sides = [{name: np.array([p[i + 1]], p[i]) for name, p in pairs.items()} for i in (0, 2)]
    paths = t.files(*(side | {f"/@{name}": side[name][0] for name in side} for side in sides))
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            for name, (_, first, _, second, common) in pairs.items():
                assert merged[name].dtype == common, name
                equal(merged[name], [first, second])
                equal(merged.attrs[name], [first, second])


@case
def types_with_no_common_home(t):
    for first, second in (
        (np.array([-1], "i8"), np.array([2**63], "u8")),
        (np.array([1], "i8"), np.array([0.5])),
        (np.array([1]), np.array([b"one"])),
        (np.zeros(1, [("a", "i4")]), np.zeros(1, [("a", "i4"), ("b", "i4")])),
        (np.zeros(1, "V3"), np.zeros(1, "V4")),
    ):
        t.refuse(*t.files({"ids": first}, {"ids": second}), naming=["/ids", "rank1.h5"])


@case
def a_damaged_type_is_blamed_on_its_own_file(t):
    int32 = bytes([0x10, 8, 0, 0, 4, 0, 0, 0, 0, 0, 32, 0])  # ends in its bit offset and precision
    for dtype in ("<i4", [("a", "<i4")]):
        paths = t.files(*[{"x": np.zeros(3, dtype)}] * 2)
        content = paths[0].read_bytes()
        assert content.count(int32) == 1
        paths[0].write_bytes(content.replace(int32, int32[:9] + bytes([91, 32, 0])))
        t.refuse(*paths, naming=["rank0.h5", "/x", "damaged"])
        assert "rank1.h5" not in t.said


@case
def strings_of_any_length_and_kind(t):
    words = ["", "νμ → νe", "x" * 70_000]
    paths = t.files(
        {
            "fixed": np.array([b"a\0b"]),
            "mixed": np.array([b"abc", b""]),
            "free": np.array(words, TEXT),
        },
        {
            "fixed": np.array([b"\0long\0er"]),
            "mixed": np.array(["é"], TEXT),
            "free": np.array(["z"], TEXT),
        },
    )
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            equal(merged["fixed"], [b"a\0b", b"\0long\0er"])
            assert list(merged["mixed"].asstr()) == ["abc", "", "é"]
            assert list(merged["free"].asstr()) == [*words, "z"]
    paths = t.files({"s": np.array([b"a\0b"])}, {"s": np.array(["c"], TEXT)})
    t.refuse("--force", *paths, naming=["rank0.h5", "/s", "per-rank"])


@case
def strings_of_another_padding_or_character_set(t):
    def build(file, rank):
        kind = h5py.h5t.C_S1.copy()
        kind.set_size(4 + rank)
        kind.set_strpad((h5py.h5t.STR_SPACEPAD, h5py.h5t.STR_NULLTERM)[rank])
        kind.set_cset((h5py.h5t.CSET_ASCII, h5py.h5t.CSET_UTF8)[rank])
        stored = np.array([(b"a b ", "é\0xx".encode())[rank]], f"S{4 + rank}")
        made = h5py.h5d.create(file.id, b"s", kind, h5py.h5s.create_simple((1,)))
        made.write(h5py.h5s.ALL, h5py.h5s.ALL, stored, mtype=kind)
        free = h5py.string_dtype(("ascii", "utf-8")[rank])
        file["free"] = np.array([("a", "é")[rank]], free)
        file.attrs.create("agreed", "a", dtype=free)

    merged = t.merge("--verify", *built(t, 2, build))
    assert list(merged["s"].asstr()) == ["a b", "é"]
    assert list(merged["free"].asstr()) == ["a", "é"] and merged.attrs["agreed"] == "a"


@case
def compounds_match_their_fields_by_name(t):
    inner = [("n", "i2"), ("tag", "S2")]
    first = np.dtype([("a", "i1"), ("in", inner), ("v", "f4", 2), ("s", "S3")], align=True)
    second = [("s", TEXT), ("v", ">f8", 2), ("in", [("tag", "S4"), ("n", "i4")]), ("a", "u1")]
    paths = t.files(
        {"t": np.array([(-1, (2, b"ab"), (0.5, 1), b"one")], first)},
        {"t": np.array([("three", (0.1, 3), (b"abcd", 70000), 255)], second)},
    )
    assert plain(t.merge("--verify", *paths, ranks=2)["t"][()]) == plain(
        [(-1, (2, b"ab"), [0.5, 1.0], b"one"), (255, (70000, b"abcd"), [0.1, 3.0], b"three")]
    )


@case
def padding_is_no_difference(t):
    padded = np.dtype([("a", "i1"), ("b", "i8")], align=True)

    def build(file, rank):
        values = np.full(2 * padded.itemsize, rank, "u1").view(padded)
        values["a"], values["b"] = 1, 2
        file["same"], file["rows"], file.attrs["same"] = values, values, values

    merged = t.merge("--verify", "--rule", "/same=same", *built(t, 2, build))
    assert merged["same"].shape == merged.attrs["same"].shape == (2,)
    assert merged["rows"][()].tolist() == [(1, 2)] * 4


@case
def arrays_sequences_and_bitfields_widen(t):
    def build(file, rank):
        number = ("i2", "f4")[rank]
        file.create_dataset("array", (1,), np.dtype((number, (2,))))[0] = [rank, 1.5 + rank]
        file.create_dataset("hits", (2,), h5py.vlen_dtype(number))[0] = [rank / 2] * 3
        bits = (h5py.h5t.STD_B8LE, h5py.h5t.STD_B16BE)[rank]
        h5py.h5d.create(file.id, b"bits", bits, h5py.h5s.create_simple((1,))).write(
            h5py.h5s.ALL, h5py.h5s.ALL, np.array([0x81 << 8 * rank], ("u1", ">u2")[rank]), bits
        )

    merged = t.merge("--verify", *built(t, 2, build), ranks=2)
    equal(merged["array"][()], [[0, 1], [1, 2.5]])
    assert [list(row) for row in merged["hits"]] == [[0] * 3, [], [0.5] * 3, []]
    assert merged["bits"].id.get_type() == h5py.h5t.STD_B16BE
    equal(merged["bits"], [0x81, 0x8100])


@case
def enums_keep_their_labels(t):
    paths = t.files(
        {"kind": np.array([0, 1], h5py.enum_dtype({"gas": 0, "star": 1}, "i1"))},
        {"kind": np.array([0, 1], h5py.enum_dtype({"star": 0, "gas": 1}, "i1"))},
        {"kind": np.array([300, 1], h5py.enum_dtype({"dust": 1, "hole": 300}, ">i2"))},
    )
    kind = t.merge("--verify", *paths)["kind"]
    label_of = {value: label for label, value in h5py.check_enum_dtype(kind.dtype).items()}
    assert [label_of[value] for value in kind] == ["gas", "star", "star", "gas", "hole", "dust"]


@case
def committed_types_stay_shared(t):
    def build(file, rank):
        file["z/point"] = np.dtype([("x", ("f4", "f8")[rank]), ("name", TEXT)])
        file["z/point"].attrs["note"] = "a point"
        file.create_dataset("a", (1,), file["z/point"])[0] = (rank, "p")
        file.attrs.create("origin", np.array((0, "o"), file["a"].dtype), dtype=file["z/point"])

    merged = t.merge("--verify", *built(t, 2, build), ranks=2)
    assert merged["a"].id.get_type().committed()
    assert merged.attrs.get_id("origin").get_type().committed()
    assert merged["z/point"].dtype["x"] == "f8" and merged["z/point"].attrs["note"] == "a point"
    assert merged["a"][()].tolist() == [(0, b"p"), (1, b"p")]


@case
def references_follow_their_objects_and_rows(t):
    def build(file, rank):
        x = file.create_dataset("g/x", data=np.arange(12).reshape(4, 3) + 100 * rank)
        file["objects"] = np.array([x.ref, file["g"].ref, h5py.Reference()], h5py.ref_dtype)
        regions = [x.regionref[1:3, 1:], x.regionref[x[()] % 5 == 0], x.regionref[...]]
        file["regions"] = np.array(regions, h5py.regionref_dtype)
        file["table"] = np.array([(rank, x.ref)], [("n", "i1"), ("to", h5py.ref_dtype)])
        file.attrs["object"], file.attrs["region"] = x.ref, x.regionref[3, :]
        file.create_dataset("scalar", data=x.regionref[0, :], dtype=h5py.regionref_dtype)

    def selected(file, regions):
        return [file[region][region].ravel().tolist() for region in np.ravel(regions)]

    paths = built(t, 2, build)
    inputs = [h5py.File(path) for path in paths]
    for options, ranks in (*EVERY_WAY, (["--verify", "--rule", "/g/x=stack"], 0)):
        with t.merge(*options, *paths, ranks=ranks) as merged:
            assert [r and merged[r].name or None for r in merged["objects"]] == [
                *("/g/x", "/g", None) * 2
            ]
            assert merged[merged["table"][1]["to"]] == merged[merged.attrs["object"]]
            for regions_of in (
                lambda file: file["regions"][()],
                lambda file: file["scalar"][()],
                lambda file: file.attrs["region"],
            ):
                expected = [rows for file in inputs for rows in selected(file, regions_of(file))]
                assert selected(merged, regions_of(merged)) == expected
    with t.merge("--verify", "--rule", "/=per-rank", *paths) as merged:
        assert merged[merged["rank1/objects"][0]].name == "/rank1/g/x"
        assert selected(merged, merged["rank1"].attrs["region"]) == [[109, 110, 111]]
    t.refuse("--force", "--rule", "/g/x=drop", *paths, naming=["/g/x", "dropped"])


@case
def attributes_and_scalars_stay_when_equal_and_stack_when_not(t):
    paths = t.files(
        *(
            {"x": [rank], "x@note": "same", "/@rank": rank, "box": 50.0, "seed": 100 + rank}
            | {"/@nan": np.nan, "/@host": np.bytes_("n" * (1 + rank))}
            for rank in range(3)
        )
    )
    merged = t.merge("--verify", *paths, ranks=2)
    t.says("/@rank", "/seed", "stacked")
    assert merged["x"].attrs["note"] == "same" and merged["box"][()] == 50.0
    assert merged.attrs["nan"].shape == ()
    equal(merged.attrs["rank"], [0, 1, 2])
    equal(merged.attrs["host"], [b"n", b"nn", b"nnn"])
    equal(merged["seed"], [100, 101, 102])


@case
def attributes_of_any_size_and_number(t):
    def build(file, rank):
        file["x"] = [rank]
        file["x"].attrs["large"] = np.arange(300_000) + rank
        file.attrs["grows"] = np.full(5000, rank)
        file.attrs.update({f"a/{number} é": number for number in range(300)})

    merged = t.merge("--verify", *built(t, 2, build, libver="latest"), ranks=2)
    equal(merged["x"].attrs["large"], np.arange(300_000) + [[0], [1]])
    assert merged.attrs["grows"].shape == (2, 5000) and merged.attrs["a/299 é"] == 299


@case
def attributes_that_give_values_their_meaning_must_agree(t):
    for second in ({"x@scale_factor": 10.0}, {}):
        paths = t.files({"x": [1], "x@scale_factor": 1.0}, {"x": [1]} | second)
        t.refuse(*paths, naming=["scale_factor", "rank1.h5"])
    assert t.merge("--rule", "/x@scale_factor=first", *paths)["x"].attrs["scale_factor"] == 1


@case
def meanings_are_not_waived_by_accident(t):
    metres, narrow = {"g/x": [1], "g/x@units": "m"}, {"g/x": np.int8([-1]), "g/x@_Unsigned": "true"}
    for first, second, given in (
        (metres, metres | {"g/x@units": "km"}, rules("/g=first", "/g/x=concat")),
        ({"g/x": [1]}, metres, rules("/g/x=first")),
        ({"g/x": [1]}, metres | {"g/x": np.int64([])}, []),
        (narrow, narrow | {"g/x": np.int16([-1])}, []),
    ):
        t.refuse(*given, *t.files(first, second), naming=["rank1.h5", "/g/x"])
    paths = t.files(metres, metres | {"g/x@units": "km"})
    assert t.merge(*rules("/g/x=first"), *paths)["g/x"].attrs["units"] == "m"


@case
def null_spaces_and_empty_arrays(t):
    nothing = h5py.Empty("f4")
    common = {"null": nothing, "/@null": nothing, "/@none": np.zeros(0), "flat": np.zeros((2, 0))}
    paths = t.files(
        common | {"x": nothing, "y": np.zeros(0, "S1"), "empty": np.zeros((0, 3), "i2")},
        common | {"x": [1, 2], "y": [[1, 2]], "empty": np.zeros((0, 3), "i2")},
    )
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            assert merged["null"][()] == merged.attrs["null"] == nothing
            assert merged.attrs["none"].shape == (0,) and merged["flat"].shape == (4, 0)
            assert merged["empty"].shape == (0, 3) and merged["empty"].dtype == "i2"
            equal(merged["x"], [1, 2])
            equal(merged["y"], [[1, 2]])


@case
def group_that_only_some_ranks_wrote(t):
    merged = t.merge(*t.files({"gas/m": [1.0]}, {"gas/m": [2.0], "stars/m": [9.0]}), ranks=2)
    equal(merged["gas/m"], [1.0, 2.0])
    equal(merged["stars/m"], [9.0])


@case
def objects_that_do_not_fit_together(t):
    for first, second, cause in (
        ({"x": [1]}, {"x/y": [1]}, "group"),
        ({"x": [[1, 2]]}, {"x": [[1, 2, 3]]}, "(1, 3)"),
        ({"x": [1]}, {"x": [[1]]}, "axes"),
        ({"x": 1}, {"x": [1, 2]}, "axes"),
        ({"x@a": [1, 2]}, {"x@a": [1, 2, 3]}, "shape"),
        ({"x": h5py.SoftLink("/a")}, {"x": h5py.SoftLink("/b")}, "leads to"),
    ):
        t.refuse(*t.files(first, second), naming=["rank1.h5", "/x", cause])


@case
def column_that_would_slip_against_its_table(t):
    whole = {"t/a": [1, 2, 3], "t/b": [4, 5, 6]}
    for broken in ({"t/a": [1, 2, 3], "t/b": [4, 5]}, {"t/a": [1, 2, 3]}):
        paths = t.files(whole, broken, whole)
        t.refuse(*paths, naming=["t/b", "rank1.h5", "--allow-ragged"], ranks=2)
    assert t.merge("--allow-ragged", *paths)["t/b"].shape == (6,)
    t.merge(*paths[:2])
    t.says("slip")


@case
def links_and_cycles(t):
    def build(file, rank):
        file["g/x"] = [rank]
        file["hard"], file["g/up"], file["g/self"] = file["g/x"], file["/"], file["g"]
        for name, to in (("soft", "/g/x"), ("g/near", "x"), ("dangling", "/no"), ("loop", "loop")):
            file[name] = h5py.SoftLink(to)

    paths = built(t, 2, build)
    with t.merge("--verify", *paths, ranks=2) as merged:
        equal(merged["g/self/up/g/near"], [0, 1])
        assert merged["hard"] == merged["g/x"] and merged["g/up"] == merged["/"]
        for name, to in (("soft", "/g/x"), ("dangling", "/no"), ("loop", "loop")):
            assert merged.get(name, getlink=True).path == to
    with t.merge("--verify", "--rule", "/=per-rank", *paths) as merged:
        for name in ("soft", "hard", "g/up/g/near"):
            equal(merged["rank1"][name], [1])


@case
def external_links_are_taken_in(t):
    sides = t.files(*({"g/x": [rank], "g@a": 7} for rank in range(2)), name="side{}.h5")
    (shared,) = t.files({"geometry": [5, 6]}, name="shared.h5")
    paths = t.files(
        *(
            {
                "own": h5py.ExternalLink(f"side{rank}.h5", "/g"),
                "geometry": h5py.ExternalLink("shared.h5", "/geometry"),
                "back": h5py.ExternalLink(f"rank{rank}.h5", "/"),
                "lost": h5py.ExternalLink("lost.h5", "/x"),
            }
            for rank in range(2)
        )
    )
    t.merge("--verify", *paths, ranks=2).close()
    t.says("lost.h5")
    for path in (*sides, shared, *paths):
        path.unlink()
    merged = h5py.File(t.out)
    equal(merged["back/own/x"], [0, 1])
    equal(merged["geometry"], [5, 6])
    assert merged["own"].attrs["a"] == 7 and merged.get("lost", getlink=True).filename == "lost.h5"


@case
def dimension_scales_stay_attached(t):
    def build(file, rank):
        file["time"], file["depth"] = [2 * rank, 2 * rank + 1], [10, 20, 30]
        file["v"] = np.full((2, 3), rank)
        for axis, name in enumerate(("time", "depth")):
            file[name].make_scale(name)
            file["v"].dims[axis].attach_scale(file[name])
            file["v"].dims[axis].label = name[0]

    paths = built(t, 2, build)
    with t.merge("--verify", *paths, ranks=2) as merged:
        equal(merged["v"].dims[0]["time"], [0, 1, 2, 3])
        equal(merged["v"].dims[1]["depth"], [10, 20, 30])
        assert [axis.label for axis in merged["v"].dims] == ["t", "d"]
    with t.merge("--verify", "--rule", "/v=stack", "--rule", "/time=first", *paths) as merged:
        equal(merged["v"].dims[2]["depth"], [10, 20, 30])
        assert [axis.label for axis in merged["v"].dims] == ["", "t", "d"]
    with t.merge("--verify", "--rule", "/=per-rank", *paths) as merged:
        equal(merged["rank1/v"].dims[0]["time"], [2, 3])


@case
def creation_order_and_odd_names(t):
    names = ["z", "é", "a b", "m@x", "[0]", "*", "a\nb"]

    def build(file, rank):
        for group in (file, file.create_group("g", track_order=True)):
            for name in names:
                group[name] = [rank]
        file["g"].attrs.update(dict.fromkeys(names, 1))

    merged = t.merge("--verify", *built(t, 2, build, track_order=True), ranks=2)
    assert list(merged["/"]) == ["g", *names]
    assert list(merged["g"]) == list(merged["g"].attrs) == names


@case
def unwritten_parts_read_as_their_own_fill_value(t):
    def build(file, rank):
        options = {"fillvalue": -1 - rank, "dtype": "i4"}
        file.create_dataset("x", (6,), chunks=(2,), maxshape=(None,), **options)[2:4] = 9
        file.create_dataset("never", (2,), **options)
        file.create_dataset("text", (2,), TEXT, chunks=(1,))[0] = "a"

    paths = built(t, 2, build)
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            is_concatenation(merged, paths)
            assert merged["x"].fillvalue == -1
            assert merged["x"].maxshape == ((12,) if "-c" in options else (None,))


@case
def user_block_and_other_filters(t):
    def build(file, rank):
        rows = np.arange(1000 + rank) + rank
        file["plain"] = rows
        file.create_dataset("summed", data=rows, compression="gzip", fletcher32=True)
        file.create_dataset("scaled", data=rows, scaleoffset=0)

    paths = built(t, 2, build, userblock_size=1024)
    for rank, path in enumerate(paths):
        with open(path, "r+b") as file:
            file.write(b"header %d" % rank)
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            is_concatenation(merged, paths)
            assert merged.userblock_size == 1024 and t.out.read_bytes().startswith(b"header 0")
        t.says("rank1.h5", "user block")


@case
def compact_virtual_and_external_storage(t):
    sources = t.files(*({"x": np.arange(4) + 10 * rank} for rank in range(2)), name="source{}.h5")

    def build(file, rank):
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_layout(h5py.h5d.COMPACT)
        file.create_dataset("compact", data=np.arange(6) + rank, dcpl=creation)
        raw = [(str(t.folder / f"raw{rank}"), 8, 48)]
        file.create_dataset("external", data=np.arange(6) - rank, external=raw)
        layout = h5py.VirtualLayout((6,), "i8")
        layout[1:5] = h5py.VirtualSource(sources[rank].name, "x", shape=(4,))
        file.create_virtual_dataset("virtual", layout, fillvalue=-1)

    paths = built(t, 2, build)
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *paths, ranks=ranks) as merged:
            is_concatenation(merged, paths)
            assert not merged["virtual"].is_virtual and not merged["external"].external
    sources[1].unlink()
    t.refuse("--force", *paths, naming=["rank1.h5", "/virtual", "source1.h5"])
    (t.folder / "raw0").write_bytes(b"short")
    t.refuse("--force", *paths, naming=["rank0.h5", "/external", "raw0"])


def inverted(t, *lengths):
    """Inputs under a filter whose plugin is in t.folder/plugins."""
    plugins = t.folder / "plugins"
    if not plugins.exists():
        plugins.mkdir()
        shutil.copy(BUILD / "tests/merge/.libs/libinvert.so", plugins)
        h5py.h5pl.prepend(bytes(plugins))

    def build(file, rank):
        rows = np.arange(lengths[rank]) + rank
        x = file.create_dataset(
            "x", data=rows, chunks=(100,), compression=300, allow_unknown_filter=True
        )
        x.id.write_direct_chunk((0,), rows[:100].tobytes(), filter_mask=1)

    return built(t, len(lengths), build)


@case
def chunks_under_a_missing_filter(t):
    t.refuse(*inverted(t, 250, 200), naming=["rank0.h5", "/x", "invert", "HDF5_PLUGIN_PATH"])
    paths = inverted(t, 200, 300, 150)
    t.refuse("-c", *paths, naming=["/x", "invert"])
    for ranks in (0, 2):
        with t.merge("--verify", *paths, ranks=ranks) as merged:
            is_concatenation(merged, paths)
            assert merged["x"].id.get_create_plist().get_filter(0)[0] == 300
        t.says("invert")


@case
def a_filter_that_one_rank_lacks_is_lacked_by_all(t):
    def with_the_plugin_on(ranks):
        script = f'case {RANK} in [$1]) export HDF5_PLUGIN_PATH=$2; esac; shift 2; exec "$@"'
        need_mpi()
        launcher = ["env", "LSAN_OPTIONS=detect_leaks=0", *MPIEXEC, "-n", "2"]
        return [*launcher, "sh", "-c", script, "sh", ranks, t.folder / "plugins"]

    paths = inverted(t, 250, 200)
    with t.merge("--verify", *paths, prefix=with_the_plugin_on("01")) as merged:
        is_concatenation(merged, paths)
    for rank in "01":
        t.refuse(
            "--force", *paths, naming=["/x", "HDF5_PLUGIN_PATH"], prefix=with_the_plugin_on(rank)
        )
    paths = inverted(t, 200, 300, 150)
    for rank in "01":
        with t.merge("--verify", *paths, prefix=with_the_plugin_on(rank)) as merged:
            is_concatenation(merged, paths)


@case
def one_file_alone_comes_through_unchanged(t):
    for path in sorted(real_data("pytables").glob("*.h5")):
        with t.merge("--verify", "--rules", "none", path) as merged, h5py.File(path) as file:
            assert contents(merged) == contents(file), path.name


@case
def strangers_are_named_for_what_they_are(t):
    (good,) = t.files({"x": [1]})
    for content, words in (
        (b"\16\3\23\1" + bytes(60), ["HDF4", "h4toh5"]),
        (gzip.compress(good.read_bytes()), ["gzip", "gunzip"]),
        (b"", ["empty"]),
        (b"rank0.h5\n", ["text", "-i"]),
    ):
        (t.folder / "other.h5").write_bytes(content)
        t.refuse(good, "other.h5", naming=["other.h5", *words])


@case
def what_one_input_borrows_from_another_does_not_come_twice(t):
    link = h5py.ExternalLink("rank0.h5", "/geo")
    paths = t.files({"geo/x": [1, 2]}, {"geo": link}, {"geo": link})
    with t.merge(*paths) as merged:
        equal(merged["geo/x"], [1, 2])
    t.out.unlink()

    paths = t.files({"x": [1]}, {"x": [2]})
    layout = h5py.VirtualLayout((2,), "i8")
    for row, path in enumerate(paths):
        layout[row : row + 1] = h5py.VirtualSource(path.name, "x", (1,))
    with h5py.File(t.folder / "all.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    t.refuse(*paths, "all.h5", naming=["all.h5", "rank0.h5", "twice"])
    equal(t.merge("all.h5")["x"], [1, 2])


@case
def dangling_links_that_differ_are_named(t):
    links = [{"x": h5py.ExternalLink(name, "/x")} for name in ("a.h5", "b.h5")]
    t.refuse(*t.files(*links), naming=["a.h5:/x", "b.h5:/x"])
    t.refuse(*t.files(links[0], {"x": [1]}), naming=["an external link"])


main()
