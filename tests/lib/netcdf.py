"""netCDF-4 files, written and read by netCDF's own library."""

import numpy as np

from merging import reader


def netcdf_files(t, count, build):
    paths = [t.folder / f"rank{rank}.nc" for rank in range(count)]
    for rank, path in enumerate(paths):
        with reader("netCDF4").Dataset(path, "w") as file:
            build(file, rank)
    return paths


def month(file, rank):
    for name, length in (("time", None), ("lat", 3), ("bound", 2)):
        file.createDimension(name, length)
    file.history = f"month {rank}"
    file.createVariable("lat", "f4", "lat")[:] = [-30, 0, 30]
    file.createVariable("time", "f8", "time")[:] = [2 * rank, 2 * rank + 1]
    file["time"].units = "days since 2000-01-01"
    file.createVariable("time_bounds", "f8", ("time", "bound"))[:] = np.full((2, 2), rank)
    file.createVariable("depth", "i4")[...] = 5
    sst = file.createVariable("sst", "i2", ("time", "lat"), zlib=True, fill_value=-99)
    sst.scale_factor = 0.5
    sst[:] = np.ma.masked_equal([[rank, 9, 1], [rank, 2, 3]], 9)


def variables(path):
    with reader("netCDF4").Dataset(path) as file:
        return {name: (v.dimensions, v[...].tolist()) for name, v in file.variables.items()}
