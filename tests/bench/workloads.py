"""The benchmark's inputs: folders of per-rank files.

events     detector tables as NOvA writes them: (N, 1) columns, 128-row chunks, deflate 6
particles  simulation dumps: contiguous, uncompressed, ragged row counts
frames     images, one deflate chunk a row: every chunk can be copied as it is
wide       NOvA's schema size: 1,000 groups and 16,000 datasets, nine in ten empty
steps      a series of 500 groups in each file, their small datasets described by attributes
text       a log: variable-length strings and sequences beside numbers
records    one table of compound rows, as PyTables writes it
sparse     large datasets of which little was ever written
names      one group of 20,000 small datasets with long names
columns    one array whose deflated chunks are its columns

In the first four, all datasets are 2-D and one group deep, so that ph5concat can read them too.
"""

import h5py
import numpy as np


def column(group, name, values):
    values = values.reshape(-1, 1)
    group.create_dataset(
        name,
        data=values,
        chunks=(128, 1),
        maxshape=(None, 1),
        compression="gzip",
        compression_opts=6,
    )


def table(file, name, rng, rank, evt, measurements):
    """A group of columns: the event's identity, then counts and float measurements."""
    group, rows = file.create_group(name), len(evt)
    column(group, "run", np.full(rows, 11981 + rank // 64, "u4"))
    column(group, "subrun", np.full(rows, rank % 64, "u4"))
    column(group, "evt", evt)
    for i in range(measurements):
        if i % 3 == 0:
            values = rng.poisson(5 + 10 * i, rows).astype("u2" if i % 2 else "u4")
        elif i % 3 == 1:
            values = rng.normal(0, 100, rows).astype("f4")
        else:  # mostly the "not reconstructed" marker
            values = np.where(rng.random(rows) < 0.7, -5, rng.random(rows)).astype("f4")
        column(group, f"v{i:02}", values)


def event_ids(rng, count):
    return np.cumsum(rng.integers(1, 60, count)).astype("u4")


def events(file, rng, rank, scale):
    evt = event_ids(rng, int(rng.integers(2400, 3000) * scale))
    table(file, "spill", rng, rank, evt, 0)
    for i, rows_per_event in enumerate((0.4, 1, 3, 3, 10, 30, 100)):
        rows = np.repeat(evt, rng.poisson(rows_per_event, len(evt)))
        table(file, f"rec.t{i}", rng, rank, rows, 9)


def particles(file, rng, rank, scale):
    rows = int(rng.integers(600_000, 800_000) * scale)
    group = file.create_group("PartType1")
    walk = np.cumsum(rng.normal(0, 0.01, (rows, 3)), axis=0)
    group["Coordinates"] = (walk + 10 * rank + 100).astype("f4")
    group["Velocities"] = rng.normal(0, 300, (rows, 3)).astype("f4")
    group["Density"] = rng.lognormal(0, 2, (rows, 1))
    group["Masses"] = np.full((rows, 1), 0.0123, "f4")
    group["ParticleIDs"] = ((rank << 32) + rng.permutation(rows)).astype("u8").reshape(-1, 1)


def frames(file, rng, rank, scale):
    rows, pixels = int(rng.integers(56, 72) * scale), 512 * 512
    data = file.create_group("entry").create_dataset(
        "data", (rows, pixels), "u2", chunks=(1, pixels), compression="gzip", compression_opts=1
    )
    for row in range(rows):
        data[row] = rng.poisson(3, pixels)


def wide(file, rng, rank, scale):
    evt = event_ids(rng, int(rng.integers(200, 300) * scale))
    table(file, "spill", rng, rank, evt, 0)
    for i in range(999):
        rows = np.repeat(evt, rng.poisson(2 if i % 10 == 0 else 0, len(evt)))
        table(file, f"rec.t{i:03}", rng, rank, rows, 13)


def steps(file, rng, rank, scale):
    for step in range(int(500 * scale)):
        group, rows = file.create_group(f"data/{step}/electrons"), int(rng.integers(200, 400))
        group.attrs["time"] = step * 0.5
        for name in ("x", "y", "z", "weight"):
            group[name] = rng.normal(0, 1, rows)
            group[name].attrs.update(unitSI=1e-6, macroWeighted=0, comment="at the step's end")


def text(file, rng, rank, scale):
    rows = int(rng.integers(90_000, 110_000) * scale)
    group = file.create_group("log")
    group["time"] = np.cumsum(rng.random(rows))
    group.create_dataset(
        "message",
        dtype=h5py.string_dtype(),
        data=[f"rank {rank} saw {'x' * n}" for n in rng.integers(0, 80, rows)],
    )
    samples = np.empty(rows, object)
    samples[:] = [np.arange(n, dtype="i4") for n in rng.integers(0, 20, rows)]
    group.create_dataset("samples", data=samples, dtype=h5py.vlen_dtype("i4"))


def records(file, rng, rank, scale):
    rows = np.zeros(
        int(rng.integers(400_000, 500_000) * scale),
        [("id", "u8"), ("position", "f4", 3), ("energy", "f8"), ("flag", "u1")],
    )
    rows["id"], rows["flag"] = np.arange(len(rows)), rng.integers(0, 4, len(rows))
    rows["position"], rows["energy"] = rng.normal(0, 1, (len(rows), 3)), rng.random(len(rows))
    file.create_group("run").create_dataset(
        "hits", data=rows, chunks=(2259,), shuffle=True, compression="gzip", compression_opts=1
    )


def sparse(file, rng, rank, scale):
    rows = int(4001 * scale)
    data = file.create_group("map").create_dataset("counts", (rows, 65536), "f4", chunks=(16, 4096))
    for row in rng.integers(0, rows, 40):
        data[row, :4096] = rng.random(4096)


def names(file, rng, rank, scale):
    for event in range(int(20_000 * scale)):
        file[f"run0001_event_{event:08}_waveform"] = rng.integers(0, 4096, 50, "u2")


def columns(file, rng, rank, scale):
    rows = int(rng.integers(90_000, 110_000) * scale)
    file.create_dataset(
        "channels",
        data=rng.poisson(30, (rows, 200)).astype("f4"),
        chunks=(rows, 1),
        compression="gzip",
        compression_opts=1,
    )


TABLES = ("events", "particles", "frames", "wide")
WORKLOADS = {
    "events": (events, 16),
    "particles": (particles, 16),
    "frames": (frames, 16),
    "wide": (wide, 8),
    "steps": (steps, 16),
    "text": (text, 16),
    "records": (records, 16),
    "sparse": (sparse, 16),
    "names": (names, 4),
    "columns": (columns, 16),
}


def options_for(name, listing):
    """ph5concat takes these too."""
    return ["-i", listing, *(["-k", "evt"] if name in ("events", "wide") else [])]


def prepare(name, store, scale=1, workload=None, create=h5py.File):
    """Returns the path of the list of inputs, which are written unless they are there."""
    write, count = workload or WORKLOADS[name]
    folder = store / (name if scale == 1 else f"{name}-{scale:g}x")
    listing = folder / "list.txt"
    if not listing.exists():
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder.resolve() / f"rank{rank}.h5" for rank in range(count)]
        for rank, path in enumerate(paths):
            with create(path, "w") as file:
                write(file, np.random.default_rng([0, rank]), rank, scale)
        listing.write_text("".join(f"{path}\n" for path in paths))
    return listing
