"""usage: formats.py STORE

Times verified merges of inputs under the built-in filters, and of netCDF-3 tiles, and prints that
table of docs/performance.md. It needs what scripts/readers installs.
"""

import functools
import pathlib
import statistics
import sys

import h5py
import hdf5plugin
import netCDF4
import numpy as np
from bench import contestants, measure, print_table
from workloads import prepare

from harness import equal, is_concatenation

RUNS, FILES, SIDE = 5, 16, 4
TILE, LEVELS, FIELDS = {"y": 180, "x": 240}, 25, ("temp", "salt", "u", "v")
FILTERS = {
    "lzf": {"compression": "lzf", "shuffle": True},
    "zstd": hdf5plugin.Zstd(),
    "bitshuffle": hdf5plugin.Bitshuffle(),
}


def waveforms(packing, file, rng, rank, scale):
    rows = rng.integers(9_000, 11_000)
    samples = rng.poisson(40, (rows, 1024)).astype("u2")
    file.create_dataset("raw/waveform", data=samples, chunks=(256, 1024), **packing)
    file.create_dataset("raw/time", data=np.cumsum(rng.random(rows)), chunks=(256,), **packing)


def cells_of(rank):
    return [range(n * i, n * (i + 1)) for n, i in zip(TILE.values(), divmod(rank, SIDE))]


def ocean_tile(file, rng, rank, scale):
    """As FMS writes them."""
    file.NumFilesInSet = np.int32(FILES)
    file.createDimension("time", None)
    file.createDimension("z", LEVELS)
    for name, cells in zip(TILE, cells_of(rank)):
        file.createDimension(name, len(cells))
        axis = file.createVariable(name, "f8", (name,))
        axis.domain_decomposition = np.int32([1, SIDE * len(cells), cells.start + 1, cells.stop])
        axis[:] = cells
    wave = 10 * np.outer(np.sin(file["y"][:] / 90), np.cos(file["x"][:] / 130))
    for name in FIELDS:
        field = file.createVariable(name, "f4", ("time", "z", *TILE))
        field[:] = wave + rng.normal(0, 0.01, (2, LEVELS, *wave.shape))


def has_tiles(merged, paths):
    for rank, path in enumerate(paths):
        y, x = (slice(cells.start, cells.stop) for cells in cells_of(rank))
        with netCDF4.Dataset(path) as tile:
            for name in FIELDS:
                equal(merged[name][:, :, y, x], tile[name][:].data)


def compare(name, listing, check, peers):
    out, paths = listing.with_name("merged"), listing.read_text().splitlines()
    commands = contestants(name, listing, paths, out)
    measure(commands["h5concat"], out)
    with h5py.File(out) as merged:
        check(merged, paths)
    runs = [{who: measure(commands[who], out) for who in ("h5concat", "cat")} for _ in range(RUNS)]
    ours, cat = (
        {key: statistics.median(run[who][key] for run in runs) for key in runs[0][who]}
        for who in ("h5concat", "cat")
    )
    loops = [measure(commands[peer], out)["seconds"] for peer in peers]
    out.unlink()
    return {
        "Inputs": f"{cat['output_mb']:.0f} MB",
        "h5concat": f"{ours['seconds']:.2f} s",
        "Seconds a GB": f"{1000 * ours['seconds'] / cat['output_mb']:.1f}",
        "Peak memory": f"{ours['peak_mb']:.0f} MB",
        "`cat`": f"{cat['seconds']:.2f} s",
        "Multiple of the h5py loop": "".join(f"{loop / ours['seconds']:.1f}" for loop in loops),
    }


store, results = pathlib.Path(sys.argv[1]), {}
for name, packing in FILTERS.items():
    listing = prepare(name, store, workload=(functools.partial(waveforms, packing), FILES))
    results[name] = compare(name, listing, is_concatenation, ["h5py loop"])
classic = functools.partial(netCDF4.Dataset, format="NETCDF3_64BIT_OFFSET")
listing = prepare("classic", store, workload=(ocean_tile, FILES), create=classic)
results["classic"] = compare("classic", listing, has_tiles, [])
print_table("Filters and netCDF-3", results, dict)
