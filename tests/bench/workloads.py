"""The benchmark's inputs: folders of per-rank files. docs/performance.md describes each."""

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


def rows_near(rng, middle, scale):
    """Within a tenth, so that no two files' chunks line up."""
    return int(middle * scale * rng.uniform(0.9, 1.1))


def steps(file, rng, rank, scale):
    description = {"unitSI": 1e-6, "macroWeighted": 0, "comment": "when the step is over"}
    for number in range(int(500 * scale)):
        species = file.create_group(f"data/{number}/electrons")
        species.attrs["time"] = number / 2
        quantities = rng.standard_normal((4, rows_near(rng, 300, 1)))
        for name, values in zip(["x", "y", "z", "weight"], quantities):
            species.create_dataset(name, data=values).attrs.update(description)


def text(file, rng, rank, scale):
    count = rows_near(rng, 100_000, scale)
    lines = [f"node {rank} says " + "x" * length for length in rng.integers(80, size=count)]
    ramp = np.arange(20, dtype="i4")
    traces = (ramp[:length] for length in rng.integers(len(ramp), size=count))
    file["log/time"] = rng.random(count).cumsum()
    file["log/message"] = np.array(lines, h5py.string_dtype())
    file["log/samples"] = np.fromiter(traces, h5py.vlen_dtype(ramp.dtype), count)


def records(file, rng, rank, scale):
    count = rows_near(rng, 450_000, scale)
    fields = {
        "id": np.arange(count, dtype="u8"),
        "position": rng.standard_normal((count, 3), "f4"),
        "energy": rng.random(count),
        "flag": rng.integers(4, size=count, dtype="u1"),
    }
    hits = np.empty(count, [(name, own.dtype, own.shape[1:]) for name, own in fields.items()])
    for name, own in fields.items():
        hits[name] = own
    chunk_rows = 2**16 // hits.itemsize  # as PyTables chooses
    file.create_dataset("run/hits", data=hits, chunks=(chunk_rows,), shuffle=True, compression=1)


def sparse(file, rng, rank, scale):
    shape, chunks = (int(4001 * scale), 2**16), (16, 4096)
    counts = file.create_dataset("map/counts", shape, "f4", chunks=chunks)
    for _ in range(40):
        counts[rng.integers(len(counts)), : chunks[1]] = rng.random(chunks[1])


def names(file, rng, rank, scale):
    waveforms = rng.integers(2**12, size=(int(20_000 * scale), 50), dtype="u2")
    file.update({f"run0001_event_{n:08}_waveform": own for n, own in enumerate(waveforms)})


def columns(file, rng, rank, scale):
    samples = np.float32(rng.poisson(30, (rows_near(rng, 100_000, scale), 200)))
    file.create_dataset("channels", data=samples, chunks=(len(samples), 1), compression=1)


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
