"""Writers of files with very many of one thing. Each returns the options for their merge."""

import h5py
import numpy as np


def rules(path, _, count):
    with h5py.File(path, "w") as file:
        for n in range(count):
            file[f"g{n}/x"] = file[f"g{n}/y{n}"] = np.arange(3)
            file[f"g{n}"].attrs[f"a{n}"] = 1
    forms = ("/g{n}/x=sum", "/**/y{n}=offset:/g{n}/y{n}", "/g{n}@*=sum")
    listing = path.with_name("many.rules")
    listing.write_text("".join(f"{form.format(n=n)}\n" for n in range(count) for form in forms))
    return ["--rules", listing]


def attributes(path, rank, count):
    with h5py.File(path, "w") as file:
        file["x"] = [rank]
        for n in range(count):
            file.attrs[f"a{n}"] = n if n % 2 else f"text {n}"
    return []


def scales(path, rank, count):
    with h5py.File(path, "w") as file:
        for n in range(count):
            file[f"t{n}"] = file[f"x{n}"] = np.arange(3) + 3 * rank
            file[f"t{n}"].make_scale()
            file[f"x{n}"].dims[0].attach_scale(file[f"t{n}"])
    return []


def variables(path, rank, count):
    """On one dimension. Attaching them one by one would take longer than the merge."""
    with h5py.File(path, "w", libver="latest") as file:
        file["t"] = np.arange(3) + 3 * rank
        file["t"].make_scale()
        axes = np.empty(1, h5py.vlen_dtype(h5py.ref_dtype))
        axes[0] = np.array([file["t"].ref], h5py.ref_dtype)
        for n in range(count):
            file.create_dataset(f"x{n}", data=np.arange(3) + rank).attrs["DIMENSION_LIST"] = axes
    return []


def datasets_in_a_group(path, rank, count):
    with h5py.File(path, "w") as file:
        for n in range(count):
            file[f"run0001_event_{n:08}_waveform"] = [rank, n]
    return []


def lengths(path, rank, count):
    """Each dataset has its own, so no two can be taken for one table."""
    with h5py.File(path, "w") as file:
        for n in range(count):
            file[f"channel{n}"] = np.zeros(1 + (n % 199 if rank else n // 199), "u1")
    return []


KINDS = {
    rules: 1000,
    attributes: 1500,
    scales: 1000,
    variables: 1000,
    datasets_in_a_group: 5000,
    lengths: 3000,
}
