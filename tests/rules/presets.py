"""Each preset on files of its format, read back with the format's own library."""

import shutil
import subprocess

import h5py
import numpy as np

from harness import equal, main, real_data
from merging import built, by_preset, contents, reader, windows
from netcdf import month, netcdf_files, variables
from tap import Skip, case


@case
def plain_files_meet_no_preset(t):
    content = {"Header@Time": 1, "/@dims": [1], "tasks/x": [1], "tasks/x@datatype": "int"}
    t.merge(*t.files(content | {"init": [1], "particles": [1]}))
    assert "preset" not in t.said


def gadget_files(t, counts):
    def part(rank, gas, stars):
        header = {
            "NumPart_ThisFile": np.array([gas, 0, 0, 0, stars, 0], "u4"),
            "NumPart_Total": np.insert(np.sum(counts, 0, "u4"), [1, 1, 1, 2], 0),
            "NumPart_Total_HighWord": np.zeros(6, "u4"),
            "NumFilesPerSnapshot": len(counts),
            "MassTable": np.zeros(6),
        } | {
            "BoxSize": 10.0,
            "Time": 1.0,
            "Redshift": 0.0,
            "HubbleParam": 1.0,
            "OmegaLambda": 0.0,
            "Omega0": 0.0,
        }
        content = {f"Header@{name}": value for name, value in header.items()}
        for kind, count in ((0, gas), (4, stars)):
            if count:
                content[f"PartType{kind}/Coordinates"] = np.full((count, 3), rank, "f4")
                content[f"PartType{kind}/Masses"] = np.full(count, 1 + rank, "f4")
        return content

    return t.files(*(part(rank, *count) for rank, count in enumerate(counts)))


@case
def gadget_snapshot(t):
    paths = gadget_files(t, [(2, 0), (3, 1), (1, 0), (0, 0)])
    with h5py.File(by_preset(t, "gadget", *paths)) as merged:
        header, whole = merged["Header"].attrs, contents(merged)
        equal(header["NumPart_ThisFile"], [6, 0, 0, 0, 1, 0])
        equal(header["NumPart_Total"], [6, 0, 0, 0, 1, 0])
        assert header["NumFilesPerSnapshot"] == 1
        assert merged["PartType4/Coordinates"].shape == (1, 3)
    t.refuse("--force", *paths[:2], naming=["4 files", "--expect 2"])

    for half, part in (("a.h5", paths[:2]), ("b.h5", paths[2:])):
        assert t.run("--rules", "gadget", "--expect", 2, "-o", half, *part) == 0, t.said
    with t.merge("--expect", 2, "a.h5", "b.h5") as merged:
        assert contents(merged) == whole
    t.merge("--expect", 2, *paths[:2]).close()
    t.refuse("-a", paths[2], naming=["4 files", "has 3"])
    assert t.run("-a", "-o", t.out, *paths[2:]) == 0, t.said
    assert contents(h5py.File(t.out)) == whole


@case
def gadget_snapshot_in_yt(t):
    yt = reader("yt")
    yt.set_log_level("error")
    snapshot = yt.load(by_preset(t, "gadget", *gadget_files(t, [(0, 2), (0, 1)])))
    equal(sorted(snapshot.all_data()["PartType4", "Masses"].d), [1, 1, 2])


@case
def swift_cells_find_their_particles(t):
    owners, counts, offsets = [1, 0, 1, 2, 0], [2, 1, 3, 2, 0], [0, 0, 2, 0, 1]

    def build(file, rank):
        cells = np.repeat(np.arange(5), np.where(np.equal(owners, rank), counts, 0))
        file["PartType1/ParticleIDs"] = cells
        file["PartType1"].attrs.update(NumberOfParticles=[len(cells)], TotalNumberOfParticles=[8])
        file["DMParticles"] = h5py.SoftLink("/PartType1")
        file["Header/PartTypeNames"] = np.array([b"Gas", b"DM"])
        file["Header"].attrs.update(
            NumPart_ThisFile=[0, len(cells)],
            NumFilesPerSnapshot=[3],
            ThisFile=[rank],
            System=np.bytes_(f"node{rank}"),
        )
        file["SubgridScheme/NamedColumns/Elements"] = np.array([b"H", b"He"])
        for name, values in (("Files", owners), ("Counts", counts), ("OffsetsInFile", offsets)):
            file[f"Cells/{name}/PartType1"] = values

    paths = built(t, 3, build)
    with h5py.File(by_preset(t, "gadget", *paths, ranks=2)) as merged:
        for cell, start in enumerate(merged["Cells/OffsetsInFile/PartType1"]):
            equal(merged["DMParticles/ParticleIDs"][start:][: counts[cell]], [cell] * counts[cell])
        equal(merged["Cells/Counts/PartType1"], counts)
        equal(merged["Cells/Files/PartType1"], [0] * 5)
        equal(merged["PartType1"].attrs["NumberOfParticles"], [8])
        assert len(merged["Header/PartTypeNames"]) == 2
        assert len(merged["SubgridScheme/NamedColumns/Elements"]) == 2
    t.refuse("--force", *paths[::-1], naming=["rank2.h5", "ThisFile", "in order"])


@case
def lh5_vector_of_vectors(t):
    types = {
        "evt@datatype": "table{e}",
        "evt/e@datatype": "array<1>{array<1>{real}}",
        "evt/e/flattened_data@datatype": "array<1>{real}",
        "evt/e/cumulative_length@datatype": "array<1>{real}",
    }
    paths = t.files(
        {"evt/e/flattened_data": [1, 2, 3], "evt/e/cumulative_length": [1, 3]} | types,
        {"evt/e/flattened_data": [4, 5], "evt/e/cumulative_length": [0, 2]} | types,
    )
    equal(h5py.File(by_preset(t, "lh5", *paths))["evt/e/cumulative_length"], [1, 3, 3, 5])


@case
def lh5_in_its_own_library(t):
    lgdo, lh5, awkward = reader("lgdo"), reader("lh5"), reader("awkward")
    nested = ([[[1], []], [[2, 3]]], [[], [[4], [5, 6]], [[7]]])
    paths = [t.folder / f"rank{rank}.lh5" for rank in range(2)]
    for path, rows in zip(paths, nested):
        columns = {
            "deep": lgdo.VectorOfVectors(awkward.Array(rows)),
            "energy": lgdo.Array(np.ones(len(rows)), attrs={"units": "keV"}),
        }
        lh5.write(lgdo.Table(columns), "evt", path)
        lh5.write(lgdo.Scalar(7), "run", path)
        lh5.write(lgdo.Histogram(np.array([1.0, len(rows)]), [np.arange(3.0)]), "spectrum", path)
    output = str(by_preset(t, "lh5", *paths))
    assert lh5.read("evt", output)["deep"].view_as("ak").tolist() == nested[0] + nested[1]
    assert lh5.read("run", output).value == 7
    equal(lh5.read("spectrum", output).weights.nda, [2, 5])


def real_events(t):
    source = real_data("lheh5") / "pylhe-testfile-hpcgen.hdf5"
    return [shutil.copy(source, t.folder / f"events{rank}.hdf5") for rank in range(2)]


@case
def lheh5_events_point_at_their_particles(t):
    merged = h5py.File(by_preset(t, "lheh5", *real_events(t)))
    equal(merged["events"][:, 2], np.arange(200) * 4)
    assert merged["particles"].shape == (800, 13) and merged["init"].shape == (10,)


@case
def lheh5_in_pylhe(t):
    pylhe, paths = reader("pylhe"), real_events(t)
    with h5py.File(paths[1], "r+") as file:
        file["particles"][:, 6] += 1

    def momenta(path):
        return [[p.px for p in event.particles] for event in pylhe.LHEFile.fromfile(path).events]

    assert momenta(by_preset(t, "lheh5", *paths)) == momenta(paths[0]) + momenta(paths[1])


@case
def lheh5_runs_of_one_process(t):
    def run(beam, cross_section):
        content = {
            "version": [2, 0, 0],
            "init": [beam, 2212.0],
            "procInfo": [[1, 2, 0, cross_section, 0.1, 1]],
            "events": [[1.0, 2, 0], [1, 1, 2]],
            "particles": np.zeros((3, 13)),
        }
        return content | {f"{name}@properties": "names" for name in content}

    with h5py.File(by_preset(t, "lheh5", *t.files(run(11, 5.0), run(11, 5.1)))) as merged:
        equal(merged["events"][:, 2], [0, 2, 3, 5])
        equal(merged["procInfo"][:, 3], [5])
    t.refuse("--force", *t.files(run(11, 5.0), run(13, 5.0)), naming=["/init", "rank1.h5"])


@case
def netcdf_records_need_no_rules(t):
    paths = netcdf_files(t, 3, month)
    whole = variables(by_preset(t, "netcdf", *paths, ranks=2))
    assert whole["lat"] == (("lat",), [-30, 0, 30]) and whole["time"][1] == list(range(6))
    assert whole["sst"][0] == ("time", "lat") and whole["sst"][1][4] == [2, None, 1]

    t.merge(*paths[:2]).close()
    assert t.run("-a", "-o", t.out, paths[2]) == 0, t.said
    assert variables(t.out) == whole
    with reader("netCDF4").Dataset(t.out, "a") as file:
        file["time"][6] = 6
        assert file["sst"].shape == (7, 3)


@case
def netcdf_records_as_ncrcat_joins_them(t):
    if not shutil.which("ncrcat"):
        raise Skip("ncrcat is not installed")
    paths = netcdf_files(t, 3, month)
    subprocess.run(["ncrcat", *paths, t.folder / "theirs.nc"], check=True, capture_output=True)
    assert variables(by_preset(t, "netcdf", *paths)) == variables(t.folder / "theirs.nc")


@case
def netcdf_groups_strings_and_a_late_record_axis(t):
    def build(file, rank):
        group = file.createGroup("station")
        file.createDimension("x", 2)
        group.createDimension("record", None)
        group.createVariable("v", "i4", ("x", "record"))[:] = np.full((2, 1 + rank), rank)
        group.createVariable("name", str, "record")[:] = np.array(["ab"] * (1 + rank), object)
        pair = file.createCompoundType(np.dtype([("a", "i4"), ("b", "f4")]), "pair")
        group.createVariable("p", pair, "record")[:] = np.ones(1 + rank, pair.dtype)

    station = reader("netCDF4").Dataset(by_preset(t, "netcdf", *netcdf_files(t, 2, build)))[
        "station"
    ]
    equal(station["v"][:], [[0, 1, 1]] * 2)
    assert list(station["name"][:]) == ["ab"] * 3 and station["p"][:].tolist() == [(1, 1)] * 3


@case
def netcdf_files_that_do_not_belong_together(t):
    for change, words in (
        (lambda file: file["lat"].__setitem__(0, -31), ["/lat"]),
        (lambda file: file["time"].setncattr("units", "hours"), ["/time@units"]),
        (lambda file: file["time"].__setitem__(2, 1.5), ["rank0.nc", "share a dimension"]),
    ):
        paths = netcdf_files(t, 2, month)
        with reader("netCDF4").Dataset(paths[0], "a") as file:
            change(file)
        t.refuse(*paths, naming=words)


@case
def nemo_tiles_equal_the_one_rank_run(t):
    merged = variables(by_preset(t, "nemo", real_data("nemo") / "mesh_mask_{rank}.nc", ranks=2))
    for name, variable in variables(real_data("nemo") / "one_rank_mesh_mask.nc").items():
        assert merged[name] == variable, name


@case
def nemo_with_a_tile_forgotten(t):
    t.refuse("--rules", "nemo", *sorted(real_data("nemo").glob("mesh_mask_*"))[:3], naming=["tile"])


OCEAN = np.arange(2 * 3 * 7 * 9.0).reshape(2, 3, 7, 9)


def masked_outside(values, parts):
    expected = np.ma.masked_all_like(values)
    for part in parts:
        expected[(..., *part)] = values[(..., *part)]
    return expected.tolist()


@case
def nemo_with_halos_and_a_tile_of_land(t):
    parts = windows((0, 3, 7), (0, 4, 9))[:3]

    def build(file, rank):
        y, x = parts[rank]
        before, after = np.sign([x.start, y.start]), np.sign([9 - x.stop, 7 - y.stop])
        padding = ((0, 0), (0, 0), (before[1], after[1]), (before[0], after[0]))
        values = np.pad(OCEAN[..., y, x], padding, constant_values=-1)
        axes = ("time_counter", "deptht", "y_grid_T", "x_grid_T")
        for name, length in zip(axes, (None, *values.shape[1:])):
            file.createDimension(name, length)
        file.createVariable("time_counter", "f8", axes[0])[:] = [10, 20]
        file.createVariable("kt", "f8")[...] = 20
        file.createVariable("thetao", "f4", axes, fill_value=1e20)[:] = values
        file.DOMAIN_number_total, file.DOMAIN_number, file.DOMAIN_size_global = 3, rank, [9, 7]
        file.DOMAIN_position_first = np.array([x.start, y.start]) + 1 - before
        file.DOMAIN_halo_size_start, file.DOMAIN_halo_size_end = before, after

    paths = netcdf_files(t, 3, build)
    merged = variables(by_preset(t, "nemo", *paths, ranks=2))
    assert merged["thetao"][1] == masked_outside(OCEAN, parts)
    assert merged["time_counter"][1] == [10, 20] and merged["kt"][1] == 20
    t.refuse("--force", *paths[:2], naming=["3 files", "tile"])


@case
def fms_with_symmetric_memory_and_a_tile_of_land(t):
    cells = windows((0, 3, 6), (0, 4, 8))[1:]
    corners = [tuple(slice(axis.start, axis.stop + 1) for axis in part) for part in cells]

    def build(file, rank):
        file.NumFilesInSet, file.filename = 3, f"ocean.nc.{rank:04}"
        file.createDimension("time", None)
        file.createDimension("z", 3)
        file.createVariable("time", "f8", "time")[:] = [10, 20]
        for grid, part, shape in (("h", cells[rank], (6, 8)), ("q", corners[rank], (7, 9))):
            for name, own, length in zip((f"y{grid}", f"x{grid}"), part, shape):
                file.createDimension(name, own.stop - own.start)
                file.createVariable(name, "f8", name)[:] = np.arange(length)[own]
                file[name].domain_decomposition = np.int32([1, length, own.start + 1, own.stop])
            field = file.createVariable(grid, "f4", ("time", "z", f"y{grid}", f"x{grid}"))
            field.missing_value = np.float32(1e20)
            field[:] = OCEAN[(..., *part)]

    merged = variables(by_preset(t, "fms", *netcdf_files(t, 3, build), ranks=2))
    assert merged["h"][1] == masked_outside(OCEAN[..., :6, :8], cells)
    assert merged["q"][1] == masked_outside(OCEAN, corners)
    assert merged["xq"][1] == list(range(9)) and merged["time"][1] == [10, 20]


def cholla_files(t, cuts, fields):
    parts, dims = windows(*cuts), [axis[-1] for axis in cuts]

    def build(file, rank):
        start = [axis.start for axis in parts[rank]]
        count = [axis.stop - axis.start for axis in parts[rank]]
        for name, values in (("dims", dims), ("dims_local", count), ("offset", start)):
            file.attrs[name] = np.array(values, ">i4")
        file.attrs.update(t=[0.5], n_step=[3], n_particles_local=[rank])
        file["pos_x"] = np.full(rank, rank)
        for name, grid in fields.items():
            faces = np.subtract(grid.shape, dims[: grid.ndim])
            file[name] = grid[tuple(slice(a.start, a.stop + n) for a, n in zip(parts[rank], faces))]

    return built(t, len(parts), build)


@case
def cholla_cells_faces_and_particles(t):
    rng = np.random.default_rng(1)
    shapes = {"density": (4, 6, 5), "magnetic_x": (5, 6, 5), "magnetic_z": (4, 6, 6)}
    fields = {name: rng.random(shape) for name, shape in shapes.items()}
    paths = cholla_files(t, ((0, 2, 4), (0, 6), (0, 3, 5)), fields)
    with h5py.File(by_preset(t, "cholla", *paths, ranks=2)) as merged:
        for name, grid in fields.items():
            equal(merged[name], grid)
        equal(merged["pos_x"], [1, 2, 2, 3, 3, 3])
        equal(merged.attrs["n_particles_local"], [6])
    t.refuse("--force", *paths[:3], naming=["missing tile"])


@case
def cholla_runs_in_two_dimensions_and_slices(t):
    grid = np.arange(24.0).reshape(4, 6)
    paths = cholla_files(t, ((0, 2, 4), (0, 1, 6), (0, 1)), {"density": grid})
    with h5py.File(by_preset(t, "cholla", *paths)) as merged:
        equal(merged["density"], grid)
    paths = cholla_files(t, ((0, 2, 4), (0, 6), (0, 1, 2)), {"d_xy": grid})
    t.refuse("--force", *paths, naming=["/d_xy", "slices"])


@case
def dedalus_3_with_a_vector_task(t):
    parts = windows((0, 3), (0, 2, 7), (0, 9))

    def build(file, rank):
        task = file.create_dataset("tasks/u/2", data=OCEAN[(..., *parts[rank])])
        task.attrs.update(global_shape=(3, 7, 9), local_shape=task.shape[1:], ext_coords=(0, rank))
        task.attrs["local_start"] = [axis.start for axis in parts[rank]]

    merged = h5py.File(by_preset(t, "dedalus", *built(t, 2, build)))
    equal(merged["tasks/u/2"], OCEAN)
    assert not merged["tasks/u/2"].attrs


@case
def dedalus_2_with_scales_and_a_constant_axis(t):
    def build(file, rank):
        file.attrs.update(mpi_rank=rank, mpi_size=2, writes=2)
        file["scales/sim_time"], file["scales/wall_time"] = [0.0, 1.0], [rank, 5.0]
        file["scales/sim_time"].make_scale("sim_time")
        for name, whole, cuts in (
            ("b", OCEAN[:, 0], (0, 4, 9)),
            ("mean", OCEAN[:, 1, :, :1], (0, 1, 1)),
        ):
            task = file.create_dataset(
                f"tasks/{name}", data=whole[..., cuts[rank] : cuts[rank + 1]]
            )
            task.attrs.update(
                global_shape=whole.shape[1:], start=(0, cuts[rank]), count=task.shape[1:]
            )
            task.dims[0].attach_scale(file["scales/sim_time"])

    merged = h5py.File(by_preset(t, "dedalus", *built(t, 2, build), ranks=2))
    equal(merged["tasks/b"], OCEAN[:, 0])
    equal(merged["tasks/mean"], OCEAN[:, 1, :, :1])
    equal(merged["tasks/b"].dims[0]["sim_time"], [0, 1])


@case
def pytables_queries_see_every_row(t):
    tables = reader("tables")
    paths = [t.folder / f"rank{rank}.h5" for rank in range(2)]
    for rank, path in enumerate(paths):
        with tables.open_file(path, "w", title="run" * rank) as file:
            rows = np.array([(i % 3,) for i in range(30 + rank)], [("k", "i4")])
            file.create_table("/", "t", rows).cols.k.create_index()
            wide = file.create_earray("/", "wide", tables.Int8Atom(), (2, 0))
            wide.append(np.full((2, 1 + rank), rank))
            file.create_vlarray("/", "things", tables.ObjectAtom()).append({"rank": rank})
    with tables.open_file(by_preset(t, "pytables", *paths), "a") as merged:
        assert merged.root.t.attrs.NROWS == 61 and len(merged.root.t.read_where("k == 0")) == 21
        equal(merged.root.wide[:], [[0, 1, 1]] * 2)
        assert merged.root.things[:] == [{"rank": 0}, {"rank": 1}]
        merged.root.t.append([(0,)])
        merged.root.t.cols.k.create_index()
        assert len(merged.root.t.read_where("k == 0")) == 22


def pandas_files(t, frames, **options):
    reader("tables")
    paths = [t.folder / f"rank{rank}.h5" for rank in range(len(frames))]
    for frame, path in zip(frames, paths):
        frame.to_hdf(path, key="df", mode="w", **options)
    return paths


def pandas_reads_all(t, frames, **options):
    pandas = reader("pandas")
    merged = pandas.read_hdf(by_preset(t, "pytables", *pandas_files(t, frames, **options)), "df")
    assert merged.equals(pandas.concat(frames)), merged


@case
def pandas_tables(t):
    pandas = reader("pandas")
    frames = [
        pandas.DataFrame(
            {
                "n": [rank, 7],
                "word": ["a", "b" * (1 + 9 * rank)],
                "kind": pandas.Categorical(["x", "xy"[rank]], ["x", "y"]),
            },
            pandas.date_range(f"202{rank}", periods=2, tz="UTC"),
        )
        for rank in range(2)
    ]
    for data_columns in (None, True):
        pandas_reads_all(t, frames, format="table", data_columns=data_columns)
    assert len(pandas.read_hdf(t.out, "df", where="n == 7")) == 2


@case
def pandas_fixed_format(t):
    pandas = reader("pandas")
    indexes = (
        lambda rank: pandas.date_range(f"202{rank}", periods=2),
        lambda rank: ["a", "b" * (1 + rank)],
        lambda rank: pandas.MultiIndex([["a", "b"], [1, 2]], [[rank, rank], [0, 1]]),
    )
    for index in indexes:
        frames = [pandas.DataFrame({"a": [r, 1], "b": 2, "c": 0.5}, index(r)) for r in range(2)]
        pandas_reads_all(t, frames)
        pandas_reads_all(t, [frame["a"] for frame in frames])


@case
def pandas_frames_that_would_be_misread(t):
    pandas = reader("pandas")
    for form, first, second in (
        ("table", {"a": [1]}, {"b": [1]}),
        ("table", {"a": np.int8([1])}, {"a": np.int16([300])}),
        ("table", {"a": pandas.Categorical(["x"])}, {"a": pandas.Categorical([1.5])}),
        ("fixed", {"a": [1]}, {"b": [1]}),
        ("fixed", {"a": ["x"]}, {"a": ["y"]}),
        ("fixed", {"a": [1]}, {"a": np.int64([])}),
    ):
        frames = [pandas.DataFrame(first), pandas.DataFrame(second)]
        t.refuse(*pandas_files(t, frames, format=form), naming=["/df"])


@case
def real_pytables_files_keep_their_values(t):
    tables = reader("tables")
    for name, leaf in (("indexes_2_1", "/table1"), ("flavored_vlarrays-format1.6", "/vlarray1")):
        source = real_data("pytables") / f"{name}.h5"
        paths = [shutil.copy(source, t.folder / f"rank{rank}.h5") for rank in range(2)]
        with (
            tables.open_file(by_preset(t, "pytables", *paths)) as both,
            tables.open_file(source) as one,
        ):
            assert repr(list(both.get_node(leaf)[:])) == repr(list(one.get_node(leaf)[:]) * 2)


@case
def skipping_damaged_files_still_counts_the_set(t):
    paths = gadget_files(t, [(2, 0), (3, 1), (1, 0)])
    t.refuse("--skip-damaged", *paths[:2], naming=["3 files", "--expect 2"])
    paths[2].write_bytes(paths[2].read_bytes()[:900])
    assert len(t.merge("--skip-damaged", *paths)["PartType0/Coordinates"]) == 5


@case
def netcdf_variables_keep_the_length_of_their_dimensions(t):
    def short(file, rank):
        file.createDimension("t", None)
        file.createVariable("t", "f8", "t")[:] = [1, 2]
        file.createGroup("g").createVariable("u", "f8", "t")[: 1 + rank] = [1, 2][: 1 + rank]

    def unwritten(file, rank):
        file.createDimension("x", 3)
        file.createDimension("t", None)
        file.createVariable("t", "f8", "t")[:] = [1, 2]
        u = file.createVariable("u", "f8", ("x", "t"))
        if rank:
            u[:] = np.ones((3, 2))

    def two_unlimited(file, _):
        for name in "ts":
            file.createDimension(name, None)
            file.createVariable(name, "f8", name)[:] = [1, 2]
        file.createVariable("u", "f8", ("t", "s"))[:] = np.ones((2, 2))

    for build, scale in ((short, "/t"), (unwritten, "/t"), (two_unlimited, "/s")):
        t.refuse(*netcdf_files(t, 2, build), naming=["/u", f"scale {scale}"])


@case
def netcdf_pieces_along_a_fixed_dimension(t):
    def build(file, rank):
        file.createDimension("p", 2)
        file.createVariable("u", "i4", "p")[:] = [rank, rank]

    paths = netcdf_files(t, 2, build)
    t.refuse(*paths, naming=["/u", "--rule '/u=stack'"])
    t.refuse("--rule", "/u=concat", *paths, naming=["/u", "scale /p"])
    t.merge("--rule", "/*=concat", *paths).close()
    assert variables(t.out) == {"u": (("p",), [0, 0, 1, 1])}


@case
def netcdf_dimensions_of_unlike_lengths_without_the_preset(t):
    def build(file, rank):
        file.createDimension("p", 1 + rank)
        file.createVariable("u", "i4", "p")[:] = rank

    t.merge("--rules", "none", *netcdf_files(t, 2, build)).close()
    assert variables(t.out) == {"u": (("p",), [0, 1, 1])}


main()
