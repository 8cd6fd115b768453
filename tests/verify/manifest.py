"""The manifest, its checksums as docs/manifest.md defines them, and h5concat verify."""

import ctypes
import json
import struct

import h5py
import numpy as np

from harness import SOURCE, equal, main, write_file
from tap import case

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
XXH3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
XXH3.restype = ctypes.c_uint64


def xxh3(data):
    return XXH3(data, len(data), 0)


def packed(value):
    """Of a string or a sequence of variable length."""
    if isinstance(value, (bytes, str)):
        text = value.encode() if isinstance(value, str) else value
        return bytes(8) + struct.pack("<Q", len(text)) + text
    return bytes(16) + struct.pack("<Q", len(value)) + value.tobytes()


def checksum(dataset):
    if dataset.shape is None:
        return f"{0:016x}"
    values = np.asarray(dataset[()], dataset.dtype).ravel()
    if values.dtype == object:
        words = np.array([xxh3(packed(value)) for value in values], "u8")
    elif values.itemsize in (1, 2, 4, 8):
        words = values.view(f"<u{values.itemsize}").astype("u8")
    else:
        words = np.array([xxh3(bytes(row)) for row in values.view(f"V{values.itemsize}")], "u8")
    x = words + np.arange(1, len(words) + 1, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return f"{int((x ^ (x >> np.uint64(32))).sum()):016x}"


def structure_checksum(file):
    def item(*fields, rest=b""):
        return xxh3(b"".join(field.encode() + b"\0" for field in fields) + rest)

    def attribute(path, name, value):
        is_text = isinstance(value, str)
        shape = np.array(np.shape(value), "<u8").tobytes()
        fields = (f"{path}@{name}", "attribute", "", "", "string" if is_text else value.dtype.name)
        return item(*fields, rest=shape + (packed(value) if is_text else value.tobytes()))

    def below(node):
        is_group = isinstance(node, h5py.Group)
        total = item(node.name, "group" if is_group else "dataset", "", "")
        total += sum(attribute(node.name, *pair) for pair in node.attrs.items())
        for name in node if is_group else ():
            link = node.get(name, getlink=True)
            if isinstance(link, h5py.SoftLink):
                total += item(f"{node.name.rstrip('/')}/{name}", "soft link", "", link.path)
            else:
                total += below(node[name])
        return total

    return f"{below(file) % 2**64:016x}"


def fingerprint(path):
    data = path.read_bytes()
    size, length = len(data), 8192
    if size > 32 * length:
        data = b"".join(data[(size - length) * i // 31 :][:length] for i in range(32))
    return f"{XXH3(data, len(data), size):016x}"


def manifest(t):
    return json.loads((t.folder / "out.h5.json").read_text())


def sample(rank, rows=3):
    """Something of every kind. The fixture of version 1 describes sample(0): do not change it."""
    numbers = np.arange(rows) * 7 + rank
    sequences = np.empty(rows, h5py.vlen_dtype("i2"))
    sequences[:] = [np.arange(row % 3, dtype="i2") for row in range(rows)]
    return {
        "bytes": numbers.astype("u1"),
        "big": numbers.astype(">i4"),
        "g/cube": np.arange(rows * 6, dtype="f8").reshape(rows, 2, 3) / 3,
        "g/table": np.array([(n, n / 2) for n in numbers], [("id", "i4"), ("mass", "f8")]),
        "g/flags": numbers % 2 == 0,
        "fixed": numbers.astype("S5"),
        "names": np.array([f"é{n}" for n in numbers], h5py.string_dtype()),
        "sequences": sequences,
        "none": np.zeros((0, 2), "f4"),
        "null": h5py.Empty("i4"),
        "scalar": np.float32(1.5),
        "title": "run",
        "link": h5py.SoftLink("/g/cube"),
        "/@step": np.int64(4),
        "g@unit": "m",
        "big@range": np.array([[0.0, 1.0]]),
    }


def rejected(t, *words, **how):
    assert t.run("verify", t.out, **how) == 1 and t.said.count("h5concat: error:") == 1, t.said
    t.says("out.h5", *words)


@case
def checksums_are_as_documented_whatever_the_chunks_and_ranks(t):
    paths = t.files(sample(0, 700), sample(1, 0), sample(2, 1301))
    seen = []
    for ranks, *options in ([0], [3, "--chunk-rows=7"], [2, "-c"], [0, "-z0", "--chunk-rows=999"]):
        with t.merge("--verify", *options, *paths, ranks=ranks) as merged:
            listed = manifest(t)
            for entry in listed["datasets"]:
                dataset = merged[entry["path"]]
                assert entry["checksum"] == checksum(dataset), entry
                assert entry["shape"] == (None if dataset.shape is None else [*dataset.shape])
            assert listed["structure_checksum"] == structure_checksum(merged)
        seen.append(listed["datasets"])
    assert len(seen[0]) == 12 and all(datasets == seen[0] for datasets in seen)


@case
def checksums_are_as_documented_for_each_element_size(t):
    rng = np.random.default_rng(0)
    columns = {
        f"u{size}": np.frombuffer(rng.bytes(103 * size), f"u{size}") for size in (1, 2, 4, 8)
    }
    merged = t.merge(*t.files(columns))
    listed = {entry["path"]: entry["checksum"] for entry in manifest(t)["datasets"]}
    assert listed == {f"/{name}": checksum(merged[name]) for name in columns}


@case
def a_sparse_checksum_is_as_documented(t):
    paths = t.files({}, {})
    for rank, path in enumerate(paths):
        with h5py.File(path, "r+") as file:
            x = file.create_dataset("x", (2**21,), ">i4", chunks=(1000,), fillvalue=7)
            x[5000:5003] = [rank, 7, -1]
    merged = t.merge(*paths)["x"]
    (listed,) = manifest(t)["datasets"]
    assert listed["checksum"] is None and listed["sparse"]["fill"] == "00000007"
    only_fill = int(checksum(np.full(merged.shape, 7, merged.dtype)), 16)
    assert int(listed["sparse"]["checksum"], 16) == (int(checksum(merged), 16) - only_fill) % 2**64


@case
def checksum_is_of_the_values_after_rules(t):
    paths = t.files({"x": [5, 6], "i": [0, 1], "n": 2}, {"x": np.int8([7]), "i": [0], "n": 1})
    with t.merge("--verify", "--rule", "/i=offset:x", "--rule", "/n=sum", *paths) as merged:
        equal(merged["i"], [0, 1, 2])
        for entry in manifest(t)["datasets"]:
            assert entry["checksum"] == checksum(merged[entry["path"]]), entry


@case
def manifest_records_the_merge(t):
    paths = t.files({"x": [1], "y": [1]}, {"x": range(50_000), "y": [1]})
    t.merge("--rule", "/y=drop", "rank{rank}.h5")
    listed = manifest(t)
    assert (listed["format"], listed["version"]) == ("h5concat manifest", 1)
    assert listed["bytes"] == t.out.stat().st_size and listed["rules"] == ["/y=drop"]
    assert listed["fingerprint"] == fingerprint(t.out)
    assert set(listed["seconds"]) == {"scan", "layout", "move"}
    assert listed["inputs"] == [
        {
            "path": str(path),
            "bytes": path.stat().st_size,
            "modified_ns": str(path.stat().st_mtime_ns),
            "inode": str(path.stat().st_ino),
            "fingerprint": fingerprint(path),
        }
        for path in paths
    ]
    assert [(entry["path"], entry["type"], entry["rule"]) for entry in listed["datasets"]] == [
        ("/x", "int64", "concat")
    ]


@case
def manifest_of_version_1_is_still_read(t):
    write_file(t.out, sample(0))
    (t.folder / "out.h5.json").write_text((SOURCE / "tests/verify/manifest-1.json").read_text())
    assert t.run("verify", t.out) == 0, t.said
    t.says("12 datasets")
    assert t.run("-a", "--verify", "-o", t.out, *t.files(sample(1))) == 0, t.said
    assert manifest(t)["inputs"][0]["path"] == "/scratch/run/rank0.h5"


@case
def flipped_bit_is_found(t):
    paths = t.files({"x": np.arange(500_000)}, {"x": np.arange(7)})
    for option in ("-c", "--remove-inputs"):
        with t.merge(option, *paths, ranks=2) as merged:
            x = merged["x"].id
            place = (x.get_offset() or x.get_chunk_info(1).byte_offset) + 400
        assert t.run("verify", t.out, ranks=3) == 0, t.said
        data = bytearray(t.out.read_bytes())
        data[place] ^= 1
        t.out.write_bytes(data)
        rejected(t, "/x", ranks=2)


@case
def every_kind_of_change_is_found(t):
    def retype(file):
        file.attrs["step"] = file.attrs["step"].view("f8")

    def swap(file):
        file["big"][:2] = file["big"][:2][::-1]

    def replace(name, value):
        return lambda file: (file.pop(name), file.update({name: value}))

    paths = t.files(sample(0) | {"g@CLASS": "GROUP"})
    t.merge(*paths).close()
    whole = t.out.read_bytes()
    for change, word in (
        (swap, "/big"),
        (lambda file: file["names"].__setitem__(1, "other"), "/names"),
        (lambda file: file["scalar"].__setitem__((), 2), "/scalar"),
        (lambda file: file.pop("fixed"), "/fixed is missing"),
        (replace("bytes", np.uint8([0, 7])), "shape"),
        (replace("bytes", np.int8([0, 7, 14])), "type"),
        (lambda file: file["g"].attrs.modify("unit", "cm"), "attribute"),
        (lambda file: file["g"].attrs.modify("CLASS", "TABLE"), "attribute"),
        (lambda file: file["big"].attrs.pop("range"), "attribute"),
        (retype, "attribute"),
        (replace("link", h5py.SoftLink("/big")), "link"),
        (lambda file: file.create_group("new"), "name"),
    ):
        t.out.write_bytes(whole)
        with h5py.File(t.out, "r+") as file:
            change(file)
        rejected(t, word)
    t.out.write_bytes(whole[:-1])
    rejected(t, "truncated")
    t.out.unlink()
    rejected(t, "No such file")


@case
def changed_user_block_is_found(t):
    (path,) = t.files({"x": [1]}, userblock_size=512)
    path.write_bytes(b"header" + path.read_bytes()[6:])
    t.merge("--verify", path).close()
    t.out.write_bytes(b"Header" + t.out.read_bytes()[6:])
    rejected(t, "user block")


@case
def manifest_that_cannot_be_used(t):
    t.merge(*t.files({"x": [1]})).close()
    path, good = t.folder / "out.h5.json", manifest(t)
    entry = good["datasets"][0]
    for text, word in (
        (json.dumps(good | {"version": 2}), "newer"),
        (json.dumps(good | {"version": None}), "incomplete"),
        (json.dumps(good | {"datasets": [{"path": "/x"}]}), "incomplete"),
        (json.dumps(good | {"datasets": [entry | {"shape": [1] * 40}]}), "incomplete"),
        (json.dumps(good | {"datasets": [entry | {"shape": [2**62]}]}), "shape"),
        (json.dumps(good)[:-9], "no manifest"),
        ("[]", "no manifest"),
        ("\0" * 99, "no manifest"),
    ):
        path.write_text(text)
        rejected(t, word)
    path.write_text(json.dumps(good | {"added later": 1}, indent=1), newline="\r\n")
    assert t.run("verify", t.out) == 0, t.said
    path.unlink()
    rejected(t, "out.h5.json", ranks=2)


@case
def copied_chunks_have_a_checksum_only_if_verified(t):
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            rows = np.arange(400_000).reshape(2, -1)
            file.create_dataset("x", data=rows, chunks=(1, 200_000), compression="gzip")
    with t.merge("--verify", *paths) as merged:
        assert manifest(t)["datasets"][0]["checksum"] == checksum(merged["x"])
    with t.merge(*paths) as merged:
        place = merged["x"].id.get_chunk_info(2).byte_offset + 999
    assert manifest(t)["datasets"][0]["checksum"] is None
    assert t.run("verify", t.out) == 0
    t.says("/x has no checksum")
    data = bytearray(t.out.read_bytes())
    data[place] ^= 1
    t.out.write_bytes(data)
    rejected(t, "/x")


@case
def chunks_that_cannot_be_decoded_are_verified_as_stored(t):
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            options = {"compression": 40_000, "allow_unknown_filter": True}
            x = file.create_dataset("x", (4,), "i4", chunks=(4,), **options)
            x.id.write_direct_chunk((0,), b"secret of " + path.name.encode())
    t.merge("--verify", *paths).close()
    assert "stored_checksum" in manifest(t)["datasets"][0]
    t.out.write_bytes(t.out.read_bytes().replace(b"secret of rank1", b"Secret of rank1"))
    rejected(t, "/x")


if __name__ == "__main__":
    main()
