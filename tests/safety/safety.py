"""Incomplete or damaged input is caught before anything is written, and names stay text."""

import json
import os
import subprocess
import sys

import h5py
import numpy as np

from faults import names, paused
from harness import equal, is_concatenation, main
from tap import Skip, case

WRITER = """
import h5py, os, sys
file = h5py.File(sys.argv[1], "w", libver=sys.argv[2])
file["x"] = [2]
file.flush()
print(flush=True)
sys.stdin.read()
os._exit(9)
"""


def numbered(t, count):
    return t.files(*({"x": [rank]} for rank in range(count)))


def manifest_inputs(t):
    return json.loads((t.folder / "out.h5.json").read_text())["inputs"]


def with_damaged_chunk(t, count, damaged, name="x"):
    """The damage shows only when values are decoded."""
    paths = t.files(*[{}] * count)
    for rank, path in enumerate(paths):
        with h5py.File(path, "r+") as file:
            rows = np.arange(400_000).reshape(2, -1) + rank
            x = file.create_dataset(name, data=rows, chunks=(1, 200_000), compression="gzip")
            place = x.id.get_chunk_info(1).byte_offset + 1000
        with open(path, "r+b") as raw:
            raw.seek(place)
            raw.write(b"\xff" * 64 * (rank in damaged))
    return paths


@case
def list_file_as_people_save_it(t):
    t.files({"x": [1]}, {"x": [2]}, name="my run é{}.h5")
    for text in (
        "\ufeff# inputs\r\nmy run é0.h5\r\n\r\nmy run é1.h5 ",
        "my run é0.h5\rmy run é1.h5\r",
        "\n\t my run é0.h5\t\n  # not this one\nmy run é1.h5\n\n\n",
    ):
        (t.folder / "l.txt").write_bytes(text.encode())
        equal(t.merge("-i", "l.txt")["x"], [1, 2])


@case
def list_that_is_no_list(t):
    numbered(t, 1)
    (t.folder / "wide.txt").write_text("rank0.h5\n", encoding="utf-16")
    (t.folder / "empty.txt").write_text("# nothing\n")
    t.refuse("-i", "wide.txt", naming=["wide.txt", "UTF-16"])
    t.refuse("-i", "empty.txt", naming=["empty.txt", "no inputs"])
    t.refuse("-i", "rank0.h5", naming=["rank0.h5", "binary"])
    t.refuse("-i", "/dev/zero", naming=["binary"])
    t.refuse("-i", "absent.txt", naming=["absent.txt"], ranks=2)
    t.refuse("empty.txt", naming=["empty.txt", "-i"])


@case
def rules_file_as_people_save_it(t):
    paths = t.files({"é t": [1], "n": 2, "y": [0]}, {"é t": [2], "n": 3, "y": [0]})
    text = "\ufeff# mine\r\n\r\n /é t = first  # why\r\n/n=sum\r\n\t/y\t=\tdrop"
    (t.folder / "my.rules").write_bytes(text.encode())
    with t.merge("--rules", "my.rules", *paths) as merged:
        assert {name: merged[name][()].tolist() for name in merged} == {"é t": [1], "n": 5}


@case
def same_file_twice(t):
    (path,) = numbered(t, 1)
    (t.folder / "alias.h5").symlink_to(path)
    os.link(path, t.folder / "hard.h5")
    for twin in ("alias.h5", "hard.h5", "./rank0.h5", "rank{rank}.h5"):
        t.refuse(path, twin, naming=["same file", "rank0.h5"])
    t.refuse("[hr]*.h5", naming=["hard.h5", "rank0.h5"], ranks=2)


@case
def rerun_does_not_swallow_its_own_output(t):
    numbered(t, 2)
    t.merge("*.h5").close()
    assert t.run("--force", "-o", "out.h5", "*") == 0, t.said
    equal(h5py.File(t.out)["x"], [0, 1])
    t.refuse("--force", "out.h5", "rank0.h5", naming=["both an input and the output"])


@case
def gap_in_the_ranks(t):
    numbered(t, 4)[2].unlink()
    t.refuse("rank{rank}.h5", naming=["rank 2", "--allow-gaps"])
    t.refuse("--expect", "4", "rank*.h5", naming=["4 inputs", "there are 3"])
    t.refuse("--expect", "2", "rank*.h5", naming=["2 inputs"], ranks=2)
    equal(t.merge("--allow-gaps", "--expect", "3", "rank{rank}.h5")["x"], [0, 1, 3])


@case
def incomplete_set_does_not_hold_up_the_others(t):
    t.files({"x": [1]}, {"x": [2]}, name="a.{}.h5")
    t.files({"x": [3]}, name="b.{}.h5")
    assert t.run("--remove-inputs", "--expect=2", "-o", "{s}.h5", "{s}.{rank}.h5", ranks=2) == 1
    t.says("b.h5", "--expect")
    assert names(t) == ["a.h5", "a.h5.json", "b.0.h5"]


@case
def truncated_input(t):
    paths = t.files({"x": np.arange(9000)}, {"x": np.arange(9000)})
    whole = paths[1].read_bytes()
    for size, word in ((len(whole) - 1, "truncated"), (30_000, "truncated"), (0, "empty"), (9, "")):
        paths[1].write_bytes(whole[:size])
        t.refuse(*paths, naming=["rank1.h5", word], ranks=2 * (size == 30_000))


@case
def input_whose_writer_was_killed_or_still_runs(t):
    paths = t.files({"x": [1]}, {})
    for version in ("earliest", "latest"):
        command = [sys.executable, "-c", WRITER, paths[1], version]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            t.refuse(*paths, naming=["rank1.h5", "--allow-unclosed"])
        t.refuse(*paths, naming=["rank1.h5", "--allow-unclosed"])
        with t.merge("--allow-unclosed", *paths) as merged:
            equal(merged["x"], [1, 2])
        t.out.unlink()


@case
def input_that_changes_during_the_merge(t):
    paths = numbered(t, 2)
    arguments = ["--skip-damaged", "--remove-inputs", "-o", t.out, *paths]
    with paused(t, *arguments, at="fsync") as merge, h5py.File(paths[0], "r+") as file:
        file["x"][0] = 7
    assert merge.returncode == 1 and names(t) == ["rank0.h5", "rank1.h5"]
    t.says("rank0.h5 changed")


@case
def unreadable_input(t):
    paths = numbered(t, 2)
    paths[1].chmod(0)
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    if subprocess.run([*prefix, "true"], check=False).returncode:
        raise Skip("root cannot give up its right to read every file here")
    t.refuse(*paths, naming=["rank1.h5", "Permission denied"], prefix=prefix, ranks=2)
    equal(t.merge("--skip-damaged", *paths, prefix=prefix)["x"], [0])
    for name, mode in (("open", 0o700), ("shut", 0)):
        (t.folder / name).mkdir()
        os.link(paths[0], t.folder / name / "a.h5")
        (t.folder / name).chmod(mode)
    t.merge("*/*.h5", prefix=prefix)
    t.says("shut cannot be listed")


@case
def damaged_chunk_is_not_copied_as_verified(t):
    paths = with_damaged_chunk(t, 2, damaged={1})
    t.refuse("--remove-inputs", *paths, naming=["rank1.h5", "/x", "--skip-damaged"], ranks=2)


@case
def skip_damaged_found_by_the_scan(t):
    paths = numbered(t, 6)
    paths[0].write_bytes(b"")
    paths[2].write_bytes(paths[2].read_bytes()[:1000])
    paths[5].write_text("Segmentation fault\n")
    with t.merge("--skip-damaged", "--remove-inputs", "rank{rank}.h5", ranks=3) as merged:
        equal(merged["x"], [1, 3, 4])
    t.says("rank0.h5", "rank2.h5", "rank5.h5", "3 skipped")
    assert names(t) == ["out.h5", "out.h5.json", "rank0.h5", "rank2.h5", "rank5.h5"]
    skipped = [entry for entry in manifest_inputs(t) if "skipped" in entry]
    assert [entry["path"] for entry in skipped] == [str(paths[rank]) for rank in (0, 2, 5)]
    assert "truncated" in skipped[1]["skipped"] and not any("remove" in s for s in skipped)


@case
def skip_damaged_found_in_the_middle_of_the_merge(t):
    paths = with_damaged_chunk(t, 4, damaged={1, 3})
    for how in (["--verify"], ["-c"]):
        with t.merge("--skip-damaged", *how, *paths, ranks=2) as merged:
            is_concatenation(merged, paths[::2])
        t.says("rank1.h5", "rank3.h5", "2 skipped")
    t.out.unlink()
    t.refuse("--skip-damaged", "--remove-inputs", *paths[1::2], naming=["no input is left"])


@case
def skip_damaged_looks_into_chunks_that_it_copies(t):
    paths = with_damaged_chunk(t, 2, damaged={1})
    is_concatenation(t.merge("--skip-damaged", *paths), paths[:1])


@case
def skip_damaged_is_not_misled_by_a_name(t):
    for name in ("Too many open files", "Cannot allocate memory", "memory allocation failed"):
        paths = with_damaged_chunk(t, 2, damaged={1}, name=name)
        with t.merge("--skip-damaged", *paths) as merged:
            is_concatenation(merged, paths[:1])
        t.says("rank1.h5", f"/{name} cannot be read", "1 skipped")


@case
def value_that_cannot_be_converted_is_no_damage(t):
    narrow, wide = (h5py.enum_dtype({"a": 0, "b": 1}, base) for base in ("i1", "i4"))
    paths = t.files({"x": np.array([0, 1], wide)}, {"x": np.array([1, 7], narrow)})
    t.refuse("--skip-damaged", *paths, naming=["rank1.h5", "/x holds a value", "per-rank"])


@case
def dry_run_writes_nothing(t):
    paths = t.files({"g/x": [1]}, {"g/x": [2]})
    assert t.run("--dry-run", "--remove-inputs", "-o", t.out, *paths) == 0 and "/g/x" in t.said
    assert t.run("--dry-run", "-o", "new/", "rank{rank}.h5") == 0, t.said
    assert sorted(t.folder.iterdir()) == paths


ODD_NAMES = ['it\'s "so" $(x)', "two\nlines", "\x1b[2J\t\x7f\x9b", "caf\udce9", "-*?[{x}\\n%s"]


@case
def odd_names_of_inputs_stay_text(t):
    paths = [t.folder / name for name in ODD_NAMES]
    for path, plain in zip(paths, numbered(t, len(paths))):
        plain.rename(path)
    for path in paths:
        t.refuse(path, path, naming=["same file"])
        assert t.said[:-1].isprintable() and "\ufffd" not in t.said, t.said
    equal(t.merge("--remove-inputs", "--", *ODD_NAMES, ranks=2)["x"], range(len(paths)))
    listed = [entry["path"] for entry in manifest_inputs(t)]
    assert listed[3] == {"hex": os.fsencode(paths[3]).hex()}
    assert listed[:3] + listed[4:] == [str(path) for path in paths[:3] + paths[4:]]
    assert names(t) == ["out.h5", "out.h5.json"]


@case
def odd_names_of_outputs_and_datasets_stay_text(t):
    content = {os.fsencode(name): [1] for name in ODD_NAMES}
    (path,) = t.files({})
    with h5py.File(path, "r+") as file:
        file.update(content)
    for name in [*ODD_NAMES, "n" * 250]:
        assert t.run("--verify", "-o", name, path) == 0, t.said
        assert t.said[:-1].isprintable() and "\ufffd" not in t.said, t.said
        assert t.run("verify", "--", name) == 0, t.said
        assert names(t) == sorted([name, name + ".json", "rank0.h5"])
        (t.folder / name).unlink()
        (t.folder / (name + ".json")).unlink()
    t.refuse("-o", "n" * 255, path, naming=["shorten"])


@case
def closed_streams_do_not_lead_into_the_output(t):
    paths = t.files({"x": [1], "/@a": 1}, {"x": [2], "/@a": 2})  # this brings a notice
    closing = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh"]
    equal(t.merge(*paths, prefix=closing)["x"], [1, 2])
    assert t.run("verify", t.out) == 0, t.said


main()
