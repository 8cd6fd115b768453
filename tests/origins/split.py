"""--reversible and h5concat split. make check-undo also undoes every merge of the other tests."""

import base64
import io
import itertools
import json
import os
import shutil
import signal
import tarfile

import h5py
import numpy as np

from faults import killed, names, paused
from harness import BUILD, SOURCE, datasets, main, real_data, subruns, write_file
from merging import built, rules
from netcdf import field, write_netcdf
from tap import case
from undoing import comes_back, same_file, splits_into


def manifest_of(t):
    return json.loads((t.folder / "out.h5.json").read_text())


def refused(t, *words, folder="back"):
    shutil.rmtree(t.folder / "back", ignore_errors=True)
    assert t.run("split", t.out, "-o", folder) == 1, t.said
    t.says(*words)
    assert not [*t.folder.glob("back/*"), *t.folder.rglob(".h5concat*")]


def everything(file, rank):
    """Each kind of object, and each thing that a merge changes or leaves out.

    The stored sample is a merge of these, so they must stay as they are.
    """
    file["type"] = np.dtype([("a", "i2"), ("b", "f8")])
    file.create_dataset("typed", (2 + rank,), file["type"])[...] = (rank, 0.5)
    x = file.create_dataset(
        "g/x", data=np.arange(90 + rank, dtype=("u1", ">i2", "f4")[rank]), chunks=(7 + rank,),
        maxshape=(200,), compression=("gzip", "lzf", None)[rank], fletcher32=True, fillvalue=rank,
    )  # fmt: skip
    file["g/first"] = np.uint8([0, 80])
    file["g/scale"] = np.arange(90.0 + rank)
    file["g/scale"].make_scale("s")
    x.dims[0].attach_scale(file["g/scale"])
    x.attrs["after the references"] = rank
    file["sum"], file["log"], file["none"] = [rank, 5], [f"node {rank}"], h5py.Empty("f4")
    file["hard"], file["soft"] = x, h5py.SoftLink("/g/x")
    file["nowhere"] = h5py.ExternalLink("missing.h5", "/x")
    file.create_dataset("regions", data=[x.regionref[3 : 9 + rank]], dtype=h5py.regionref_dtype)
    file.create_dataset("sparse", (4000, 50), "f8", chunks=(100, 50))[150] = rank + 1
    file.attrs.update(n=rank, host=f"n{rank}", target=file["sum"].ref, große=np.arange(9000))
    if rank == 1:
        file["only/here"] = 1.5


EVERYTHING_RULES = rules("/g/first=offset:x", "/sum=sum", "/log=drop", "/@n=max", "/@host=first")


def write_everything(t):
    paths = built(t, 3, everything, track_order=True, userblock_size=512)
    for rank, path in enumerate(paths):
        with open(path, "r+b") as file:
            file.write(b"user block %d" % rank)
    return paths


@case
def all_that_a_merge_changes_comes_back(t):
    paths = write_everything(t)
    paths[1].chmod(0o640)
    for options, ranks in (([], 0), (["--verify", "-c"], 2), (["-b", 1, "--codec=none"], 3)):
        back = comes_back(t, paths, *options, *EVERYTHING_RULES, ranks=ranks)
    for path in paths:
        before, after = path.stat(), (back / path.name).stat()
        assert (before.st_mode, before.st_mtime_ns) == (after.st_mode, after.st_mtime_ns)


@case
def the_stored_sample_of_each_version_splits(t):
    packed = base64.b64decode((SOURCE / "tests/origins/undo-1.tar.xz.base64").read_text())
    with tarfile.open(fileobj=io.BytesIO(packed)) as sample:
        sample.extractall(t.folder)
    paths = write_everything(t)
    assert t.run("verify", t.out) == 0, t.said
    splits_into(t, paths, any_type="REFERENCE_LIST")  # which the release of HDF5 chooses
    assert t.run("which", t.out, "g/x", 91) == 0 and t.said.endswith("/rank1.h5\t1\n"), t.said
    for part, words in (("undo", ["split", t.out]), ("origins", ["which", t.out, "g/x", 0])):
        manifest = manifest_of(t)
        manifest[part]["version"] += 1
        (t.folder / "out.h5.json").write_text(json.dumps(manifest))
        assert t.run(*words) == 1
        t.says("version 2", "newer")


@case
def real_files_come_back(t):
    for pattern in ("nemo/mesh*", "nemo/classic/*", "openmc/*.h5", "filters/*.h5"):
        comes_back(
            t, sorted(real_data("").glob(pattern)), ranks=2, with_storage="filters" not in pattern
        )
    for path in sorted(real_data("pytables").glob("*.h5")):
        comes_back(t, [path], "--rules=none")


@case
def netcdf_3_comes_back_byte_for_byte(t):
    for version in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"):
        paths = [
            write_netcdf(
                t.folder / f"part{rank}.nc",
                {
                    "time": ("time", np.arange(3.0), {"units": f"days since 200{rank}-01-01"}),
                    "v": ("time x", field(3, 2) + rank),
                    "x": ("x", [1.0, 2.0]),
                    "seed": ("", np.int32(rank)),
                },
                {"history": f"part {rank}"},
                version,
                unlimited="time",
            )
            for rank in range(3)
        ]
        back = comes_back(t, paths, "--rule=/seed=first")
        assert all(path.read_bytes() == (back / path.name).read_bytes() for path in paths)


@case
def appends_and_keys_keep_it_reversible(t):
    def build(file, rank):
        rows = np.random.default_rng(rank).integers(99, size=(3, 20_000))
        file.create_dataset("frames", data=rows, chunks=(1, 20_000), compression="gzip")
        file["x"] = np.arange(4, dtype=("i1", "i1", "i4")[rank])
        file["n"] = rank

    paths = built(t, 3, build)
    comes_back(t, paths[:1])
    for count in (2, 3):
        assert t.run("-a", "-o", t.out, paths[count - 1], ranks=2) == 0, t.said
        splits_into(t, paths[:count])
    write_file(t.folder / "more.h5", {"x": [1], "n": 3, "frames": np.zeros((1, 20_000), int)})
    before = t.out.read_bytes()
    assert (
        t.run("-a", "--rule=/x=drop", "-o", t.out, "more.h5") == 1 and t.out.read_bytes() == before
    )
    assert t.run("-a", "--no-reversible", "-o", t.out, "more.h5") == 0, t.said
    assert not (t.folder / "out.h5.undo").exists()
    refused(t, "without --reversible")

    paths = subruns(t, 2, 20)
    t.merge("--reversible", *paths).close()
    assert t.run("keys", t.out) == 0 and "spill/evt.seq" in datasets(h5py.File(t.out))
    splits_into(t, paths)


@case
def what_cannot_be_undone_is_refused_before_anything_is_written(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    for option in ("--shuffle=1", "--where=/x>1", "--rows=/=0:1"):
        t.refuse("--reversible", option, *paths, naming=["cannot undo"], status=2)
    with h5py.File(paths[1], "a") as file:
        file.create_dataset("far", (4,), "u1", external=[("missing.raw", 0, 4)])
    t.merge("--rule=/far=drop", *paths).close()
    t.refuse(
        "--force", "--reversible", "--rule=/far=drop", *paths, naming=["/far", "--no-reversible"]
    )


@case
def a_filter_that_is_missing_costs_no_value(t):
    plugins = t.folder / "plugins"
    plugins.mkdir()
    shutil.copy(BUILD / "tests/merge/.libs/libinvert.so", plugins)
    h5py.h5pl.prepend(bytes(plugins))

    def inverted(rows):
        options = {"chunks": (100,), "compression": 300, "allow_unknown_filter": True}
        return built(
            t,
            2,
            lambda file, rank: file.create_dataset("x", data=np.arange(rows) + rank, **options),
        )

    comes_back(t, inverted(200))
    paths, env = inverted(250), {"HDF5_PLUGIN_PATH": str(plugins)}
    t.merge("--reversible", *paths, env=env).close()
    splits_into(t, paths, env=env)
    splits_into(t, paths, with_storage=False)
    t.says("/x comes back with all its values but without its filters", "invert")


@case
def a_filter_that_the_program_lacked_is_not_run(t):
    """HDF5 skips it, and the restarted program must still be able to read its own file."""
    plugins = t.folder / "plugins"
    plugins.mkdir()
    shutil.copy(BUILD / "tests/merge/.libs/libinvert.so", plugins)
    env = {"HDF5_PLUGIN_PATH": str(plugins)}

    def masks(path):
        with h5py.File(path) as file:
            chunks = file["x"].id
            return {chunks.get_chunk_info(i).filter_mask for i in range(chunks.get_num_chunks())}

    def write(file, rank):
        options = {"compression": plugin, "allow_unknown_filter": True, "chunks": (100,)}
        x = file.create_dataset("x", (rows,), "i8", **options)
        for start in range(100, rows, 100):
            x.id.write_direct_chunk((start,), np.full(100, rank + 1).tobytes(), filter_mask=1)

    codecs = [], ["--codec", "lzf"]
    for plugin, rows, options in itertools.product(("lzf", 300), (400, 450), codecs):
        paths = built(t, 2, write)
        t.merge("--reversible", *options, *paths, env=env).close()
        for how in ({"env": env}, {}):
            back = splits_into(t, paths, **how)
            assert masks(back / paths[1].name) == {1}, (plugin, rows, options, how)

    # A chunk that does not compress skips the filter too, but the others are to have it.
    noise = np.random.default_rng(0).integers(0, 256, 1000, "u1")
    values = np.concatenate([noise, np.ones(1500, "u1")])
    paths = built(
        t,
        2,
        lambda file, _: file.create_dataset("x", data=values, chunks=(1000,), compression="lzf"),
    )
    assert masks(paths[1]) == masks(comes_back(t, paths) / paths[1].name) == {0, 1}


@case
def any_change_since_the_merge_is_noticed(t):
    paths = t.files(*({"x": np.arange(9.0), "y": np.ones(9), "h": [rank]} for rank in range(2)))

    def swap(file):
        file.move("x", "z"), file.move("y", "x"), file.move("z", "y")

    def shorten(file):
        del file["x"]
        file["x"] = [0.0]

    for change in (lambda file: file["x"].write_direct(np.zeros(18)), swap, shorten):
        t.merge("--reversible", "--rule=/h=sum", *paths).close()
        with h5py.File(t.out, "r+") as file:
            change(file)
        refused(t, "out.h5", "changed since the merge")
    t.merge("--reversible", "--rule=/h=sum", *paths).close()
    undo = t.folder / "out.h5.undo"
    whole = undo.read_bytes()
    for place in range(16, len(whole), 23):
        undo.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        assert t.run("verify", t.out) == 1, t.said
        shutil.rmtree(t.folder / "back", ignore_errors=True)
        if t.run("split", t.out, "-o", "back") == 0:  # it was padding
            for path in paths:
                same_file(path, t.folder / "back" / path.name)
    undo.unlink()
    refused(t, "out.h5.undo", "beside the merged file")


@case
def namesakes_get_folders_and_no_name_leads_outside(t):
    for folder in "ab":
        (t.folder / folder).mkdir()
    paths = t.files({"x": [1]}, {"x": [2]}, name="data{}.h5")
    paths = [path.rename(t.folder / folder / "data.h5") for path, folder in zip(paths, "ab")]
    t.merge("--reversible", *paths).close()
    assert t.run("split", t.out, "-o", "back") == 0, t.said
    same_file(paths[1], t.folder / "back/b/data.h5")

    (t.folder / "linked").mkdir()
    (t.folder / "linked/b").symlink_to(t.folder / "elsewhere")
    (t.folder / "elsewhere").mkdir()
    refused(t, "linked/b exists", folder="linked")
    assert os.listdir(t.folder / "linked") == ["b"] and not os.listdir(t.folder / "elsewhere")

    for given in (("../../x.h5", "/tmp/../x.h5"), ("..", "/"), ("same", "same")):
        manifest = manifest_of(t)
        for entry, path in zip(manifest["inputs"], given):
            entry["path"] = path
        (t.folder / "out.h5.json").write_text(json.dumps(manifest))
        shutil.rmtree(t.folder / "deep", ignore_errors=True)
        assert t.run("split", t.out, "-o", "deep/er/back") == 0, t.said
        files = [path for path in (t.folder / "deep").rglob("*") if path.is_file()]
        assert len(files) == 2 and all(t.folder / "deep/er/back" in p.parents for p in files)


@case
def nothing_is_overwritten_and_no_half_file_stays(t):
    paths = t.files({"x": [1]}, {"x": [2]})
    t.merge("--reversible", "--remove-inputs", *paths).close()
    merged = names(t)
    with paused(t, "split", t.out, at="fsync", name="1"):
        paths[1].write_text("mine")
    t.says("rank1.h5 exists")
    assert names(t) == [*merged, "rank1.h5"] and paths[1].read_text() == "mine"
    paths[1].unlink()
    with paused(t, "split", t.out, at="fsync", name="1") as process:
        process.send_signal(signal.SIGTERM)
        process.wait()
    assert process.returncode == 1 and names(t) == merged, t.said
    killed(t, "split", t.out, at="fsync", name="1")
    assert t.run("split", t.out) == 0 and names(t) == [*merged, "rank0.h5", "rank1.h5"], t.said


@case
def many_files_with_few_descriptors_and_a_skipped_one(t):
    paths = t.files(*({"x": [rank] * 3, f"own/{rank % 3}": [1]} for rank in range(70)))
    (t.folder / "bad.h5").write_bytes(paths[0].read_bytes()[:300])
    t.merge("--reversible", "--skip-damaged", "--allow-ragged", "bad.h5", *paths).close()
    splits_into(t, paths, prefix=["prlimit", "--nofile=32"])
    t.says("bad.h5 does not come back")


main()
