"""The main job: the rows of every input, in order, in one file."""

import os
import pty
import re
import subprocess

import h5py
import numpy as np

from harness import (
    PROGRAM,
    SOURCE,
    equal,
    is_concatenation,
    is_keyed_concatenation,
    main,
    real_data,
    subruns,
)
from tap import case


def keyed_at_any_rank_count(t, paths):
    for ranks in (0, 2, 5):
        with t.merge("-k", "evt", *paths, ranks=ranks) as merged:
            is_keyed_concatenation(merged, paths)
        assert t.out.stat().st_size <= sum(path.stat().st_size for path in paths)


def chunked(t, arrays, **options):
    paths = t.files(*[{}] * len(arrays))
    for path, array in zip(paths, arrays):
        with h5py.File(path, "r+") as file:
            file.create_dataset("x", data=array, **options)
    return paths


@case
def nova_subruns_at_any_rank_count(t):
    keyed_at_any_rank_count(t, sorted(real_data("nova").glob("*.h5")))


@case
def generated_subruns_at_any_rank_count(t):
    keyed_at_any_rank_count(t, subruns(t))


@case
def any_number_of_dimensions_at_any_depth(t):
    rng = np.random.default_rng(1)
    paths = t.files(
        *(
            {"flat": rng.random(rows), "a/b/c/cube": rng.integers(0, 9, (rows, 3, 4))}
            for rows in (5, 0, 70_001, 1)
        )
    )
    is_concatenation(t.merge(*paths, ranks=3), paths)


@case
def ranks_sort_by_number(t):
    paths = t.files(*({"x": [rank]} for rank in range(12)))
    equal(t.merge("rank{rank}.h5")["x"], range(12))
    equal(t.merge("rank*.h5")["x"], range(12))
    equal(t.merge(*paths[::-1])["x"], range(11, -1, -1))


@case
def one_output_per_set(t):
    for step in (7, 8):
        t.files({"x": [step]}, {"x": [10 * step]}, name=f"snap_00{step}.{{}}.h5")
    for output, folder in (("snap_{step}.h5", "."), ("merged/", "merged")):
        assert t.run("-o", output, "snap_{step}.{rank}.h5") == 0, t.said
        equal(h5py.File(t.folder / folder / "snap_007.h5")["x"], [7, 70])
        equal(h5py.File(t.folder / folder / "snap_008.h5")["x"], [8, 80])
    t.refuse("snap_{step}.{rank}.h5", naming=["{step}", "own output"])


@case
def a_set_that_is_refused_does_not_stop_the_others(t):
    t.files({"x": [1]}, {"x": [[2, 3]]}, name="a.{}.h5")
    t.files({"x": [4]}, {"x": [5]}, name="b.{}.h5")
    assert t.run("-o", "{set}.h5", "{set}.{rank}.h5", ranks=2) == 1
    t.says("a.1.h5")
    assert not (t.folder / "a.h5").exists()
    equal(h5py.File(t.folder / "b.h5")["x"], [4, 5])


@case
def names_that_look_like_patterns_or_options(t):
    names = ["a[1].h5", "{b}.h5", "-c.h5", "d: e.h5"]
    for number, path in enumerate(t.files(*({"x": [number]} for number in range(4)))):
        path.rename(t.folder / names[number])
    equal(t.merge("--", *names)["x"], range(4))


@case
def datasets_match_by_name_whatever_their_creation_order(t):
    paths = t.files(
        {"g/a": [1], "g/b": [2]}, {"g/b": [20], "g/a": [10]}, libver="latest", track_order=True
    )
    is_concatenation(t.merge(*paths, ranks=2), paths)


@case
def chunks_that_line_up_keep_unwritten_and_unfiltered_ones_right(t):
    paths = t.files({}, {})
    for rank, path in enumerate(paths):
        with h5py.File(path, "r+") as file:
            x = file.create_dataset(
                "x", (3, 70_000), "i4", chunks=(1, 70_000), compression="gzip", fillvalue=-1 - rank
            )
            x[0] = np.arange(70_000) + rank
            x.id.write_direct_chunk((2, 0), np.full(70_000, 5, "i4").tobytes(), filter_mask=1)
    is_concatenation(t.merge(*paths, ranks=2), paths)


@case
def chunks_that_line_up_are_copied_byte_for_byte(t):
    rng = np.random.default_rng(2)
    frames = [rng.poisson(3, (rows, 200, 200)).astype("u2") for rows in (4, 2, 3)]
    paths = chunked(t, frames, chunks=(2, 200, 200), compression=9, fletcher32=True)
    merged = t.merge(*paths, ranks=2)
    is_concatenation(merged, paths)
    stored = h5py.File(paths[1])["x"].id.read_direct_chunk((0, 0, 0))
    assert merged["x"].id.read_direct_chunk((4, 0, 0)) == stored


@case
def input_chunks_of_any_shape_in_a_small_buffer(t):
    rng = np.random.default_rng(3)
    arrays = [rng.integers(0, 99, (rows, 37, 41), "i4") for rows in (700, 333)]
    for chunks in ((333, 1, 1), (1, 37, 41), (7, 5, 40), (300, 37, 41)):
        paths = chunked(t, arrays, chunks=chunks, compression=1, shuffle=True)
        is_concatenation(t.merge("-b", 1, "--threads", 3, *paths, ranks=3), paths)


@case
def rows_larger_than_the_buffer(t):
    rng = np.random.default_rng(4)
    paths = t.files(*({"x": rng.integers(0, 9, (rows, 3, 500_001), "i4")} for rows in (2, 1)))
    merged = t.merge("-b", 1, *paths, ranks=2)
    is_concatenation(merged, paths)
    assert np.prod(merged["x"].chunks) * 4 <= 4 << 20


@case
def memory_does_not_grow_with_the_rows(t):
    def peak_mib(rows):
        t.out.unlink(missing_ok=True)
        paths = t.files({"x": np.arange(rows)})
        command = t.command("-q", "-b", 16, "-o", t.out, *paths, prefix=["time", "-f", "%M"])
        no_quarantine = os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=1"
        env = os.environ | {"ASAN_OPTIONS": no_quarantine}
        return int(subprocess.run(command, env=env, check=True, capture_output=True).stderr) >> 10

    assert peak_mib(32 << 20) - peak_mib(2 << 20) < 16


@case
def datasets_of_a_table_share_a_chunk_length(t):
    rows = 300_000
    table = {"t/flag": np.ones(rows, "u1"), "t/xyz": np.ones((rows, 3)), "t/id": np.arange(rows)}
    merged = t.merge(*t.files(table, table))
    assert len({dataset.chunks[0] for dataset in merged["t"].values()}) == 1
    assert t.merge("--chunk-rows", 128, *t.files(table), ranks=3)["t/id"].chunks == (128,)


@case
def compression_as_asked(t):
    paths = subruns(t)
    for flags, expected in (
        ("", ("gzip", 1, True)),
        ("-z 9", ("gzip", 9, False)),
        ("-z 0", (None, None, False)),
        ("-m 1", (None, None, False)),
        ("-q -d -r -s -p -t 1 -b 0", ("gzip", 1, True)),
    ):
        with t.merge("-k", "evt", *flags.split(), *paths, ranks=2) as merged:
            is_keyed_concatenation(merged, paths)
            energy = merged["rec.hits/energy"]
            assert (energy.compression, energy.compression_opts, energy.shuffle) == expected


@case
def contiguous_through_parallel_hdf5(t):
    rng = np.random.default_rng(5)
    paths = t.files(
        *(
            {"x": rng.random((rows, 3)), "none": np.zeros((0, 2)), "s": ["a"] * 2}
            for rows in (200_000, 1, 77)
        )
    )
    t.out = t.folder / ("with: a colon" + "g" * 200)
    for ranks in (0, 4):
        with t.merge("-c", "-b", 1, *paths, ranks=ranks) as merged:
            is_concatenation(merged, paths)
            assert merged["x"].chunks is None


@case
def hdf5s_own_tools_read_the_output(t):
    paths = subruns(t, 1)
    t.merge(*paths, ranks=2).close()
    subprocess.run(["h5diff", t.out, paths[0]], check=True, capture_output=True)


@case
def rows_of_different_width(t):
    paths = t.files({"g/x": np.ones((2, 3))}, {"g/x": np.ones((2, 4))})
    t.refuse(*paths, naming=["g/x", "rank1.h5", "(2, 4)"], ranks=2)


@case
def existing_output_is_kept_unless_forced(t):
    t.out.write_bytes(b"precious")
    paths = t.files({"x": [1]})
    t.refuse(*paths, naming=["out.h5", "--force"])
    assert t.out.read_bytes() == b"precious"
    assert t.run("--force", "-o", t.out, *paths) == 0
    equal(h5py.File(t.out)["x"], [1])


@case
def list_and_output_have_the_defaults_of_ph5concat(t):
    t.files({"x": [1]}, {"x": [2]})
    (t.folder / "list.txt").write_text("rank1.h5\nrank0.h5\n")
    assert t.run(ranks=2) == 0, t.said
    equal(h5py.File(t.out)["x"], [2, 1])


@case
def one_closing_line(t):
    paths = t.files({"x": [1, 2], "y": [3]}, {"x": [4], "y": [5, 6, 7]})
    t.merge("--allow-ragged", *paths, ranks=3)
    line = r"h5concat: wrote \S+: 2 files, 7 rows, [\d.]+ kB in, [\d.]+ k?B out, [\d.]+ s\n"
    assert re.fullmatch(line, t.said), t.said
    t.merge("-q", *paths)
    assert t.said == ""


@case
def progress_bar_on_a_terminal(t):
    paths = t.files({"x": [1]})
    for ranks in (0, 2):
        ours, theirs = pty.openpty()
        command = t.command("--force", *paths, ranks=ranks)
        subprocess.run(command, cwd=t.folder, stdout=theirs, stderr=theirs, check=True)
        shown = os.read(ours, 1 << 16)
        assert re.search(rb"\[[#.]{40}\] +\d+%", shown), shown


@case
def dry_run_prints_the_plan(t):
    paths = t.files({"g/x": np.ones((2, 3), "f4")}, {"g/x": np.ones((5, 3), "f4")})
    assert t.run("--dry-run", *paths, ranks=2) == 0
    assert re.search(r"/g/x +concat +\(7, 3\) float32", t.said), t.said
    assert sorted(t.folder.iterdir()) == paths


@case
def bash_completes_options_choices_and_presets(t):
    def completions(*words):
        script = (
            f'. {SOURCE}/etc/h5concat.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
            '_h5concat "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
        )
        command = ["bash", "-c", script, "bash", PROGRAM, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()

    assert completions("--dry") == ["--dry-run"]
    assert completions("--device", "=", "") == completions("--device", "") == ["auto", "cpu", "gpu"]
    assert completions("--rules", "ne") == ["nemo", "netcdf", "nexus"]
    assert completions("--codec", "lz") == ["lzf", "lz4"]
    assert completions("do") == ["doctor"]


@case
def wrong_usage(t):
    for words, named in (
        ("--no-such-option", "--no-such-option"),
        ("-z 10", "0 to 9"),
        ("--device tpu", "auto|cpu|gpu"),
        ("-k", "needs a value"),
        ("--shuffle x", "--shuffle takes a whole number"),
    ):
        t.refuse(*words.split(), naming=[named], status=2, ranks=2)
    t.refuse("nothing{rank}.h5", naming=["nothing{rank}.h5"])
    t.refuse("nothing.h5", naming=["nothing.h5"])
    t.refuse("rank{rank.h5", naming=["brace"])
    assert t.run("--help") == 0 and "--dry-run" in t.said


main()
