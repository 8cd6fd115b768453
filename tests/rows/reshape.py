"""Choosing, ordering and dividing datasets and rows on their way out."""

import os
import subprocess

import h5py
import numpy as np

from harness import datasets, equal, main
from merging import EVERY_WAY, built, reader, rules
from reshaping import merge_parts, same_parts, shuffled
from tap import case

NESTED = [("name", h5py.string_dtype()), ("p", [("x", "f4")]), ("block", "i2", (1,))]


def tables(t, sizes=(10, 0, 990)):
    ids = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    return t.files(*({"t/id": i, "t/twice": 2 * i, "t/even": i % 2 == 0, "log/x": i} for i in ids))


def where(*conditions):
    return [word for condition in conditions for word in ("--where", condition)]


def spoil_chunks(path, name, numbers):
    with h5py.File(path) as file:
        offsets = [file[name].id.get_chunk_info(number).byte_offset for number in numbers]
    with open(path, "r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(b"\xff" * 8)


@case
def datasets_are_chosen(t):
    paths = tables(t)
    merged = t.merge("--include", "/t/*", "--exclude", "/t/even", *paths)
    assert list(merged) == ["t"]
    assert datasets(merged) == ["t/id", "t/twice"]
    merged = t.merge("--include", "log/", "--include", "**/id", *paths, ranks=2)
    assert datasets(merged) == ["log/x", "t/id"]
    assert list(t.merge("--exclude", "/t", *paths)) == ["log"]
    for option in ("--include", "--exclude"):
        t.out.unlink(missing_ok=True)
        t.refuse(option, "/typo*", *paths, naming=[option, "/typo*", "matches nothing"])


@case
def headers_stay_with_the_chosen_datasets(t):
    content = {
        "a/x": [1],
        "a/x@unit": 1,
        "a/notes@by": 2,
        "b/y": [2],
        "b/notes@by": 3,
        "Header@z": 4,
    }
    merged = t.merge("--include", "/a/x", *t.files(content, content))
    assert (list(merged), list(merged["a"])) == (["Header", "a"], ["notes", "x"])
    assert (merged["Header"].attrs["z"], merged["a/x"].attrs["unit"]) == (4, 1)


@case
def an_excluded_dataset_need_not_be_mergeable(t):
    paths = t.files({"x": [1], "odd": [[1, 2]]}, {"x": [2], "odd": [b"a"]})
    equal(t.merge("--exclude", "odd", *paths)["x"], [1, 2])


@case
def links_to_what_is_left_out_are_refused(t):
    paths = t.files({"x": [1], "y": [2], "latest": h5py.SoftLink("/x")})
    t.refuse("--exclude", "x", *paths, naming=["/latest", "/x", "both or neither"])
    assert list(t.merge("--exclude", "x", "--exclude", "latest", *paths)) == ["y"]
    t.out.unlink()
    t.refuse("--where", "latest>0", *paths, naming=["is a link", "name /x"])
    paths = t.files(
        {"a/x": [1, 2], "via": h5py.SoftLink("a"), "d/s": h5py.SoftLink("/via/x"), "d/y": [3, 4]}
    )
    t.refuse("--include", "d", *paths, naming=["/d/s", "both or neither"])
    t.refuse("--where", "a/x>1", *paths, naming=["/d/s", "link to /a/x"])


@case
def what_is_left_out_is_never_read(t):
    def build(file, rank):
        for name in ("id", "x", "unwanted"):
            values = np.arange(1000) + 1000 * rank
            file.create_dataset(name, data=values, chunks=(100,), compression="gzip")

    paths = built(t, 2, build)
    spoil_chunks(paths[0], "unwanted", range(10))
    spoil_chunks(paths[0], "x", [0, 1, 3])
    spoil_chunks(paths[1], "x", range(10))
    t.refuse(*paths, naming=["rank0.h5"])
    merged = t.merge("--exclude", "unwanted", "--rows", "/=200:300,400:1000", *paths)
    equal(merged["x"], np.r_[200:300, 400:1000])
    merged = t.merge("--include", "x", *where("id>=400", "id<1000"), "--shuffle", 1, *paths)
    equal(np.sort(merged["x"]), range(400, 1000))


@case
def row_ranges(t):
    paths = tables(t)
    equal(t.merge("--rows", "/t=5:12,998:", *paths, ranks=2)["t/twice"], 2 * np.r_[5:12, 998:1000])
    for ranges, rows in {
        "^3:": [0, 1, 2],
        "7, 2:4,:3,999:5000": [0, 1, 2, 3, 7, 999],
        "^1:999,5:9": [0, 999],
        "4:4": [],
        "2000:": [],
    }.items():
        merged = t.merge("--verify", "--rows", f"t/={ranges}", *paths)
        equal(merged["t/id"], np.array(rows, "i8"))
        assert len(merged["log/x"]) == 1000
    t.says("no row is kept in these groups: /t")


@case
def conditions_are_anded(t):
    merged = t.merge(*where("/t/even", "/t/id<15"), *tables(t), ranks=2)
    equal(merged["t/twice"], 4 * np.arange(8))
    assert len(merged["log/x"]) == 1000
    paths = t.files({"cut": [0, 0], "record": np.array([(b"a", (1,), (2,))] * 2, NESTED)})
    assert len(t.merge("--where", "record[p.x]>1", "--where", "cut", *paths)["record"]) == 0


@case
def conditions_compare_exactly(t):
    content = {
        "row": np.arange(4),
        "big": np.array([2**63, 2**63 + 1, 2**64 - 1, 0], "u8"),
        "signed": np.array([-(2**63), -1, 2**53, 2**53 + 1], ">i8"),
        "real": np.array([0.1, np.nan, -0.0, np.inf], "f4"),
        "half": np.array([0.1, 1, 2, np.nan], "f2"),
        "long": np.array([1, 2, 3, 4], np.longdouble),
        "position": np.arange(12).reshape(4, 3),
        "record": np.array([(1, 4), (2, 3), (3, 2), (4, 1)], [("a", "i1"), ("b", ">f8")]),
        "a<b": [0, 1, 0, 1],
        "nested": np.array([(b"x" * n, (n,), (-n,)) for n in range(4)], NESTED),
    }
    paths = t.files(content)
    for condition, rows in {
        f"big=={2**63 + 1}": [1],
        "big>-1": [0, 1, 2, 3],
        f"signed>{2**53}": [3],
        "signed <= -1.5": [0],
        "real==0.1": [0],
        "real!=0": [0, 1, 3],
        "real": [0, 1, 3],
        "real<inf": [0, 2],
        "half<=0.1": [0],
        "long>2.5": [2, 3],
        "position[2]>=8": [2, 3],
        "record[b]<3": [2, 3],
        "nested[p.x]>1": [2, 3],
        "nested[block]<0": [1, 2, 3],
        r"a\<b==1": [1, 3],
    }.items():
        assert t.merge("--where", condition, *paths)["row"][()].tolist() == rows, condition


@case
def bad_selections_are_refused_by_name(t):
    for option, text in (
        *(("--rows", text) for text in ("/t", "/t=", "=1:2", "/t=5:2", "/t=-1:", "/t=1:2:3")),
        *(("--where", text) for text in ("x=1", "x<", "<1", "x<y", "x<1&&x>0", "x@a>1", "x<nan")),
        ("--exclude", "/t@unit"),
    ):
        t.refuse(option, text, "in.h5", naming=[option, text], status=2)
    t.refuse("--rows", "/t=1:", "--rows", "t=:5", "in.h5", naming=["twice"], status=2)
    t.refuse("-a", "--shuffle", 1, "in.h5", naming=["-a", "new output"], status=2)

    content = {"t/x": [1], "t/wide": [[1, 2]], "t/name": [b"a"], "t/one": 1}
    paths = t.files(content, content)
    for option, text, words in (
        ("--rows", "/typo=1:", ["no group"]),
        ("--rows", "/t/x=1:", ["no group"]),
        ("--where", "/t/typo", ["--dry-run"]),
        ("--where", "/t", ["concatenated"]),
        ("--where", "/t/one>0", ["concatenated"]),
        ("--where", "/t/wide>0", ["2 values", "/t/wide[0]"]),
        ("--where", "/t/wide[2]>0", ["2 values"]),
        ("--where", "/t/name>0", ["numbers"]),
    ):
        t.refuse(option, text, *paths, naming=[text, "rank0.h5", *words], ranks=0)


@case
def datasets_of_other_lengths_do_not_slip(t):
    paths = t.files({"a": np.arange(6), "b": np.arange(9), "c": np.arange(6), "g/d": np.arange(6)})
    t.refuse("--where", "a>3", *paths, naming=["/b has 9", "/a has 6", "--allow-ragged"], ranks=2)
    t.refuse(*where("a>3", "b>3"), "--allow-ragged", *paths, naming=["b>3"])
    merged = t.merge("--where", "a>3", "--allow-ragged", *paths)
    assert [len(merged[name]) for name in ("a", "b", "c", "g/d")] == [2, 9, 2, 6]
    t.says("/b has 9", "/g/d from /a")
    merged = t.merge("--shuffle", 3, *paths)
    equal(merged["b"], np.argsort(shuffled(9, 3)))
    equal(merged["g/d"], merged["a"])


@case
def a_filter_that_cannot_be_meant_is_refused(t):
    paths = t.files({"x/a": [1, 2], "y/b": [0, 1]})
    t.refuse("--where", "y/b", "--include", "x", *paths, naming=["/y alone", "nothing is kept"])
    t.merge("--where", "y/b", "--shuffle", 1, *paths)
    t.says("part ways", "/x from /y")
    t.out.unlink()
    paths = t.files({"a": [1], "cut": [1]}, {"a": [2]}, {"cut": [0]})
    t.refuse("--where", "cut", *paths, naming=["rank1.h5", "one table to --where"])


@case
def a_job_hears_what_is_left_out_among_many_notices(t):
    (t.folder / "buffer").mkdir()
    differing = ({f"t@a{n}": rank for n in range(14)} for rank in range(2))
    paths = t.files(*({"t/x": [0, 1], "t/y": [2, 3]} | attributes for attributes in differing))
    t.merge("--job-folder", "buffer", "--where", "t/x", "--exclude", "t/y", *paths)
    t.says("more notices", "buffer: /t/y", "buffer: 2 of the 4 rows of /t")


@case
def shuffle_depends_on_the_seed_alone(t):
    paths = tables(t, (10, 0, 60000, 9990))
    for seed, options, ranks in (
        (0, [], 0),
        (1, ["--threads", 3], 2),
        *((1, *w) for w in EVERY_WAY),
    ):
        merged = t.merge("--shuffle", seed, *options, *paths, ranks=ranks)
        equal(merged["t/id"], np.argsort(shuffled(70000, seed)))
        equal(merged["t/twice"], 2 * merged["t/id"][()])


@case
def rows_beyond_the_buffer_wait_in_a_file_without_a_name(t):
    rows = np.arange(400_000)
    paths = t.files(
        {"id": rows, "wide": np.outer(rows, [1, 2, 3]), "none": np.zeros((len(rows), 0))}
    )
    words = ["--shuffle", 5, "-b", 1, *paths]
    t.refuse("--scratch", "absent", *words, naming=["absent", "--scratch", "-b"], ranks=2)
    (t.folder / "scratch").mkdir()
    merged = t.merge("--verify", "--scratch", "scratch", *words)
    equal(merged["wide"], np.outer(np.argsort(shuffled(len(rows), 5)), [1, 2, 3]))
    assert merged["none"].shape == (len(rows), 0)
    assert not list((t.folder / "scratch").iterdir())
    assert t.run("--parts", 2, "-o", "set{part}/out.h5", *words) == 0, t.said

    t.out.unlink()
    small_files = ["prlimit", "--fsize=3000000"]
    t.refuse(*words, naming=["too large", "--scratch"], prefix=small_files)
    # Rows that keep their order hardly wait.
    equal(t.merge("--rows", "/=9:", "-b", 24, *paths, prefix=small_files)["id"], rows[9:])


@case
def memory_does_not_grow_with_the_rows(t):
    def peak_mib(rows):
        paths = t.files({"id": np.arange(rows), "cut": np.arange(rows, dtype="u1")})
        words = ["--shuffle", 1, "--where", "cut", "-b", 4, "--force", "-q", "-o", t.out, *paths]
        command = ["/usr/bin/time", "-f", "%M", *t.command(*words)]
        env = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1:verify_asan_link_order=0"}
        kib = int(subprocess.run(command, check=True, capture_output=True, env=env).stderr)
        equal(np.sort(h5py.File(t.out)["id"]), np.flatnonzero(np.arange(rows) % 256))
        return kib / 1024

    assert peak_mib(6_000_000) - peak_mib(600_000) < 12


@case
def parts_are_balanced(t):
    paths = tables(t)
    for options, ranks in EVERY_WAY:
        expected = [
            {"t/id": i, "t/twice": 2 * i, "t/even": i % 2 == 0, "log/x": i}
            for i in np.split(np.arange(1000), [334, 667])
        ]
        same_parts(merge_parts(t, *options, *paths, parts=3, ranks=ranks), expected)


@case
def each_part_has_all_that_is_not_rows(t):
    content = {"x": [1], "grid": [[1, 2]], "stacked": [5], "seed": 7, "names": [b"a"], "x@unit": 3}
    words = [*rules("grid=same", "stacked=stack"), *t.files(content, content)]
    common = {"grid": [[1, 2]], "stacked": [[5], [5]], "seed": 7}
    full, empty = common | {"x": [1], "names": [b"a"]}, common | {"x": [], "names": []}
    same_parts(merge_parts(t, *words, parts=3, ranks=2), [full, full, empty])
    assert h5py.File(t.folder / "part2.h5")["x"].attrs["unit"] == 3


@case
def chunk_rows_are_kept(t):
    paths = tables(t)
    assert t.merge("--chunk-rows", 128, *paths, ranks=3)["t/id"].chunks == (128,)
    assert t.merge("--chunk-rows", 128, "--shuffle", 1, *paths)["t/id"].chunks == (128,)


@case
def rules_apply_before_the_rows_move(t):
    paths = t.files(
        {"p": np.array([[1, 2, 3], [4, 5, 6]], "i1")}, {"p": np.array([[7, 8, 900]], "i2")}
    )
    t.refuse(*rules("p[1]=drop"), "--where", "p[1]>3", *paths, naming=["p[1]>3", "loses"])
    merged = t.merge("--verify", *rules("p[1]=drop"), "--where", "p[2]>3", *paths)
    equal(merged["p"], [[4, 6], [7, 900]])


@case
def offsets_and_tiles_are_refused_where_they_would_break(t):
    content = {"hits/x": [1, 2], "tracks/first": [0, 1], "tracks/p": [3, 4], "other/y": [5, 6]}
    words = [*rules("/tracks/first=offset:/hits/x"), *t.files(content, content)]
    for option in (["--where", "hits/x>1"], ["--rows", "tracks=1:"], ["--shuffle", 1]):
        t.refuse(*option, *words, naming=["/tracks/first", "offset", option[0]])
    equal(t.merge("--where", "other/y>5", *words)["tracks/first"], [0, 1, 2, 3])
    equal(t.merge("--exclude", "hits", *words)["tracks/first"], [0, 1, 2, 3])
    t.says("/tracks/first into /hits/x")
    equal(
        t.merge("--exclude", "hits", *rules("/tracks/first=offset:/hits/*"), *words[2:])[
            "tracks/first"
        ],
        range(4),
    )
    t.out.unlink()

    tiles = ({"g/x": [[rank]], "g/x@origin": [0, rank], "t/y": [rank]} for rank in range(2))
    words = [*rules("/g/x=tile"), *t.files(*tiles)]
    t.refuse("--shuffle", 1, *words, naming=["/g/x", "tile", "--shuffle"])
    t.refuse("--where", "/g/x>0", *words, naming=["/g/x", "tile", "--where"])
    merged = t.merge("--where", "t/y>0", *words)
    equal(merged["g/x"], [[0, 1]])
    equal(merged["t/y"], [1])


@case
def scales_links_and_regions_stay_right_or_are_refused(t):
    def build(file, rank):
        file["time"] = np.arange(3) + 3 * rank
        file["time"].make_scale()
        file["g/x"] = 10 * file["time"][()]
        file["g/x"].dims[0].attach_scale(file["time"])
        file["h/y"], file["k/z"], file["k/y"] = [1, 2], [3, 4], h5py.SoftLink("/h/y")

    paths = built(t, 2, build)
    t.refuse("--where", "time>1", *paths, naming=["/g/x", "scale /time"])
    t.refuse("--where", "k/z>3", *paths, naming=["/k/y", "link to /h/y"])
    t.refuse("--where", "h/y>1", *paths, naming=["/k/y", "link to /h/y"])
    equal(t.merge("--rows", "/=1:3", "--rows", "g=1:3", *paths)["g/x"], [10, 20])
    merged = t.merge("--verify", "--shuffle", 1, *paths)
    equal(merged["g/x"], 10 * merged["g/x"].dims[0][0][()])
    equal(merged["k/z"], merged["k/y"][()] + 2)
    t.out.unlink()

    with h5py.File(paths[0], "r+") as file:
        file.attrs["best"] = file["h/y"].regionref[:1]
    t.refuse("--shuffle", 1, *paths, naming=["/@best", "region", "=drop"])


@case
def a_presets_counts_are_not_left_wrong(t):
    header = {
        "Header@NumPart_ThisFile": [0, 2],
        "Header@NumPart_Total": [0, 4],
        "Header@NumFilesPerSnapshot": 2,
    }
    paths = t.files(*[header | {"PartType1/Masses": [1.0, 2.0]}] * 2)
    words = ["--where", "/PartType1/Masses>1", "--rules", "gadget", *paths]
    t.refuse(*words, naming=["gadget", "NumPart_ThisFile", "=drop"])
    t.merge(*rules("/Header@NumPart_ThisFile=sum"), *words)
    t.says("sums are over all the inputs", "NumPart_ThisFile")
    equal(t.merge("--shuffle", 1, *words[2:])["Header"].attrs["NumPart_ThisFile"], [0, 4])
    t.merge("--exclude", "PartType1", *words[2:])
    t.says("readers may miss", "/PartType1/Masses")


@case
def pandas_reads_a_table_that_is_cut_and_split(t):
    pandas = reader("pandas")
    reader("tables")
    frame = pandas.DataFrame({"e": np.arange(10.0)})
    for rank in range(2):
        frame[5 * rank : 5 * rank + 5].to_hdf(
            t.folder / f"r{rank}.h5", key="df", format="table", index=False
        )
    merge_parts(t, "--where", "/df/table[values_block_0]>2", "r{rank}.h5", parts=2, ranks=2)
    for part, rows in enumerate((frame[3:7], frame[7:])):
        assert pandas.read_hdf(t.folder / f"part{part}.h5").equals(rows)
        assert h5py.File(t.folder / f"part{part}.h5")["df/table"].attrs["NROWS"] == len(rows)


@case
def netcdf_variables_keep_their_dimensions(t):
    netcdf = reader("netCDF4")
    for rank in range(2):
        with netcdf.Dataset(t.folder / f"r{rank}.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("lat", 3)
            file.createVariable("time", "f8", ["time"])[:] = [2 * rank, 2 * rank + 1]
            for name in ("tas", "pr"):
                file.createVariable(name, "f4", ["time", "lat"])[:] = np.full((2, 3), rank)
    t.refuse("--exclude", "lat", "r{rank}.nc", naming=["dimension /lat", "both or neither"])
    t.merge("--include", "tas", "--where", "time>0", "r{rank}.nc").close()
    with netcdf.Dataset(t.out) as merged:
        assert sorted(merged.variables) == ["tas", "time"]
        equal(merged["tas"][:, 0], [0, 1, 1])


@case
def a_presets_nested_table_is_not_torn(t):
    content = {"raw/e": [1, 2], "raw/wf/more/t0": [1, 2], "raw@datatype": "table{e,wf}"}
    paths = t.files(content, content)
    for condition in ("raw/e>1", "raw/wf/more/t0>1"):
        t.refuse("--rules", "lh5", "--where", condition, *paths, naming=["/raw/e", "/t0", "lh5"])


@case
def labels_do_not_stay_behind_their_samples(t):
    paths = t.files(*({"image": [[rank, rank]], "label": rank} for rank in range(5)))
    t.refuse("--shuffle", 1, *paths, naming=["/label", "stacked", "then reshape"], ranks=2)
    t.refuse(*rules("image=stack"), "--shuffle", 1, *paths, naming=["no rows would move"])
    equal(t.merge(*rules("label=stack"), "--rows", "/=1:", *paths)["label"], range(5))
    t.says("stays whole", "/label")
    t.merge(*paths).close()
    merged = t.merge("--shuffle", 1, t.out.rename(t.folder / "all.h5"))
    equal(merged["label"], np.argsort(shuffled(5, 1)))
    equal(merged["image"][:, 0], merged["label"])


@case
def a_borrowed_column_moves_with_its_table(t):
    t.files({"x": np.arange(6)}, name="lender.h5")
    paths = t.files({"t/x": h5py.ExternalLink("lender.h5", "/x"), "t/y": np.arange(6)})
    equal(t.merge("--where", "t/y>2", *paths)["t/x"], [3, 4, 5])


@case
def removing_the_only_copy_needs_force(t):
    paths = tables(t)
    with h5py.File(paths[0], "r+") as file:
        file.create_group("Header").attrs["z"] = 2
    for option, what in (
        (["--exclude", "log"], "/log/x"),
        (["--include", "log"], "/t/"),
        (["--exclude", "Header"], "/Header@z"),
        (["--rows", "t=1:"], "1 of the 1000 rows of /t"),
        (["--where", "t/id>=0", "--exclude", "t/id"], "/t/id"),
    ):
        t.refuse("--remove-inputs", *option, *paths, naming=[what, "--force"])
    t.merge("--remove-inputs", "--where", "t/id>=0", "--shuffle", 1, *paths)
    assert not any(path.exists() for path in paths)
    t.merge("--remove-inputs", "--force", "--where", "t/even", *tables(t))
    assert not any(path.exists() for path in paths)


@case
def dry_run_shows_the_shapes_that_are_kept(t):
    assert t.run("--dry-run", "--where", "t/even", "--exclude", "t/even", *tables(t)) == 0
    lines = {line.split()[0]: line for line in t.said.splitlines()}
    assert "(500" in lines["/t/id"]
    assert "(1000" in lines["/log/x"]
    assert lines["/t/even"].endswith("drop")


main()
