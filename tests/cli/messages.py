"""What a run tells: all of its faults, the values behind them, and what it leaves out."""

import json
import os

import h5py
import numpy as np

from harness import equal, main
from merging import built, reader, rules
from tap import case


@case
def one_run_names_every_fault(t):
    def content(rank):
        return {
            "shape": np.ones((1, 2 + rank)),
            "kind": [b"a"] if rank else [1],
            "fields": np.zeros(1, [("x", "f4"), ("zy"[rank] + "_pos", "f4")]),
            "length": [1.0],
            "length@units": ("cm", "km")[rank],
            "edges": [rank, 9],
            "/@seed": 41 + rank,
        }

    for ranks in (0, 2):
        t.refuse(
            *rules("/edges=same", "/@seed=same"),
            *t.files(content(0), content(1)),
            naming=[
                "/shape",
                "/kind",
                "/fields",
                "z_pos",
                "y_pos",
                "cm",
                "km",
                "/edges",
                "41",
                "42",
            ],
            ranks=ranks,
        )


@case
def many_faults_are_cut_short_but_for_a_dry_run(t):
    paths = t.files(*({f"x{i}": np.ones((1, 1 + rank)) for i in range(120)} for rank in range(2)))
    t.refuse(*paths, naming=["more faults", "--dry-run"])
    assert t.run("--dry-run", *paths) == 1
    t.says(*(f"/x{i} " for i in range(120)))


@case
def the_closing_line_counts_a_tables_rows_once(t):
    table = {f"t/{name}": np.arange(5) for name in "abc"}
    t.merge(*t.files(table, {name: values + 5 for name, values in table.items()}))
    t.says(" 10 rows")


@case
def verify_names_every_object_that_differs(t):
    content = {"a": [1], "b": [2], "c": [3], "g/d": [4], "g@note": 1, "same": [5]}
    t.merge("--verify", *t.files(content, content | {"same": [6]})).close()
    with h5py.File(t.out, "r+") as merged:
        merged["a"][0] = merged["b"][1] = 0
        merged["g"].attrs["note"] = 2
        merged["extra"] = [1]
        del merged["c"]
    for ranks in (0, 2):
        assert t.run("verify", t.out, ranks=ranks) == 1
        t.says("/a ", "/b ", "/c ", "/extra ", "/g")
        assert "/same" not in t.said and "/g/d" not in t.said, t.said


@case
def verify_does_not_pass_off_unchecked_values_as_verified(t):
    def build(file, rank):
        noise = np.random.default_rng(rank).integers(256, size=(1, 1 << 17), dtype="u1")
        file.create_dataset("frames", data=noise, chunks=noise.shape, compression="gzip")

    paths = built(t, 2, build)
    t.merge(*paths).close()
    assert t.run("verify", t.out) == 0
    t.says("/frames has no checksum", "not verified")
    t.merge("--verify", *paths).close()
    assert t.run("verify", t.out) == 0 and "no checksum" not in t.said, t.said


@case
def fletcher32_is_not_dropped_in_silence(t):
    t.merge(*built(t, 2, lambda file, rank: file.create_dataset("x", data=[rank], fletcher32=True)))
    t.says("Fletcher-32", "/x")


@case
def first_says_when_it_discards_the_only_copy(t):
    def paths():
        return t.files(*({"own": [rank, 1], "shared": [1, 2], "/@seed": rank} for rank in range(2)))

    first = rules("/own=first", "/shared=first", "/@seed=first")
    t.merge(*first, *paths()).close()
    assert "discards" not in t.said
    t.merge("--remove-inputs", *first, *paths(), ranks=2)
    t.says("discards", "/own", "/@seed")
    assert "/shared" not in t.said, t.said


@case
def a_line_of_a_rules_file_that_matches_nothing(t):
    (t.folder / "my.rules").write_text("/@n=sum\n\n/@cuont=sum\n")
    t.merge("--rules", "my.rules", *t.files({"/@n": 1}, {"/@n": 2}))
    t.says("my.rules:3", "/@cuont")
    assert "my.rules:1" not in t.said, t.said


@case
def a_rules_file_that_is_not_utf8(t):
    paths = t.files({"/@é": 1}, {"/@é": 2})
    (t.folder / "my.rules").write_text("/@é=sum\n", "latin-1")
    t.merge("--rules", "my.rules", *paths).close()
    t.says("my.rules", "UTF-8")
    (t.folder / "my.rules").write_text("/@é=sum\n", "utf-16")
    t.refuse("--force", "--rules", "my.rules", *paths, naming=["my.rules", "UTF-8"])


@case
def options_that_have_no_effect(t):
    paths = t.files({"x": [0]}, {"x": [1]})
    t.merge("--scratch", t.folder, "--device=cpu", *paths).close()
    t.says("--scratch has no effect", "--device has no effect")
    t.merge("-c", "-z", 1, "-z", 4, *paths).close()
    t.says("--deflate=1 has no effect", "-z has no effect")
    assert t.run("verify", "--shuffle", 1, t.out) == 0
    t.says("--shuffle", "no effect")


@case
def a_notice_is_given_once_for_all_sets(t):
    for step in range(3):
        t.files(
            *({"x": [rank], "/@host": f"n{step}{rank}"} for rank in range(2)),
            name=f"s{step}.{{}}.h5",
        )
    assert t.run("-o", "all{step}.h5", "s{step}.{rank}.h5") == 0, t.said
    assert t.said.count("/@host differs") == 1, t.said


@case
def a_users_presets_stand_beside_the_installed_ones(t):
    (t.folder / "mine").mkdir()
    (t.folder / "mine/plume.rules").write_text("match=/@code=plume\n/@n=sum\n")
    env = {"H5CONCAT_PRESET_PATH": os.pathsep.join(["absent", "", "mine"])}
    paths = t.files(*({"/@code": "plume", "/@n": n} for n in (1, 2)))
    with t.merge(*paths, env=env) as merged:
        assert merged.attrs["n"] == 3
    assert json.loads((t.folder / "out.h5.json").read_text())["preset"] == "plume"
    t.refuse("--force", "--rules", "plum", *paths, env=env, naming=[" plume", " gadget"])


@case
def pandas_appends_to_a_merged_table_of_unlike_widths(t):
    pandas, paths = reader("pandas"), [t.folder / f"rank{rank}.h5" for rank in range(2)]
    words = ["a", "b" * 9, "c" * 9]
    for path, word in zip(paths, words):
        pandas.DataFrame({"word": [word]}).to_hdf(path, key="df", format="table", data_columns=True)
    t.merge(*paths).close()
    pandas.DataFrame({"word": words[2:]}).to_hdf(t.out, key="df", append=True)
    equal(pandas.read_hdf(t.out)["word"], words)


main()
