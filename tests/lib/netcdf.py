"""netCDF files, written and read by netCDF's own library."""

import numpy as np

from merging import reader


def netcdf_files(t, count, build):
    paths = [t.folder / f"rank{rank}.nc" for rank in range(count)]
    for rank, path in enumerate(paths):
        with reader("netCDF4").Dataset(path, "w") as file:
            build(file, rank)
    return paths


def write_netcdf(path, content, attributes=None, version="NETCDF4", unlimited=None):
    """`content` has, by name, the dimensions with blanks between, values, and any attributes."""
    with reader("netCDF4").Dataset(path, "w", format=version) as file:
        file.setncatts(attributes or {})
        for name, (dimensions, given, *more) in content.items():
            values, own = np.asarray(given), dict(*more)
            for dimension, length in zip(dimensions.split(), values.shape):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, None if dimension == unlimited else length)
            fill = own.pop("_FillValue", None)
            variable = file.createVariable(name, values.dtype, dimensions.split(), fill_value=fill)
            variable.set_auto_maskandscale(False)
            variable.setncatts(own)
            variable[...] = values
    return path


def stored(path):
    """Each variable's dimensions, type and values as stored, and the attributes of all."""

    def attributes(owner):
        return {name: repr(owner.getncattr(name)) for name in owner.ncattrs()}

    with reader("netCDF4").Dataset(path) as file:
        file.set_auto_maskandscale(False)
        return attributes(file), {
            name: (v.dimensions, v.dtype, np.asarray(v[...]).tobytes(), v.shape, attributes(v))
            for name, v in file.variables.items()
        }


def field(*shape):
    return np.arange(np.prod(shape), dtype="f4").reshape(shape)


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
