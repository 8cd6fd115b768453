"""The presets of formats that index their own arrays, judged by each format's own library."""

import h5py
import numpy as np

from harness import equal, main
from merging import built, by_preset, reader
from netcdf import month, netcdf_files, variables
from tap import case


def named(t, pattern, count=3):
    return [str(t.folder / pattern.format(rank)) for rank in range(count)]


def counts(rank, genes=4):
    """A sparse matrix of genes by cells."""
    return np.random.default_rng(rank).poisson(0.7, (genes, 2 + rank)).astype("i4")


def loom_files(t, genes="abcd"):
    loompy, sparse = reader("loompy"), reader("scipy.sparse")
    paths = named(t, "rank{}.loom")
    for rank, path in enumerate(paths):
        cells = np.array([f"cell {rank}.{cell}" for cell in range(2 + rank)])
        layers = {"": counts(rank), "spliced": 2 * counts(rank)}
        loompy.create(
            path, layers, {"Gene": np.array(list(genes if rank else "abcd"))}, {"CellID": cells}
        )
        with loompy.connect(path) as file:
            file.col_graphs["knn"] = sparse.coo_matrix(np.eye(2 + rank, k=1))
    return paths


@case
def loom_gains_cells(t):
    loompy, sparse = reader("loompy"), reader("scipy.sparse")
    with loompy.connect(str(by_preset(t, "loom", *loom_files(t), ranks=2)), "r") as merged:
        whole = np.hstack([counts(rank) for rank in range(3)])
        equal(merged[:, :], whole)
        equal(merged.layers["spliced"][:, :], 2 * whole)
        assert list(merged.ra.Gene) == list("abcd") and merged.ca.CellID[2] == "cell 1.0"
        graph = sparse.block_diag([np.eye(2 + rank, k=1) for rank in range(3)])
        equal(merged.col_graphs["knn"].toarray(), graph.toarray())


@case
def loom_files_that_do_not_belong_together(t):
    t.refuse(*loom_files(t, "abdc"), naming=["/row_attrs/Gene", "rank1.loom"])
    paths = loom_files(t)
    with h5py.File(paths[1], "r+") as file:
        del file["layers/spliced"]
    t.refuse(*paths, naming=["/layers/spliced"])


def tenx_files(t, is_legacy=False):
    """In the layout that 10x Genomics documents."""
    sparse = reader("scipy.sparse")

    def build(file, rank):
        matrix, group = (
            sparse.csc_matrix(counts(rank)),
            file.create_group("GRCh38" if is_legacy else "matrix"),
        )
        group.update(
            data=matrix.data,
            indices=matrix.indices,
            indptr=matrix.indptr,
            shape=np.int32(matrix.shape),
        )
        group["barcodes"] = np.array([f"ACGT{rank}{cell}-1" for cell in range(2 + rank)], "S")
        names = np.array(list("abcd"), "S")
        if is_legacy:
            group.update(genes=names, gene_names=names)
            return
        kinds, genomes = np.array([b"Gene Expression"] * 4), np.array([b"GRCh38"] * 4)
        group.create_group("features").update(
            id=names, name=names, feature_type=kinds, genome=genomes, _all_tag_keys=[b"genome"]
        )
        file.attrs.update(filetype="matrix", version=2, library_ids=[np.bytes_(f"run{rank}")])

    return built(t, 3, build)


@case
def tenx_gains_cells(t):
    for is_legacy in (False, True):
        with h5py.File(by_preset(t, "10x", *tenx_files(t, is_legacy), ranks=2)) as merged:
            (group,) = merged.values()
            parts = tuple(group[name][:] for name in ("data", "indices", "indptr"))
            matrix = reader("scipy.sparse").csc_matrix(parts, tuple(group["shape"]))
            equal(matrix.toarray(), np.hstack([counts(rank) for rank in range(3)]))


@case
def tenx_in_scanpy(t):
    for is_legacy in (False, True):
        cells = reader("scanpy").read_10x_h5(by_preset(t, "10x", *tenx_files(t, is_legacy)))
        equal(cells.X.toarray().T, np.hstack([counts(rank) for rank in range(3)]))
        assert list(cells.var_names) == list("abcd") and cells.obs_names[2] == "ACGT10-1"


def matlab_files(t, *workspaces):
    paths = named(t, "rank{}.mat", len(workspaces))
    for path, workspace in zip(paths, workspaces):
        reader("hdf5storage").savemat(
            path, workspace, store_python_metadata=False, truncate_existing=True
        )
    return paths


def load_matlab(path):
    return reader("hdf5storage").loadmat(str(path), appendmat=False)


@case
def matlab_matrices_structs_and_cells(t):
    def workspace(rank):
        cells = np.empty((1, 2), object)
        cells[0] = [np.full((1, 1 + rank), float(rank)), f"run {rank}"]
        return {
            "a": counts(rank),
            "z": np.full((1, 2), rank * 1j),
            "flags": np.array([[True, rank > 0]]),
            "s": {"v": np.full((1, 2), float(rank))},
            "c": cells,
            "title": "one text",
            "nothing": np.zeros((0, 0)),
        }

    t.merge("--verify", "--strict", *matlab_files(t, *map(workspace, range(3)))).close()
    merged = load_matlab(t.out)
    for name in ("a", "z", "flags"):
        equal(merged[name], np.hstack([workspace(rank)[name] for rank in range(3)]))
    equal(
        merged["s"]["v"].item() if merged["s"]["v"].dtype == object else merged["s"]["v"][0],
        [[0, 0, 1, 1, 2, 2]],
    )
    assert [cell.ravel().tolist() for cell in merged["c"][0, ::2]] == [[0], [1, 1], [2, 2, 2]]
    assert [cell.item() for cell in merged["c"][0, 1::2]] == ["run 0", "run 1", "run 2"]
    assert merged["title"].item() == "one text" and merged["nothing"].shape == (0, 0)
    assert t.out.read_bytes().startswith(b"MATLAB 7.3")


@case
def matlab_variables_that_cannot_be_joined(t):
    for first, second in (
        ("ab", "cd"),
        (np.ones((1, 2)), np.zeros((0, 0))),
        (np.uint16([[1, 2]]), "ab"),
        (np.ones((2, 2)), np.ones((3, 2))),
    ):
        t.refuse(*matlab_files(t, {"v": first}, {"v": second}), naming=["/v"])


@case
def matlab_sparse_matrices(t):
    sparse = reader("scipy.sparse")

    def build(file, rank):
        matrix = sparse.csc_matrix(counts(rank) * float(rank != 1))
        file.create_group("m").attrs.update(
            MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(4)
        )
        file["m/jc"] = matrix.indptr.astype("u8")
        if matrix.nnz:  # MATLAB leaves these out of a matrix of zeros
            file["m"].update(data=matrix.data, ir=matrix.indices.astype("u8"))

    with h5py.File(by_preset(t, "matlab", *built(t, 3, build))) as merged:
        matrix = sparse.csc_matrix(
            tuple(merged["m"][name][:] for name in ("data", "ir", "jc")), (4, 9)
        )
        equal(matrix.toarray(), np.hstack([counts(rank) * (rank != 1) for rank in range(3)]))


@case
def cooler_is_refused_and_can_be_kept_whole(t):
    cooler, pandas = reader("cooler"), reader("pandas")
    bins = cooler.binnify(pandas.Series({"chr1": 30}), 10)
    paths = named(t, "rank{}.cool")
    for rank, path in enumerate(paths):
        cooler.create_cooler(
            path, bins, {"bin1_id": [0, 1], "bin2_id": [rank, 2], "count": [1 + rank, 7]}
        )
    t.refuse(*paths, naming=["cooler merge"])
    t.merge("--verify", "--strict", *t.advice(), *paths).close()
    for rank, path in enumerate(paths):
        kept = cooler.Cooler(f"{t.out}::/rank{rank}").matrix(balance=False)[:]
        equal(kept, cooler.Cooler(path).matrix(balance=False)[:])


@case
def biom_is_refused_and_can_be_kept_whole(t):
    biom = reader("biom")
    tables = [
        biom.Table(counts(r), list("abcd"), [f"s{r}{i}" for i in range(2 + r)]) for r in range(3)
    ]
    paths = built(t, 3, lambda file, rank: tables[rank].to_hdf5(file, "a test"))
    t.refuse(*paths, naming=["Table.concat"])
    with t.merge("--verify", "--strict", *t.advice(), *paths) as merged:
        assert [biom.Table.from_hdf5(merged[f"rank{rank}"]) for rank in range(3)] == tables


@case
def vaex_strings_and_masks(t):
    """In the layout that vaex-hdf5 writes."""

    def build(file, rank):
        file.create_group("table").attrs["type"] = "table"
        columns = file.create_group("table/columns")
        columns["x/data"] = [rank, 7]
        if rank == 1:
            columns["x/mask"] = [False, True]
        columns["word/data"] = np.frombuffer(b"a" + b"b" * rank, "i1")
        columns["word/data"].attrs["dtype"] = "str"
        columns["word/indices"] = np.int32([0, 1, 1 + rank])

    with h5py.File(by_preset(t, "vaex", *built(t, 3, build))) as merged:
        equal(merged["table/columns/word/indices"], [0, 1, 1, 2, 3, 4, 6])
        equal(np.flatnonzero(merged["table/columns/x/mask"]), [3])
        assert len(merged["table/columns/x/mask"]) == 6
        assert merged["table/columns/x/data"].id.get_offset(), "vaex maps the arrays into memory"
    t.refuse("--force", "--where", "/table/columns/x/data>0", "rank{rank}.h5", naming=["span"])
    t.merge("-z", 4, "rank{rank}.h5").close()
    t.says("-z", "no effect")


def vaex_files(t, *tables):
    paths = named(t, "rank{}.hdf5", len(tables))
    for path, table in zip(paths, tables):
        reader("vaex").from_dict(table).export_hdf5(path)
    return paths


@case
def vaex_in_its_own_library(t):
    def table(rank):
        x = np.ma.masked_equal([rank, 7], 7) if rank == 1 else np.array([rank, 7])
        return {"x": x, "word": ["é", "b" * rank], "day": np.datetime64("2020-01-01") + [0, rank]}

    vaex, paths = reader("vaex"), vaex_files(t, *map(table, range(3)))
    merged = vaex.open(by_preset(t, "vaex", *paths, ranks=2))
    for name in table(0):
        assert merged[name].tolist() == sum((vaex.open(p)[name].tolist() for p in paths), [])


@case
def vaex_tables_that_would_be_misread(t):
    paths = vaex_files(t, {"x": [1], "word": ["a"]}, {"x": [2, 3], "word": ["b", None]})
    t.refuse(*paths, naming=["null_bitmap"])
    t.says("--exclude /table/columns/NAME")
    t.merge("--exclude", "/table/columns/word", *paths).close()
    assert reader("vaex").open(t.out).to_dict(array_type="list") == {"x": [1, 2, 3]}
    t.refuse(
        "--force", *vaex_files(t, {"x": [1], "y": [1]}, {"x": [2]}), naming=["/table/columns/y"]
    )


@case
def openpmd_iterations_in_its_own_library(t):
    api = reader("openpmd_api")
    series = api.Series(str(t.folder / "step%T.h5"), api.Access.create)
    for step in (10, 20):
        density = series.iterations[step].meshes["density"][api.Mesh_Record_Component.SCALAR]
        density.reset_dataset(api.Dataset(np.dtype("f8"), [2, 3]))
        density.store_chunk(np.full((2, 3), float(step)))
        series.flush()
    series.close()
    merged = api.Series(
        str(by_preset(t, "openpmd", "step{rank}.h5", "--allow-gaps")), api.Access.read_only
    )
    assert list(merged.iterations) == [10, 20]
    values = merged.iterations[20].meshes["density"][api.Mesh_Record_Component.SCALAR].load_chunk()
    merged.flush()
    equal(values, np.full((2, 3), 20))


@case
def one_roms_tile_has_records(t):
    def tile(file, rank):
        month(file, rank)
        file.partition = np.int32([0, 2, 1, 1])

    paths = netcdf_files(t, 2, tile)
    t.refuse(paths[0], naming=["has 2 files"])
    for given in ([], ["--rule", "/@partition=drop"]):
        t.merge(*given, *paths).close()
        assert variables(t.out)["time"][1] == [0, 1, 2, 3]


main()
