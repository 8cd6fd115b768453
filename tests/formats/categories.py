"""AnnData, and categories in general, judged by anndata.concat and pandas."""

import warnings

import h5py
import numpy as np

from harness import equal, main
from merging import by_preset, reader, rules
from tap import case

warnings.simplefilter("ignore")


def cells(rank, count, genes=("g0", "g1", "g2")):
    ad, pd, sparse = reader("anndata"), reader("pandas"), reader("scipy.sparse")
    rng = np.random.default_rng(rank)

    def matrix(columns):
        return sparse.random(count, columns, 0.3, "csr", "f4", rng)

    obs = pd.DataFrame(
        {
            "kind": pd.Categorical(rng.choice([None, "T", f"B{rank}", "NK"], count)),
            "well": pd.Categorical([f"w{rank}.{cell % 60}" for cell in range(count)]),
            "dose": pd.Categorical(rng.integers(rank, rank + 3, count)),
            "stage": pd.Categorical(rng.choice(["low", "high"], count), ["low", "high"], True),
            "reads": pd.array(rng.choice([1, 2, None], count), "Int64"),
            "size": rng.random(count),
        },
        pd.Index([f"c{rank}.{cell}" for cell in range(count)], name="barcode"),
    )
    var = pd.DataFrame({"family": pd.Categorical(["a", "b", "a"])}, list(genes))
    data = ad.AnnData(matrix(3), obs, var, uns={"log1p": {"base": 2}, "kind_colors": [f"#{rank}"]})
    data.layers.update(counts=matrix(3), dense=rng.random((count, 3)))
    data.obsm.update(X_pca=rng.random((count, 2)), peaks=matrix(5), table=obs[["kind"]].copy())
    data.obsp["distances"] = matrix(count)
    data.varm["loadings"] = np.eye(3)
    data.raw = data.copy()
    return data


def saved(t, parts):
    paths = [t.folder / f"part{number}.h5ad" for number in range(len(parts))]
    for path, part in zip(paths, parts):
        part.write_h5ad(path, compression="lzf")
    return paths


def is_concat_of(t, parts):
    def plain(value):
        if hasattr(value, "columns"):
            return [
                value.index.tolist(),
                value.astype(str).to_dict("list"),
                list(map(str, value.dtypes)),
            ]
        return (value.toarray() if hasattr(value, "toarray") else value).tolist()

    ad = reader("anndata")
    got, expected = ad.read_h5ad(t.out), ad.concat(parts, pairwise=True, merge="same")
    for name in ("X", "obs", "var"):
        assert plain(getattr(got, name)) == plain(getattr(expected, name)), name
    assert plain(got.raw.X) == plain(expected.raw.X)
    for name in ("layers", "obsm", "obsp", "varm"):
        for key, value in getattr(expected, name).items():
            assert plain(getattr(got, name)[key]) == plain(value), f"{name}/{key}"
    return got


@case
def anndata_gives_what_concat_does(t):
    parts = [cells(rank, count) for rank, count in enumerate((70, 1, 90, 64))]
    paths = saved(t, parts)
    for ranks in (0, 3):
        by_preset(t, "anndata", *paths, ranks=ranks)
        merged = is_concat_of(t, parts)
        assert merged.uns == {"log1p": {"base": 2}} and merged.obs["stage"].cat.ordered
    t.merge(*paths[:2]).close()
    assert t.run("-a", "--verify", "-o", t.out, *paths[2:]) == 0, t.said
    is_concat_of(t, parts)


@case
def anndata_refuses_by_name_what_it_cannot_join(t):
    def refuses(change, *naming, both=False):
        parts = [cells(0, 9), cells(1, 9)]
        for part in parts[1 - both :]:
            change(part)
        t.refuse(*saved(t, parts), naming=naming)

    refuses(lambda a: setattr(a, "var_names", ["g0", "g2", "g1"]), "/var/_index", "same genes")
    refuses(lambda a: setattr(a, "X", a.X.tocsc()), "/X", "tocsr", both=True)
    refuses(lambda a: setattr(a, "X", a.X.tocsc()), "/X@encoding-type")
    refuses(lambda a: a.layers.update(counts=np.eye(9, 3)), "/layers/counts")
    refuses(lambda a: a.obsp.update(dense=np.eye(9)), "/obsp/dense", "sparse", both=True)
    refuses(lambda a: a.obs.pop("size"), "/obs/size", "only 1")
    refuses(
        lambda a: a.obs.insert(0, "stage", a.obs.pop("stage").cat.add_categories("x")),
        "/obs/stage/categories",
        "ordered",
    )
    refuses(lambda a: a.uns.update(log1p={"base": 10}), "/uns/log1p/base")
    apart, first = (t.advice()[start : start + 2] for start in (0, 2))
    for advice, path in ((apart, ("1", "log1p")), (first, ("log1p",))):
        t.merge(*advice, "part{rank}.h5ad").close()
        uns = reader("anndata").read_h5ad(t.out).uns
        for name in path:
            uns = uns[name]
        assert uns == {"base": 10 if advice == apart else 2}


@case
def anndata_opens_without_what_is_left_out(t):
    parts = [cells(0, 9), cells(1, 9)]
    parts[1].obs.pop("size")
    parts[0].obsm["table"]["extra"] = 1
    paths = saved(t, parts)
    t.refuse(*paths, naming=["/obs/size", "/obsm/table/extra"])
    left_out = ("/obs/kind", "/obsp/distances", "/layers", "/obsm/table/kind")
    t.merge(*t.advice(), *(f"--exclude={path}" for path in left_out), *paths).close()
    merged = reader("anndata").read_h5ad(t.out)
    assert list(merged.obs) == ["well", "dose", "stage", "reads"]
    assert not merged.obsp and not merged.layers and merged.obsm["table"].shape == (18, 0)


def tables(t, lists, ordered=False, **how):
    pd = reader("pandas")
    reader("tables")
    frames = [
        pd.DataFrame(
            {
                "kind": pd.Categorical([*own[::-1], None], own, ordered),
                "n": pd.Categorical([rank] * (len(own) + 1)),
                "x": 0.5,
            }
        )
        for rank, own in enumerate(lists)
    ]
    for rank, frame in enumerate(frames):
        frame.to_hdf(t.folder / f"r{rank}.h5", key="frame", format="table", mode="w", **how)
    return frames


@case
def pandas_tables_whose_categories_differ(t):
    pd = reader("pandas")
    many = [[f"{rank}.{number}" for number in range(100)] for rank in range(2)]
    for lists in ([["b", "a"], ["c", "longer", "a"], ["b"]], many):
        for how in ({}, {"data_columns": True}):
            frames = tables(t, lists, **how)
            t.merge("--verify", *(f"r{rank}.h5" for rank in range(len(lists))), ranks=2).close()
            merged = pd.read_hdf(t.out)
            assert merged.astype(str).equals(pd.concat(frames).astype(str)), merged
            assert merged["kind"].cat.categories.tolist() == list(dict.fromkeys(sum(lists, [])))
    t.merge("--where", "/frame/table[n]>0", "r0.h5", "r1.h5").close()
    assert pd.read_hdf(t.out).astype(str).equals(frames[1].astype(str))


@case
def queries_find_their_categories(t):
    tables(t, [["b", "d"], ["a", "c", "d", "longer"]], data_columns=True)
    t.merge("--verify", "r0.h5", "r1.h5", ranks=2).close()
    for kind, ranks in (("a", [1]), ("b", [0]), ("d", [0, 1])):
        found = reader("pandas").read_hdf(t.out, where=f"kind == {kind!r}")
        assert (found["kind"].tolist(), found["n"].tolist()) == ([kind] * len(ranks), ranks)


@case
def ordered_pandas_categories_must_agree(t):
    tables(t, [["low", "high"], ["low", "middle"]], ordered=True)
    t.refuse("r0.h5", "r1.h5", naming=["meta/table"])


@case
def the_rule_codes_is_for_any_file(t):
    paths = t.files(
        {"kind": np.uint8([1, 0]), "other": [[0, -1]], "names": np.array([b"e", b"mu"])},
        {"kind": np.uint8([0, 1, 0]), "other": [[1, 1]], "names": np.array([b"tau", b"e"])},
    )
    given = rules("/kind=codes:names", "/other=codes:names")
    with t.merge("--verify", *given, *paths, ranks=2) as merged:
        equal(merged["names"][:][merged["kind"][:]], [b"mu", b"e", b"tau", b"e", b"tau"])
        equal(merged["other"], [[0, -1], [0, 0]])
    t.out.unlink()
    t.refuse(*rules("/kind=codes:absent"), *paths, naming=["/absent"])
    t.refuse(*rules("/names=codes:kind"), *paths, naming=["/names", "integers"])
    with h5py.File(paths[1], "a") as file:
        file["kind"][0] = 2
    t.refuse(*given, *paths, naming=["rank1.h5", "/kind", "beyond its list"])


main()
